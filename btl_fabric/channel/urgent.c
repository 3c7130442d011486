/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends a short frame of the transport's own, ahead of the operations that wait in the channel. */
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/channel/channel.h"

struct urgent {
    struct fab_op op;
    void (*done)(struct fab_channel *channel);
    struct fab_frame frame;
    uint8_t body[];
};

static enum fab_pack_result pack(struct fab_op *op, bool batching)
{
    const struct fab_frame *frame = &FAB_CONTAINER(op, struct urgent, op)->frame;
    void *body = fab_channel_add_frame(op->owner, frame->type, frame->tag, frame->length, batching);

    if (body == NULL) {
        return FAB_NO_ROOM;
    }
    memcpy(body, frame->body, frame->length);
    fab_channel_finish_on_ack(op->owner, op);
    return FAB_PACKED;
}

static void complete(struct fab_op *op, int status)
{
    struct urgent *urgent = FAB_CONTAINER(op, struct urgent, op);

    (void) status;
    if (urgent->done != NULL) {
        urgent->done(op->owner);
    }
    free(urgent);
}

bool fab_channel_send_urgent(struct fab_channel *channel, struct fab_frame frame,
                             void (*done)(struct fab_channel *channel))
{
    struct urgent *urgent = malloc(sizeof(*urgent) + frame.length);

    if (urgent == NULL) {
        fab_channel_fail(channel, FAB_CAUSE_MEMORY, 0);
        return false;
    }
    *urgent = (struct urgent){
        .op = {.kind = FAB_OP_INTERNAL, .complete = complete, .owner = channel, .pack = pack},
        .done = done,
        .frame = frame};
    urgent->frame.body = memcpy(urgent->body, frame.body, frame.length);
    fab_channel_queue_urgent(channel, &urgent->op);
    return true;
}
