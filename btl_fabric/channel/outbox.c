/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Outgoing packets: fills, numbers and posts them within the send window, and keeps them for
 * resending until they are acknowledged.
 */
#include "btl_fabric/channel/outbox.h"

#include <string.h>

#include "btl_fabric/channel/datagram.h"

/* On a short path, a larger send window would only push packets out of the CPU's cache. */
#define LEAST_WINDOW FAB_MIB
#define MOST_WINDOW (32 * FAB_MIB)

enum {
    /* The most bytes between two requests for an acknowledgement. */
    ASK_EVERY = 512 * 1024,
    /*
     * If the peer sends too, its acknowledgements queue behind its data, and the link idles for one
     * round trip in each send window. A window of this many keeps that share small, and lets TCP
     * raise its rate.
     */
    ROUND_TRIPS_IN_WINDOW = 16
};

static struct fab_packet *packet_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_packet, buffer.node);
}

void fab_channel_size_window(struct fab_channel *channel)
{
    const struct fab_link *link = channel->bundle.primary;
    size_t setting = channel->context->settings.window;
    size_t wanted =
        link != NULL
            ? fab_link_bytes_in(link, ROUND_TRIPS_IN_WINDOW * link->socket.report.round_trip)
            : 0;

    channel->outbox.send_window =
        (uint32_t) (setting != 0 ? setting : fab_min(fab_max(wanted, LEAST_WINDOW), MOST_WINDOW));
}

/*
 * The most bytes that the channel may have in sealed packets: its send window, but no more than
 * half of pool->room. The room shrinks as the channel takes buffers, so the channel stops at a
 * third of what was free before it took any. Peers that have stopped acknowledging therefore always
 * leave buffers for the others.
 */
static size_t allowance(const struct fab_channel *channel)
{
    ptrdiff_t room = channel->all->pool->room;

    return fab_min(channel->outbox.send_window, room > 0 ? (size_t) room / 2 + 1 : 1);
}

static bool is_window_full(const struct fab_channel *channel)
{
    return channel->outbox.charged > 0
           && FAB_UNLIKELY(channel->outbox.charged >= allowance(channel));
}

/* Filling */

static struct fab_packet *take_packet(struct fab_channel *channel, size_t length)
{
    struct fab_send_buffer *buffer = fab_pool_take(channel->all->pool, fab_size_class_for(length));
    struct fab_packet *packet;

    if (FAB_UNLIKELY(buffer == NULL)) {
        return NULL;
    }
    buffer->length = sizeof(struct fab_wire_packet);
    packet = FAB_CONTAINER(buffer, struct fab_packet, buffer);
    packet->limit = (uint32_t) fab_min(buffer->capacity, channel->packet_limit);
    packet->flags = 0;
    packet->is_datagram = false;
    return packet;
}

/* Moves the open packet into a buffer of `length` bytes. False if the pool has none. */
FAB_OUT_OF_LINE static bool grow_open_packet(struct fab_channel *channel, size_t length)
{
    struct fab_packet *old = channel->outbox.open;
    struct fab_packet *new = take_packet(channel, length);

    if (new == NULL) {
        return false;
    }
    memcpy(new->buffer.bytes, old->buffer.bytes, old->buffer.length);
    new->buffer.length = old->buffer.length;
    new->limit = (uint32_t) fab_min(new->limit, FAB_BATCH_LIMIT);
    new->flags = old->flags;
    fab_queue_splice(&new->done_on_ack, &old->done_on_ack);
    fab_pool_give(channel->all->pool, &old->buffer);
    channel->outbox.open = new;
    return true;
}

/* Sets `reason`, which points to outbox.stalled or outbox.out_of_credit. Always returns false. */
FAB_COLD static bool stall(struct fab_channel *channel, bool *reason)
{
    if (!channel->outbox.stalled && !channel->outbox.out_of_credit) {
        fab_count_event(channel->context, FAB_CREDIT_STALLS);
    }
    *reason = true;
    return false;
}

/*
 * Handles a pool that has no buffer of `length` bytes, and always returns false. The pool reserves
 * a quarter of its limit for buffers up to FAB_MEDIUM_PACKET, so packet_limit is lowered to that
 * for the caller's next attempt.
 */
FAB_COLD static bool do_without_buffer(struct fab_channel *channel, size_t length)
{
    if (length > FAB_MEDIUM_PACKET) {
        channel->packet_limit = FAB_MEDIUM_PACKET;
        return false;
    }
    return channel->outbox.charged > 0 && stall(channel, &channel->outbox.stalled);
}

