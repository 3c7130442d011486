/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The target's side of an access that travels in frames. Every atomic travels in frames, because a
 * provider's atomics are not atomic with respect to another provider's, or to the CPU's.
 */
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/rma/request.h"
#include "btl_fabric/util/memory.h"

/* Replies */

/*
 * The reply to a get, whose data is at `source`, or to an atomic, whose result is `value`. An
 * atomic's reply has a zeroed `source`.
 */
struct reply {
    struct fab_op op;
    struct fab_wire_target source;
    size_t length;
    uint64_t value;
};

/* The region is looked up each time, as it may have been deregistered while the reply waited. */
static bool write_reply(struct fab_rma *rma, struct reply *reply, bool batching)
{
    const uint8_t *source = (const uint8_t *) &reply->value;
    size_t *written = &reply->op.started;

    if (reply->source.secret != 0) {
        source =
            fab_region_resolve(rma->regions, &reply->source, reply->length, FAB_ACCESS_REMOTE_READ);
    }
    if (source == NULL) {
        fab_channel_fail(rma->channel, FAB_CAUSE_BAD_ACCESS, 0);
        return false;
    }
    do {
        size_t length = fab_min(reply->length - *written, fab_channel_body_limit(rma->channel));
        void *body = fab_channel_add_frame(rma->channel, FAB_FRAME_REPLY, 0, length, batching);

        if (body == NULL) {
            return false;
        }
        memcpy(body, source + *written, length);
        *written += length;
    } while (*written < reply->length);
    return true;
}

static void free_reply(struct fab_op *op, int status)
{
    struct fab_rma *rma = op->owner;

    (void) status;
    rma->queued_replies--;
    free(FAB_CONTAINER(op, struct reply, op));
}

static enum fab_pack_result pack_reply(struct fab_op *op, bool batching)
{
    if (!write_reply(op->owner, FAB_CONTAINER(op, struct reply, op), batching)) {
        return FAB_NO_ROOM;
    }
    free_reply(op, 0);
    return FAB_PACKED;
}

/* `reply` is on the stack, and is copied if it has to wait. */
static enum fab_cause send_reply(struct fab_rma *rma, struct reply *reply)
{
    struct fab_channel *channel = rma->channel;
    struct reply *copy;

    /* The peer reads nothing after our goodbye, and so would never acknowledge the reply. */
    if (channel->said_goodbye) {
        return FAB_CAUSE_NONE;
    }
    fab_channel_mark_busy(channel);
    if (fab_channel_takes_urgent_now(channel) && write_reply(rma, reply, false)) {
        return FAB_CAUSE_NONE;
    }
    if (rma->queued_replies == FAB_UNANSWERED_MAX) {
        return FAB_CAUSE_MALFORMED;
    }
    copy = malloc(sizeof(*copy));
    if (copy == NULL) {
        return FAB_CAUSE_MEMORY;
    }
    *copy = *reply;
    copy->op.kind = FAB_OP_INTERNAL;
    copy->op.complete = free_reply;
    copy->op.owner = rma;
    copy->op.pack = pack_reply;
    rma->queued_replies++;
    fab_channel_queue_urgent(channel, &copy->op);
    return FAB_CAUSE_NONE;
}

/* Atomics */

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

/*
 * Applies the atomic, and stores the old value in `result`. It uses CPU atomics because other
 * processes on this host may map the same word, so the transport's lock is not enough.
 */
static bool apply_atomic(const struct fab_regions *regions, const struct fab_wire_atomic *atomic,
                         void *result)
{
    void *word =
        fab_region_resolve(regions, &atomic->target, atomic->width, FAB_ACCESS_REMOTE_ATOMIC);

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

/* Handlers */

enum fab_cause fab_rma_on_put(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_target *target = (const void *) frame->body;
    size_t length = frame->length - sizeof(*target);
    void *to = fab_region_resolve(rma->regions, target, length, FAB_ACCESS_REMOTE_WRITE);

    if (to == NULL) {
        return FAB_CAUSE_BAD_ACCESS;
    }
    memcpy(to, target + 1, length);
    return FAB_CAUSE_NONE;
}

enum fab_cause fab_rma_on_get(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_get *get = (const void *) frame->body;
    struct reply reply = {.source = get->target, .length = get->length};

    return fab_region_resolve(rma->regions, &get->target, get->length, FAB_ACCESS_REMOTE_READ)
                   != NULL
               ? send_reply(rma, &reply)
               : FAB_CAUSE_BAD_ACCESS;
}

enum fab_cause fab_rma_on_atomic(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_atomic *atomic = (const void *) frame->body;
    struct reply reply = {.length = atomic->width};

    if (atomic->operation >= FAB_ATOMIC_COUNT
        || (atomic->width != sizeof(uint32_t) && atomic->width != sizeof(uint64_t))) {
        return FAB_CAUSE_MALFORMED;
    }
    return apply_atomic(rma->regions, atomic, &reply.value) ? send_reply(rma, &reply)
                                                            : FAB_CAUSE_BAD_ACCESS;
}

/* The transfer may have finished since the check was sent, so a missing region is not a fault. */
enum fab_cause fab_rma_on_memory_check(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_get *range = (const void *) frame->body;
    bool writes = frame->tag != 0;
    const void *start =
        fab_region_resolve(rma->regions, &range->target, range->length,
                           writes ? FAB_ACCESS_REMOTE_WRITE : FAB_ACCESS_REMOTE_READ);

    return start == NULL || fab_memory_is_usable(start, range->length, writes)
               ? FAB_CAUSE_NONE
               : FAB_CAUSE_BAD_LOCAL_BUFFER;
}

FAB_OUT_OF_LINE int fab_rma_access_self(const struct fab_regions *regions, const struct fab_op *op)
{
    const struct fab_access *access = &op->access;
    struct fab_wire_atomic request = fab_atomic_request(access);
    bool is_put = op->kind == FAB_OP_PUT;
    uint64_t unwanted;
    void *memory;

    if (op->kind == FAB_OP_ATOMIC) {
        return apply_atomic(regions, &request, access->local != NULL ? access->local : &unwanted)
                   ? 0
                   : -FI_EACCES;
    }
    memory = fab_region_resolve(regions, &request.target, access->length,
                                is_put ? FAB_ACCESS_REMOTE_WRITE : FAB_ACCESS_REMOTE_READ);
    if (memory == NULL) {
        return -FI_EACCES;
    }
    if (access->length > 0) {
        memmove(is_put ? memory : access->local, is_put ? access->local : memory, access->length);
    }
    return 0;
}
