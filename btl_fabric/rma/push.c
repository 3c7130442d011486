/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A get moves nothing until its host has seen the invitation, and a socket serves it only while
 * the owner polls. So the data is sent right behind the invitation, and the kernels move it while
 * both hosts compute. That costs the receiver a copy. Where transfers are so quick that the copy
 * would show, only one segment is pushed, as a lead that covers the get's round trip.
 */
#include "btl_fabric/rma/push.h"

#include <stdlib.h>

#include "btl_fabric/provider/sockets.h"

/* One TCP segment, with offload. The receiver copies it while the next is sent. */
#define SEGMENT (63 * FAB_KIB)
/* Leaves most of a long message to be striped. */
#define STRIPED_LEAD (4 * SEGMENT)

enum {
    /* A copy takes about a tenth of this. */
    QUICK_NANOSECONDS_PER_BYTE = 1,
    /* Fewer may be TCP's probes of a receiver that was slow to acknowledge. */
    LOSSES_OF_AN_OVERRUN = 4,
    FIRST_BACK_OFF = 16,
    LAST_BACK_OFF = 4096
};

struct push {
    struct fab_op op;
    uint32_t region;
    uint64_t secret;
    size_t length;
};

/* A longer message fills a socket's buffer, and gains more from being striped. */
size_t fab_push_length(const struct fab_rma *rma, size_t length)
{
    const struct fab_link *link = rma->channel->bundle.primary;
    const struct fab_pushes *pushes = &rma->pushes;

    if (length <= FAB_FRAMED_ACCESS_MAX || length >= FAB_PUSH_MAX || pushes->to_skip > 0
        || !fab_channel_can_lend(rma->channel) || !link->socket.found) {
        return 0;
    }
    if (pushes->only_lead && !fab_link_is_distant(link)) {
        /* The message ahead covers this one's round trip. */
        return pushes->outstanding > 0 ? 0 : fab_min(length, SEGMENT);
    }
    if (length > STRIPED_LEAD + SEGMENT && fab_link_has_other_lanes(link)) {
        length = STRIPED_LEAD;
    }
    return pushes->outstanding + length <= FAB_PUSH_MAX ? length : 0;
}

static void free_push(struct fab_op *op, int status)
{
    (void) status;
    free(FAB_CONTAINER(op, struct push, op));
}

/* The region is looked up each time, as the host gives it up when it gives up the peer. */
static enum fab_pack_result pack_push(struct fab_op *op, bool batching)
{
    struct push *push = FAB_CONTAINER(op, struct push, op);
    struct fab_rma *rma = op->owner;
    const struct fab_region *region = fab_table_find(&rma->regions->table, push->region);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    uint8_t *source = region != NULL ? (uint8_t *) (uintptr_t) region->handle.base : NULL;

    (void) batching;
    while (region != NULL && region->handle.secret == push->secret && op->started < push->length) {
        struct fab_wire_push header = {.secret = push->secret, .position = op->started};
        size_t left = push->length - op->started;
        size_t length = left <= SEGMENT + SEGMENT / 4 ? left : SEGMENT;

        if (!fab_channel_lend(rma->channel, FAB_FRAME_PUSHED,
                              (struct iovec){&header, sizeof(header)},
                              (struct iovec){source + op->started, length})) {
            return FAB_NO_ROOM;
        }
        op->started += length;
    }
    free(push);
    return FAB_PACKED;
}

/* Tells the peer, ahead of the invitation, how much will come. NULL if nothing will. */
static struct push *announce(struct fab_rma *rma, struct fab_region *region)
{
    size_t length = region->refused ? 0 : fab_push_length(rma, region->handle.length);
    struct push *push = length > 0 ? malloc(sizeof(*push)) : NULL;
    struct fab_wire_push *frame =
        push != NULL ? fab_channel_add_frame(rma->channel, FAB_FRAME_PUSH, 0, sizeof(*frame), true)
                     : NULL;

    if (frame == NULL) {
        free(push);
        return NULL;
    }
    *frame = (struct fab_wire_push){.secret = region->handle.secret, .position = length};
    *push = (struct push){
        .op = {.kind = FAB_OP_INTERNAL, .complete = free_push, .owner = rma, .pack = pack_push},
        .region = region->handle.region,
        .secret = region->handle.secret,
        .length = length};
    region->pushed = (uint32_t) length;
    region->pushed_at = fab_now();
    region->fragments_before = rma->pushes.fragment_bytes;
    rma->pushes.outstanding += region->pushed;
    fab_count_event(rma->channel->context, FAB_PUSHES);
    return push;
}

FAB_OUT_OF_LINE int fab_rma_send(struct fab_rma *rma, struct fab_op *op)
{
    struct fab_pushes *pushes = &rma->pushes;
    struct push *push = NULL;
    int status;

    if (op->message.may_zero_copy) {
        pushes->fragment_bytes += fab_message_length(&op->message);
    }
    if (op->message.invites_get && pushes->next != NULL) {
        push = announce(rma, pushes->next);
        pushes->next = NULL;
    }
    status = fab_channel_send(rma->channel, op);
    if (push != NULL) {
        fab_channel_queue_loan(rma->channel, &push->op);
    }
    return status;
}

/* Senders that all push to one receiver overrun a switch. Gets would have them take turns. */
static bool has_lost_segments(struct fab_rma *rma)
{
    const struct fab_link *link = rma->channel->bundle.primary;
    uint32_t before = rma->pushes.retransmitted;
    struct fab_socket_report report;

    if (link == NULL || !link->socket.found || !fab_read_socket(link->socket.descriptor, &report)) {
        return false;
    }
    rma->pushes.retransmitted = report.retransmitted;
    return report.retransmitted >= before + LOSSES_OF_AN_OVERRUN;
}

/* A receiver whose buffer is in pieces asks for the data again, and so the push was for nothing. */
static void learn(struct fab_rma *rma, const struct fab_region *region)
{
    struct fab_pushes *pushes = &rma->pushes;

    if (pushes->fragment_bytes - region->fragments_before >= region->handle.length
        || (region->pushed > SEGMENT && has_lost_segments(rma))) {
        pushes->back_off =
            (uint16_t) fab_min(4 * (size_t) pushes->back_off + FIRST_BACK_OFF, LAST_BACK_OFF);
        pushes->to_skip = pushes->back_off;
        return;
    }
    pushes->back_off -= pushes->back_off > 0;
    pushes->only_lead = fab_now() - region->pushed_at
                        < (fab_time) region->handle.length * QUICK_NANOSECONDS_PER_BYTE;
}

void fab_push_end(const struct fab_region *region)
{
    struct fab_pushes *pushes = &region->getter->pushes;

    FAB_ASSERT(pushes->outstanding >= region->pushed);
    if (pushes->next == region) {
        pushes->next = NULL;
    }
    if (region->pushed > 0) {
        pushes->outstanding -= region->pushed;
        learn(region->getter, region);
    } else if (pushes->to_skip > 0) {
        pushes->to_skip--;
    }
}
