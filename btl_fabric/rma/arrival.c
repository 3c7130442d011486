/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The receiver's side of a push (see push.c). No receive is posted on the stream until a get names
 * the buffer, so the data goes straight into that buffer. Until then the data waits in the kernels'
 * socket buffers, and the stream is said to be parked.
 *
 * A get whose data is pushed is one chunk, which is posted as a receive on the stream. If the
 * stream is lost, its bytes are read instead.
 */
#include "btl_fabric/rma/arrival.h"

#include <stdlib.h>

#include "btl_fabric/rma/access.h"

enum {
    /*
     * Twice the number of pushes that a peer can have outstanding. The excess allows for pushes
     * whose get will never come.
     */
    ARRIVALS_MAX = 2 * FAB_PUSH_AHEAD / FAB_FRAMED_ACCESS_MAX
};

struct arrival {
    struct fab_node node;
    struct fab_wire_push push;
    struct fab_chunk *chunk; /* NULL until its get has come */
};

static struct arrival *arrival_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct arrival, node);
}

/* NULL if the push's stream has broken or is gone. */
static struct fab_link *stream_of(const struct fab_rma *rma, const struct fab_wire_push *push)
{
    const struct fab_link *first = fab_bundle_first(&rma->channel->bundle);
    struct fab_link *link =
        first != NULL ? fab_link_find(first->all, push->stream.slot, push->stream.epoch) : NULL;

    return link != NULL && link->bundle == first->bundle && link->role == FAB_LINK_STREAM
                   && !link->requested && link->error == 0
               ? link
               : NULL;
}

enum fab_cause fab_rma_on_push(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_push *push = (const void *) frame->body;
    struct fab_link *stream = stream_of(rma, push);
    struct arrival *arrival;

    if (push->length == 0 || push->length > FAB_PUSH_MAX) {
        return FAB_CAUSE_MALFORMED;
    }
    arrival = rma->arrivals.count < ARRIVALS_MAX ? malloc(sizeof(*arrival)) : NULL;
    if (arrival != NULL) {
        *arrival = (struct arrival){.push = *push};
        fab_queue_push(&rma->arrivals.queue, &arrival->node);
        rma->arrivals.count++;
    } else if (stream != NULL) {
        fab_link_break(stream, -FI_ECANCELED);
    }
    return FAB_CAUSE_NONE;
}

static void remove_first(struct fab_arrivals *arrivals)
{
    struct arrival *arrival = arrival_at(fab_queue_pop(&arrivals->queue));

    arrivals->count--;
    arrivals->wanted -= arrival->chunk != NULL;
    free(arrival);
}

static bool post_receive(struct fab_link *stream, const struct arrival *arrival)
{
    struct fab_chunk *chunk = arrival->chunk;
    struct iovec buffer = {chunk->op->access.local, chunk->length};

    if (!fab_link_is_usable(stream) || !fab_link_has_room(stream)
        || !fab_link_stream(stream, &chunk->transfer, buffer, arrival->push.secret)) {
        return false;
    }
    fab_lane_of(stream)->in_flight += chunk->length;
    return true;
}

/* Posts receives in the stream's order. Returns the stream if it is parked, and otherwise NULL. */
static struct fab_link *post_receives(struct fab_rma *rma)
{
    while (fab_rma_has_arrivals(rma)) {
        struct arrival *first = arrival_at(rma->arrivals.queue.head);
        struct fab_link *stream = stream_of(rma, &first->push);

        if (stream == NULL) {
            fab_count_event(rma->channel->context, FAB_PUSHES_DROPPED);
            if (first->chunk != NULL) {
                fab_access_retry_chunk(first->chunk);
            }
        } else if (first->chunk == NULL) {
            return stream;
        } else if (!post_receive(stream, first)) {
            fab_channel_mark_busy(rma->channel);
            return NULL;
        }
        remove_first(&rma->arrivals);
    }
    return NULL;
}

/*
 * A get must not wait behind an earlier push, whose own get may come only later, or never. So the
 * stream is broken, and the gets read their data instead. That is decided here rather than when the
 * get is submitted, because a program often posts several receives in a row, in a different order
 * from the sends.
 */
FAB_OUT_OF_LINE void fab_rma_post_push_receives(struct fab_rma *rma)
{
    struct fab_link *parked = post_receives(rma);

    if (parked != NULL && rma->arrivals.wanted > 0) {
        fab_link_break(parked, -FI_ECANCELED);
    }
}

static struct arrival *find(const struct fab_rma *rma, const struct fab_access *access)
{
    for (struct fab_node *node = rma->arrivals.queue.head; node != NULL; node = node->next) {
        struct arrival *arrival = arrival_at(node);

        if (arrival->push.secret == access->handle.secret && arrival->chunk == NULL
            && access->address == access->handle.base && access->length == arrival->push.length) {
            return arrival;
        }
    }
    return NULL;
}

bool fab_arrival_take_get(struct fab_rma *rma, struct fab_op *get)
{
    struct arrival *arrival = find(rma, &get->access);

    if (arrival == NULL
        || (arrival->chunk = fab_access_cut_chunk(rma, get, arrival->push.length)) == NULL) {
        return false;
    }
    arrival->chunk->is_pushed = true;
    rma->arrivals.wanted++;
    if (post_receives(rma) != NULL && rma->arrivals.wanted > 0) {
        fab_channel_mark_busy(rma->channel);
    }
    return true;
}

void fab_arrivals_abandon(struct fab_rma *rma)
{
    while (fab_rma_has_arrivals(rma)) {
        remove_first(&rma->arrivals);
    }
}