bool fab_outbox_make_room(struct fab_channel *channel, size_t body_length, bool batching)
{
    struct fab_outbox *outbox = &channel->outbox;
    size_t length = FAB_FRAME_OVERHEAD + body_length;

    if (outbox->open != NULL) {
        size_t batch = fab_min(channel->packet_limit, FAB_BATCH_LIMIT);

        if (fab_frame_end(outbox->open->buffer.length, body_length) <= batch
            && grow_open_packet(channel, batch)) {
            return true;
        }
        fab_outbox_seal(channel);
    }
    if (is_window_full(channel)) {
        return stall(channel, &channel->outbox.stalled);
    }
    if (batching) {
        size_t batch = length <= FAB_MEDIUM_PACKET / 2 ? FAB_MEDIUM_PACKET
                                                       : fab_max(2 * length, FAB_BATCH_LIMIT);

        outbox->open = take_packet(channel, fab_min(batch, channel->packet_limit));
    }
    if (outbox->open == NULL) {
        outbox->open = take_packet(channel, length);
    }
    if (FAB_UNLIKELY(outbox->open == NULL)) {
        return do_without_buffer(channel, length);
    }
    if (length <= FAB_BATCH_LIMIT / 2) {
        outbox->open->limit = (uint32_t) fab_min(outbox->open->limit, FAB_BATCH_LIMIT);
    }
    return true;
}

static bool has_room_for(const struct fab_channel *channel, size_t length)
{
    return length <= fab_channel_body_limit(channel) && !channel->outbox.out_of_credit
           && !is_window_full(channel);
}

struct fab_packet *fab_outbox_lend(struct fab_channel *channel, size_t length)
{
    return has_room_for(channel, length) ? take_packet(channel, FAB_FRAME_OVERHEAD + length) : NULL;
}

bool fab_outbox_open_lent(struct fab_channel *channel, struct fab_message *message)
{
    FAB_ASSERT(message->header == message->packet->buffer.bytes + FAB_FRAME_OVERHEAD
               && message->payload_length == 0);
    fab_outbox_seal_if_open(channel);
    if (!has_room_for(channel, message->header_length)) {
        return false;
    }
    channel->outbox.open = message->packet;
    message->packet = NULL;
    /* This writes only the frame's header, behind which the message lies already. */
    (void) fab_outbox_add_frame(channel, FAB_PACKET_MESSAGES, FAB_FRAME_MESSAGE, message->tag,
                                message->header_length, false);
    return true;
}

void *fab_channel_add_frame(struct fab_channel *channel, uint8_t type, uint8_t tag, size_t length,
                            bool batching)
{
    FAB_ASSERT_LOCKED(channel->context);
    return fab_outbox_add_frame(channel, FAB_PACKET_REQUESTS, type, tag, length, batching);
}

void fab_channel_finish_on_ack(struct fab_channel *channel, struct fab_op *op)
{
    struct fab_packet *packet = channel->outbox.open;

    FAB_ASSERT(packet != NULL);
    packet->flags |= FAB_PACKET_ACK_NOW;
    fab_queue_push(&packet->done_on_ack, &op->node);
}

/* Posting */

bool fab_outbox_post_packet(struct fab_channel *channel, struct fab_packet *packet)
{
    struct fab_link *link = channel->bundle.primary;
    struct fab_wire_packet *header = (void *) packet->buffer.bytes;

    /* A lost link's endpoint may not have given the packet back yet. */
    if (FAB_UNLIKELY(packet->buffer.post.poster != NULL || link->error != 0)) {
        return false;
    }
    *header = fab_packet_header(channel, link, packet->flags, packet->sequence);
    header->datagram_flags |= packet->is_datagram ? FAB_REPEATS_DATAGRAM : 0;
    if (FAB_UNLIKELY(!fab_link_send(link, &packet->buffer))) {
        return false;
    }
    fab_packet_note_ack_sent(channel);
    link->rail->bytes += packet->buffer.length;
    channel->bytes_sent += packet->buffer.length;
    if (FAB_LIKELY(packet->sequence == channel->outbox.posted_sequence)) {
        channel->outbox.posted_sequence++;
        fab_count_event(channel->context, FAB_PACKETS_SENT);
    } else {
        fab_count_event(channel->context,
                        packet->is_datagram ? FAB_DATAGRAMS_RESENT : FAB_PACKETS_RESENT);
        packet->is_datagram = false;
    }
    return true;
}

bool fab_outbox_post(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;

    for (; outbox->unposted != NULL; outbox->unposted = outbox->unposted->next) {
        if (FAB_UNLIKELY(!fab_outbox_post_packet(channel, packet_at(outbox->unposted)))) {
            fab_channel_mark_busy(channel);
            return false;
        }
    }
    return true;
}

static void spend_credit(struct fab_channel *channel, const struct fab_packet *packet)
{
    struct fab_outbox *outbox = &channel->outbox;

    outbox->spent += fab_credit_cost(packet->buffer.length);
    if (FAB_UNLIKELY(outbox->spent - outbox->credit >= outbox->send_window)) {
        (void) stall(channel, &outbox->out_of_credit);
    }
}

