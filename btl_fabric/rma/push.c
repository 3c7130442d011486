/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sender's side of a push. A large message starts with a short request, which the receiver
 * answers with a get. Waiting for that get costs a round trip, and no data moves while either rank
 * computes. So the data is pushed right behind the request, on a connection of its own, the stream.
 * The data waits in the kernels' socket buffers until the get names its destination; see arrival.c.
 *
 * A push is only an optimisation, since the get can still read the region. So every problem with a
 * push is handled in the same way: the stream is closed, and pushing pauses.
 */
#include "btl_fabric/rma/push.h"

#include <stdlib.h>

#define LONG_PUSH_TIME (8 * FAB_MILLISECOND)
/*
 * An overrun switch can cost TCP's retransmission timeout of 0.2 s. The pause is long enough to
 * keep such timeouts a small part of the time.
 */
#define PAUSE_AFTER_OVERRUN (5 * FAB_SECOND)

enum {
    /* A connection costs more than it saves for a peer that gets only a few large messages. */
    MESSAGES_BEFORE_STREAM = 4,
    /* In a transfer that lasts this many round trips, the get's extra round trip hardly matters. */
    ROUND_TRIPS_OF_LONG_TRANSFER = 16
};

/* A push is freed once its region is deregistered and the provider has finished with `transfer`. */
struct fab_push {
    struct fab_transfer transfer;
    const struct fab_region *region; /* NULL once it is deregistered */
};

/*
 * A message that does not fit the sockets' buffers is pushed only on a fast link. On a slow one it
 * would fill the queue ahead of our other packets, which the get's chunks avoid.
 */
static size_t longest_push(const struct fab_link *link)
{
    return fab_min(fab_max(fab_link_bytes_in(link, LONG_PUSH_TIME), FAB_PUSH_AHEAD), FAB_PUSH_MAX);
}

static bool may_push(const struct fab_rma *rma, size_t length)
{
    const struct fab_channel *channel = rma->channel;

    return length > FAB_FRAMED_ACCESS_MAX && channel->bundle.primary != NULL
           && length < longest_push(channel->bundle.primary) && !channel->closed
           && !channel->wants_goodbye && !fab_is_paused(&rma->pushes.pause, fab_now());
}

/* A stream is one connection, so a message that is worth striping over several is read instead. */
static bool would_push(const struct fab_rma *rma, size_t length)
{
    const struct fab_bundle *bundle = &rma->channel->bundle;
    const struct fab_link *stream = fab_bundle_stream(bundle);

    return stream != NULL && fab_link_is_usable(stream) && fab_link_has_room(stream)
           && may_push(rma, length) && rma->pushes.outstanding_bytes < FAB_PUSH_AHEAD
           && !(length >= FAB_STRIPED_TRANSFER_MIN && fab_link_has_other_lanes(bundle->primary));
}

bool fab_rma_wants_stream(struct fab_rma *rma, size_t length)
{
    const struct fab_bundle *bundle = &rma->channel->bundle;

    if (fab_bundle_stream(bundle) != NULL || !may_push(rma, length)
        || !fab_link_allows_stream(bundle->primary)) {
        return false;
    }
    rma->pushes.latest_at = fab_now();
    rma->pushes.missed += rma->pushes.missed < MESSAGES_BEFORE_STREAM;
    return rma->pushes.missed == MESSAGES_BEFORE_STREAM;
}

/* Unless its data is pushed, a get takes one more round trip than sending does. */
bool fab_rma_is_slower_than_sending(const struct fab_rma *rma, size_t length)
{
    const struct fab_link *link = rma->channel->bundle.primary;
    size_t bytes_per_round_trip;

    if (link == NULL || !fab_link_is_distant(link)) {
        return false;
    }
    /* Assume one byte per nanosecond (8 Gbit/s), up to the most that TCP keeps in flight. */
    bytes_per_round_trip = fab_min((size_t) link->socket.report.round_trip, 4 * FAB_MIB);
    return length < ROUND_TRIPS_OF_LONG_TRANSFER * bytes_per_round_trip && !would_push(rma, length);
}

