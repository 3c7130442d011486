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

enum fab_pack_result fab_request_pack(struct fab_op *op, bool batching)
{
    struct fab_rma *rma = op->owner;
    bool is_get = op->kind == FAB_OP_GET;
    void *body;

    if (op->kind == FAB_OP_PUT) {
        return pack_put(rma->channel, op, batching);
    }
    if (rma->unanswered_count == FAB_UNANSWERED_MAX) {
        return FAB_PACK_LATER;
    }
    body = fab_channel_add_frame(
        rma->channel, is_get ? FAB_FRAME_GET : FAB_FRAME_ATOMIC, 0,
        is_get ? sizeof(struct fab_wire_get) : sizeof(struct fab_wire_atomic), batching);
    if (body == NULL) {
        return FAB_NO_ROOM;
    }
    if (is_get) {
        *(struct fab_wire_get *) body =
            (struct fab_wire_get){fab_target_of(&op->access, 0), op->access.length};
    } else {
        *(struct fab_wire_atomic *) body = fab_atomic_request(&op->access);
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