static void number_open_packet(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;
    struct fab_packet *packet = outbox->open;

    outbox->open = NULL;
    outbox->unasked =
        (uint32_t) fab_min(outbox->unasked, outbox->charged) + packet->buffer.capacity;
    outbox->charged += packet->buffer.capacity;
    if ((packet->flags & FAB_PACKET_MESSAGES) != 0) {
        spend_credit(channel, packet);
    }
    if (outbox->unasked > FAB_SMALL_PACKET
        && FAB_UNLIKELY(outbox->unasked >= fab_min(allowance(channel) / 4, ASK_EVERY))) {
        packet->flags |= FAB_PACKET_ACK_NOW;
    }
    /* The pool is over half its limit, so the next packet may have to wait for this buffer. */
    if (FAB_UNLIKELY(channel->all->pool->size > channel->all->pool->limit / 2)) {
        packet->flags |= FAB_PACKET_ACK_NOW;
    }
    if ((packet->flags & FAB_PACKET_ACK_NOW) != 0) {
        outbox->unasked = 0;
    }
    packet->flags |= FAB_PACKET_DATA;
    packet->sequence = outbox->next_sequence++;
    packet->retained = true;
    fab_queue_push(&outbox->sealed, &packet->buffer.node);
}

void fab_outbox_seal(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;
    struct fab_packet *packet;

    FAB_ASSERT(outbox->open != NULL && channel->bundle.primary != NULL);
    number_open_packet(channel);
    packet = packet_at(outbox->sealed.tail);
    if (FAB_LIKELY(outbox->unposted == NULL) && !fab_datagram_try_packet(channel, packet)) {
        outbox->unposted = outbox->sealed.tail;
        (void) fab_outbox_post(channel);
    }
    fab_bursts_note_activity(&channel->all->bursts);
    packet->sealed_at = channel->all->bursts.active_at;
}

static bool send_header_alone(struct fab_channel *channel, struct fab_link *link,
                              bool must_complete)
{
    struct fab_wire_packet header =
        fab_packet_header(channel, link, 0, channel->outbox.posted_sequence);

    if (!fab_link_send_control(link, &header, sizeof(header), must_complete)) {
        return false;
    }
    if (link == channel->bundle.primary) {
        fab_packet_note_ack_sent(channel);
    }
    return true;
}

void fab_outbox_send_ack(struct fab_channel *channel)
{
    /*
     * After a goodbye (channel->closed), the header is sent with `must_complete`. That keeps the
     * link from being freed before the acknowledgement of the goodbye has left.
     */
    if (send_header_alone(channel, channel->bundle.primary, channel->closed)) {
        fab_count_event(channel->context, FAB_ACKS_SENT);
    } else {
        fab_channel_mark_busy(channel);
    }
}

/*
 * Each keepalive must complete before the next is sent, so that keepalives do not pile up for a
 * peer that is not reading.
 */
bool fab_channel_send_keepalive(struct fab_channel *channel, struct fab_link *link)
{
    return send_header_alone(channel, link, true);
}

/* Releasing */

static void free_if_unused(struct fab_context *context, struct fab_pool *pool,
                           struct fab_packet *packet)
{
    if (packet->retained || packet->buffer.post.poster != NULL) {
        return;
    }
    if (!fab_queue_empty(&packet->done_on_ack)) {
        fab_ops_finish(context, &packet->done_on_ack, 0);
    }
    fab_pool_give(pool, &packet->buffer);
}

/* Re-evaluates the limits of a channel that was waiting for an acknowledgement, and wakes it. */
FAB_OUT_OF_LINE static void resume(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;

    outbox->stalled = outbox->charged >= allowance(channel);
    outbox->out_of_credit = outbox->spent - outbox->credit >= outbox->send_window;
    channel->packet_limit = channel->path_packet_limit;
    fab_channel_mark_busy(channel);
}

/*
 * Resends on the link the datagram that the peer reports missing. If the link refuses the packet,
 * fab_channel_tick_datagrams tries again.
 */
FAB_COLD static void resend_lost_datagram(struct fab_channel *channel, uint32_t sequence)
{
    struct fab_node *oldest = channel->outbox.sealed.head;

    if (oldest != NULL && oldest != channel->outbox.unposted && channel->bundle.primary != NULL
        && packet_at(oldest)->sequence == sequence && packet_at(oldest)->is_datagram) {
        (void) fab_outbox_post_packet(channel, packet_at(oldest));
    }
}