/*
 * Adds a PUSH frame, which tells the peer what the stream will carry, ahead of the message that
 * expects the get. Returns NULL if nothing is to be pushed.
 */
static struct fab_push *announce(struct fab_rma *rma, struct fab_region *region)
{
    struct fab_channel *channel = rma->channel;
    size_t length = region->handle.length;
    struct fab_push *push =
        !region->refused && would_push(rma, length) ? malloc(sizeof(*push)) : NULL;
    struct fab_wire_push *frame =
        push != NULL ? fab_channel_add_frame(channel, FAB_FRAME_PUSH, 0, sizeof(*frame), true)
                     : NULL;

    if (frame == NULL) {
        free(push);
        return NULL;
    }
    *frame = (struct fab_wire_push){.stream = fab_bundle_stream(&channel->bundle)->remote,
                                    .secret = region->handle.secret,
                                    .length = length};
    *push = (struct fab_push){.transfer.post.kind = FAB_POST_PUSH, .region = region};
    region->push = push;
    rma->pushes.outstanding_bytes += length;
    return push;
}

static void send_data(struct fab_channel *channel, struct fab_push *push)
{
    struct fab_link *stream = fab_bundle_stream(&channel->bundle);
    const struct fab_handle *handle = &push->region->handle;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec data = {(void *) (uintptr_t) handle->base, handle->length};

    /*
     * The peer expects the announced data next on the stream, so break the stream if that data
     * cannot be sent.
     */
    if (!fab_link_is_usable(stream)
        || !fab_link_stream(stream, &push->transfer, data, handle->secret)) {
        fab_link_break(stream, -FI_ECANCELED);
    }
    fab_count_event(channel->context, FAB_PUSHES);
}

FAB_OUT_OF_LINE int fab_rma_expect_get(struct fab_rma *rma, struct fab_op *op)
{
    struct fab_push *push = rma->pushes.next != NULL ? announce(rma, rma->pushes.next) : NULL;
    int status = fab_channel_send(rma->channel, op);

    rma->pushes.next = NULL;
    if (push != NULL) {
        /* Send the message first, so that the receiver gets ready while the data is copied. */
        fab_channel_flush(rma->channel);
        send_data(rma->channel, push);
    }
    return status;
}

struct fab_link *fab_region_reader(const struct fab_region *region)
{
    return region->push != NULL ? region->push->transfer.post.poster : NULL;
}

static void free_if_unused(struct fab_push *push)
{
    if (push->region == NULL && push->transfer.post.poster == NULL) {
        free(push);
    }
}

void fab_rma_push_returned(struct fab_post *post)
{
    free_if_unused(FAB_CONTAINER(post, struct fab_push, transfer.post));
}

void fab_rma_pause_pushes(struct fab_rma *rma)
{
    fab_begin_pause(&rma->pushes.pause, FAB_SHORT_PAUSE, fab_now());
}

void fab_push_end(const struct fab_region *region)
{
    struct fab_rma *rma = region->getter;
    struct fab_link *stream = fab_bundle_stream(&rma->channel->bundle);
    struct fab_push *push = region->push;

    if (rma->pushes.next == region) {
        rma->pushes.next = NULL;
    }
    if (push == NULL) {
        return;
    }
    if (push->transfer.post.poster != NULL) {
        /* The receiver took the data another way, as it does if its buffer is not contiguous. */
        fab_link_break(push->transfer.post.poster, -FI_ECANCELED);
    } else if (stream != NULL && fab_link_is_overrun(stream)) {
        /*
         * Many senders that push to one receiver can overrun a switch. With gets alone, the senders
         * take turns.
         */
        fab_begin_pause(&rma->pushes.pause, PAUSE_AFTER_OVERRUN, fab_now());
    }
    FAB_ASSERT(rma->pushes.outstanding_bytes >= region->handle.length);
    rma->pushes.outstanding_bytes -= region->handle.length;
    rma->pushes.latest_at = fab_now();
    push->region = NULL;
    free_if_unused(push);
}
