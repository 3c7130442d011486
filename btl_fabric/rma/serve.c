/* SPDX-License-Identifier: BSD-3-Clause */
/* The target's side of an access by frames, and the replies to our own. */
#include "btl_fabric/rma/serve.h"

#include <string.h>

#include "btl_fabric/channel/send.h"
#include "btl_fabric/rma/region.h"
#include "btl_fabric/util/memory.h"

static uint64_t combine(const struct fab_wire_atomic *atomic, uint64_t old)
{
    uint64_t mask = atomic->width == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
    uint64_t operand = atomic->operand & mask;

    switch (atomic->operation) {
    case FAB_ATOMIC_ADD:
        return old + operand;
    case FAB_ATOMIC_AND:
        return old & operand;
    case FAB_ATOMIC_OR:
        return old | operand;
    case FAB_ATOMIC_XOR:
        return old ^ operand;
    case FAB_ATOMIC_LOGICAL_AND:
        return old != 0 && operand != 0;
    case FAB_ATOMIC_LOGICAL_OR:
        return old != 0 || operand != 0;
    case FAB_ATOMIC_LOGICAL_XOR:
        return (old != 0) != (operand != 0);
    case FAB_ATOMIC_SWAP:
        return operand;
    default:
        return old == (atomic->compare & mask) ? operand : old;
    }
}

/* Neighbours may map the same word, so the lock is not enough. Stores the old value. */
static bool apply_atomic(const struct fab_transport *transport,
                         const struct fab_wire_atomic *atomic, void *result)
{
    void *word =
        fab_region_resolve(transport, &atomic->target, atomic->width, FAB_ACCESS_REMOTE_ATOMIC);

    if (word == NULL || atomic->target.address % atomic->width != 0) {
        return false;
    }
    if (atomic->width == sizeof(uint32_t)) {
        _Atomic uint32_t *narrow = word;
        uint32_t old = atomic_load(narrow);

        while (!atomic_compare_exchange_weak(narrow, &old, (uint32_t) combine(atomic, old))) {
        }
        memcpy(result, &old, sizeof(old));
    } else {
        _Atomic uint64_t *wide = word;
        uint64_t old = atomic_load(wide);

        while (!atomic_compare_exchange_weak(wide, &old, combine(atomic, old))) {
        }
        memcpy(result, &old, sizeof(old));
    }
    return true;
}

static bool serve_put(struct fab_peer *peer, const struct fab_frame *frame)
{
    const struct fab_wire_target *target = (const void *) frame->body;
    size_t length = frame->length - sizeof(*target);
    void *to = fab_region_resolve(peer->transport, target, length, FAB_ACCESS_REMOTE_WRITE);

    if (to != NULL) {
        memcpy(to, target + 1, length);
    }
    return to != NULL;
}

static bool serve_get(struct fab_peer *peer, const struct fab_wire_get *get)
{
    struct fab_reply reply = {.source = get->target, .length = get->length};

    if (fab_region_resolve(peer->transport, &get->target, get->length, FAB_ACCESS_REMOTE_READ)
        == NULL) {
        return false;
    }
    fab_send_reply(peer, &reply);
    return true;
}

static bool serve_atomic(struct fab_peer *peer, const struct fab_wire_atomic *atomic)
{
    struct fab_reply reply = {.length = atomic->width};

    if (!apply_atomic(peer->transport, atomic, &reply.value)) {
        return false;
    }
    fab_send_reply(peer, &reply);
    return true;
}

/* The transfer may have finished since, so a region that is gone is no fault. */
static void serve_probe(struct fab_peer *peer, const struct fab_wire_get *range, bool writes)
{
    const void *start =
        fab_region_resolve(peer->transport, &range->target, range->length,
                           writes ? FAB_ACCESS_REMOTE_WRITE : FAB_ACCESS_REMOTE_READ);

    if (start != NULL && !fab_memory_is_usable(start, range->length, writes)) {
        fab_peer_fail(peer, FAB_CAUSE_LOCAL_ADDRESS, 0);
    }
}

static void take_reply(struct fab_peer *peer, const struct fab_frame *frame)
{
    struct fab_outbox *outbox = &peer->outbox;
    struct fab_node *oldest = outbox->awaiting.head;
    struct fab_op *op = oldest != NULL ? FAB_CONTAINER(oldest, struct fab_op, node) : NULL;

    if (op == NULL || frame->length > op->access.length - op->finished) {
        fab_peer_fail(peer, FAB_CAUSE_MALFORMED, 0);
        return;
    }
    if (op->access.local != NULL) {
        memcpy((uint8_t *) op->access.local + op->finished, frame->body, frame->length);
    }
    op->finished += frame->length;
    if (op->finished == op->access.length) {
        (void) fab_queue_pop(&outbox->awaiting);
        fab_op_finish(peer->transport, op, 0);
        if (outbox->awaiting_count-- == FAB_AWAITING_MAX) {
            fab_peer_wake(peer);
        }
    }
}

void fab_serve(struct fab_peer *peer, const struct fab_frame *frame)
{
    bool allowed = true;

    if (frame->type == FAB_FRAME_PUT) {
        allowed = serve_put(peer, frame);
    } else if (frame->type == FAB_FRAME_GET) {
        allowed = serve_get(peer, (const void *) frame->body);
    } else if (frame->type == FAB_FRAME_ATOMIC) {
        allowed = serve_atomic(peer, (const void *) frame->body);
    } else if (frame->type == FAB_FRAME_PROBE) {
        serve_probe(peer, (const void *) frame->body, frame->tag != 0);
    } else {
        take_reply(peer, frame);
    }
    if (!allowed) {
        fab_peer_fail(peer, FAB_CAUSE_BAD_ACCESS, 0);
    }
}

FAB_OUT_OF_LINE int fab_serve_self(struct fab_transport *transport, const struct fab_op *op)
{
    const struct fab_access *access = &op->access;
    struct fab_wire_atomic request = fab_atomic_request(access);
    bool is_put = op->kind == FAB_OP_PUT;
    uint64_t unwanted;
    void *memory;

    if (op->kind == FAB_OP_ATOMIC) {
        return apply_atomic(transport, &request, access->local != NULL ? access->local : &unwanted)
                   ? 0
                   : -FI_EACCES;
    }
    memory = fab_region_resolve(transport, &request.target, access->length,
                                is_put ? FAB_ACCESS_REMOTE_WRITE : FAB_ACCESS_REMOTE_READ);
    if (memory == NULL) {
        return -FI_EACCES;
    }
    if (access->length > 0) {
        memmove(is_put ? memory : access->local, is_put ? access->local : memory, access->length);
    }
    return 0;
}