bool fab_outbox_apply_header(struct fab_channel *channel, const struct fab_wire_packet *header)
{
    struct fab_outbox *outbox = &channel->outbox;
    uint32_t ack = header->ack;

    if ((int32_t) (ack - outbox->posted_sequence) > 0
        || (int32_t) (header->credit - outbox->spent) > 0) {
        return false;
    }
    /* Packets may overtake each other, so the header's credit may be out of date. */
    if ((int32_t) (header->credit - outbox->credit) > 0) {
        outbox->credit = header->credit;
    }
    for (; (int32_t) (ack - outbox->acknowledged) > 0; outbox->acknowledged++) {
        struct fab_node *node = fab_queue_pop(&outbox->sealed);
        struct fab_packet *packet = packet_at(node);

        FAB_ASSERT(packet->sequence == outbox->acknowledged);
        FAB_ASSERT(outbox->charged >= packet->buffer.capacity);
        if (FAB_UNLIKELY(outbox->unposted == node)) {
            outbox->unposted = node->next;
        }
        outbox->charged -= packet->buffer.capacity;
        packet->retained = false;
        free_if_unused(channel->context, channel->all->pool, packet);
    }
    if (FAB_UNLIKELY((header->datagram_flags & FAB_MISSES_DATAGRAM) != 0)) {
        resend_lost_datagram(channel, ack);
    }
    if (FAB_UNLIKELY((header->flags & FAB_PACKET_RESEND) != 0)) {
        fab_outbox_rewind(channel);
        fab_channel_mark_busy(channel);
    }
    if (FAB_UNLIKELY(outbox->stalled || outbox->out_of_credit || channel->closed
                     || channel->wants_goodbye
                     || channel->packet_limit != channel->path_packet_limit)) {
        resume(channel);
    }
    return true;
}

void fab_channel_packet_returned(struct fab_link *link, struct fab_post *post)
{
    free_if_unused(link->domain->context, &link->all->providers->pool,
                   FAB_CONTAINER(post, struct fab_packet, buffer.post));
}

void fab_outbox_rewind(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;

    if (outbox->open != NULL) {
        number_open_packet(channel);
    }
    outbox->unposted = outbox->sealed.head;
    /* Acknowledgements may have been lost as well, in either direction. */
    if (outbox->unposted != NULL) {
        packet_at(outbox->sealed.tail)->flags |= FAB_PACKET_ACK_NOW;
    }
    channel->inbox.ack_now |= channel->inbox.expected != 0;
}

/*
 * Status 0 means that the session ended without a fault: after a goodbye, or because the peer has
 * left or begun a new session. The peer does not want the remaining messages, so a send succeeds.
 * Any other operation fails, because it may not have been carried out.
 */
static void abandon(struct fab_context *context, struct fab_op *op, int status)
{
    fab_op_finish(context, op, status == 0 && op->kind != FAB_OP_SEND ? -FI_ESHUTDOWN : status);
}

static void abandon_all(struct fab_context *context, struct fab_queue *ops, int status)
{
    for (struct fab_node *node; (node = fab_queue_pop(ops)) != NULL;) {
        abandon(context, fab_op_at(node), status);
    }
}

void fab_channel_drop_backlog(struct fab_channel *channel, int status)
{
    abandon_all(channel->context, &channel->outbox.requests, status);
    abandon_all(channel->context, &channel->outbox.messages, status);
}

static void abandon_if_started(struct fab_context *context, struct fab_queue *ops, int status)
{
    if (!fab_queue_empty(ops) && fab_op_at(ops->head)->started > 0) {
        abandon(context, fab_op_at(fab_queue_pop(ops)), status);
    }
}

void fab_outbox_reset(struct fab_channel *channel, int status)
{
    struct fab_context *context = channel->context;
    struct fab_outbox *outbox = &channel->outbox;
    struct fab_node *node;

    abandon_if_started(context, &outbox->requests, status);
    abandon_if_started(context, &outbox->messages, status);
    abandon_all(context, &outbox->urgent, status);
    if (outbox->open != NULL) {
        number_open_packet(channel);
    }
    while ((node = fab_queue_pop(&outbox->sealed)) != NULL) {
        struct fab_packet *packet = packet_at(node);

        abandon_all(context, &packet->done_on_ack, status);
        packet->retained = false;
        free_if_unused(context, channel->all->pool, packet);
    }
    outbox->unposted = NULL;
    outbox->stalled = outbox->out_of_credit = false;
    outbox->next_sequence = outbox->posted_sequence = outbox->acknowledged = 0;
    outbox->charged = outbox->unasked = outbox->spent = outbox->credit = 0;
    fab_channel_size_window(channel);
}

bool fab_channel_has_queued_frames(const struct fab_channel *channel)
{
    const struct fab_outbox *outbox = &channel->outbox;

    for (struct fab_node *node = outbox->sealed.head; node != NULL; node = node->next) {
        if ((packet_at(node)->flags & FAB_PACKET_MESSAGES) != 0) {
            return true;
        }
    }
    return fab_channel_has_backlog(channel)
           || (outbox->open != NULL && (outbox->open->flags & FAB_PACKET_MESSAGES) != 0);
}
