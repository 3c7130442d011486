/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the frames of puts, gets, atomics and memory checks, and handles the replies. */
#include "btl_fabric/rma/request.h"

#include <string.h>

#include "btl_fabric/util/memory.h"

static enum fab_pack_result pack_put(struct fab_channel *channel, struct fab_op *op, bool batching)
{
    const struct fab_access *access = &op->access;

    do {
        struct fab_wire_target *target;
        size_t length = fab_min(access->length - op->started,
                                fab_channel_body_limit(channel) - sizeof(*target));

        target =
            fab_channel_add_frame(channel, FAB_FRAME_PUT, 0, sizeof(*target) + length, batching);
        if (target == NULL) {
            return FAB_NO_ROOM;
        }
        *target = fab_target_of(access, op->started);
        if (length > 0) {
            memcpy(target + 1, (const uint8_t *) access->local + op->started, length);
        }
        op->started += length;
    } while (op->started < access->length);
    fab_channel_finish_on_ack(channel, op);
    return FAB_PACKED;
}

static bool write_get(struct fab_channel *channel, const struct fab_access *access, bool batching)
{
    struct fab_wire_get *get =
        fab_channel_add_frame(channel, FAB_FRAME_GET, 0, sizeof(*get), batching);

    if (get != NULL) {
        *get = (struct fab_wire_get){.target = fab_target_of(access, 0), .length = access->length};
    }
    return get != NULL;
}

static bool write_atomic(struct fab_channel *channel, const struct fab_access *access,
                         bool batching)
{
    struct fab_wire_atomic *atomic =
        fab_channel_add_frame(channel, FAB_FRAME_ATOMIC, 0, sizeof(*atomic), batching);

    if (atomic != NULL) {
        *atomic = fab_atomic_request(access);
    }
    return atomic != NULL;
}

enum fab_pack_result fab_request_pack(struct fab_op *op, bool batching)
{
    struct fab_rma *rma = op->owner;

    if (op->kind == FAB_OP_PUT) {
        return pack_put(rma->channel, op, batching);
    }
    if (rma->unanswered_count == FAB_UNANSWERED_MAX) {
        return FAB_PACK_LATER;
    }
    if (op->kind == FAB_OP_GET ? !write_get(rma->channel, &op->access, batching)
                               : !write_atomic(rma->channel, &op->access, batching)) {
        return FAB_NO_ROOM;
    }
    fab_queue_push(&rma->unanswered, &op->node);
    rma->unanswered_count++;
    return FAB_PACKED;
}

enum fab_cause fab_rma_on_reply(struct fab_rma *rma, const struct fab_frame *frame)
{
    struct fab_op *op = fab_queue_empty(&rma->unanswered) ? NULL : fab_op_at(rma->unanswered.head);

    if (op == NULL || frame->length > op->access.length - op->finished) {
        return FAB_CAUSE_MALFORMED;
    }
    if (op->access.local != NULL) {
        memcpy((uint8_t *) op->access.local + op->finished, frame->body, frame->length);
    }
    op->finished += frame->length;
    if (op->finished == op->access.length) {
        (void) fab_queue_pop(&rma->unanswered);
        fab_op_finish(rma->channel->context, op, 0);
        if (rma->unanswered_count-- == FAB_UNANSWERED_MAX) {
            fab_channel_mark_busy(rma->channel);
        }
    }
    return FAB_CAUSE_NONE;
}

void fab_request_memory_check(struct fab_rma *rma, const struct fab_op *op, size_t offset,
                              size_t length)
{
    bool puts = op->kind == FAB_OP_PUT;
    struct fab_wire_get range = {fab_target_of(&op->access, offset), length};
    struct fab_frame frame = {.type = FAB_FRAME_CHECK_MEMORY,
                              .tag = puts,
                              .body = (void *) &range,
                              .length = sizeof(range)};

    if (!fab_memory_is_usable((uint8_t *) op->access.local + offset, length, !puts)) {
        fab_channel_fail(rma->channel, FAB_CAUSE_BAD_LOCAL_BUFFER, 0);
    } else if (!rma->channel->closed) {
        (void) fab_channel_send_urgent(rma->channel, frame, NULL);
    }
}
