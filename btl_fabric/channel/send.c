/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides when an operation's frames are packed, and when they are sent. A message is sent at once,
 * unless burst.c expects another. In that case it is held in the open packet, which is sent with
 * the burst's last message, when it is full, at the next progress call, or at the next tick.
 */
#include "btl_fabric/channel/burst.h"
#include "btl_fabric/channel/message.h"

static struct fab_queue *queue_for(struct fab_channel *channel, const struct fab_op *op)
{
    return op->kind == FAB_OP_SEND ? &channel->outbox.messages : &channel->outbox.requests;
}

static bool can_pack_now(const struct fab_channel *channel, const struct fab_queue *ahead)
{
    return channel->bundle.primary != NULL && fab_queue_empty(ahead) && !channel->closed;
}

/*
 * Whether nothing in `queue` can be packed until the peer's next acknowledgement, which will mark
 * the channel busy.
 */
static bool waits_for_peer(const struct fab_channel *channel, const struct fab_queue *queue)
{
    return channel->outbox.stalled
           || (queue == &channel->outbox.messages && channel->outbox.out_of_credit);
}

/* Also counts the message into its burst, so call this only once for each message. */
static bool expects_another(struct fab_channel *channel, bool may_hold, size_t length)
{
    return FAB_LIKELY(channel->context->settings.batch) && fab_burst_add(channel, length)
           && (may_hold || channel->all->flush_follows);
}

/*
 * Whether the burst is expected to be two messages that each fit a datagram, but do not fit one
 * together. Two datagrams cost less than the TCP segment that the batch would need.
 */
static bool is_half_of_long_pair(const struct fab_channel *channel, size_t length)
{
    const struct fab_link *link = channel->bundle.primary;

    return channel->burst.expected == 2 && link != NULL
           && length + FAB_FRAME_OVERHEAD <= link->datagrams.limit
           && 2 * length + FAB_FRAME_OVERHEAD > link->datagrams.limit;
}

/* A message that fills half a packet has nothing to gain from a batch. */
static bool is_worth_holding(const struct fab_channel *channel, size_t length)
{
    return length <= channel->packet_limit / 2 && !is_half_of_long_pair(channel, length);
}

static void hold_or_seal(struct fab_channel *channel, bool hold, size_t length)
{
    if (!hold) {
        fab_burst_send(channel);
        return;
    }
    fab_burst_hold(channel, length);
    if (channel->path == FAB_PATH_SHM && FAB_UNLIKELY(channel->burst.length % FAB_SHM_BATCH == 0)) {
        fab_outbox_seal(channel);
    }
}

/* The queues */

void fab_channel_queue(struct fab_channel *channel, struct fab_op *op)
{
    FAB_ASSERT_LOCKED(channel->context);
    fab_queue_push(queue_for(channel, op), &op->node);
    if (!waits_for_peer(channel, queue_for(channel, op))) {
        fab_channel_mark_busy(channel);
    }
}

void fab_channel_queue_urgent(struct fab_channel *channel, struct fab_op *op)
{
    FAB_ASSERT_LOCKED(channel->context);
    FAB_ASSERT(!channel->said_goodbye);
    fab_queue_push(&channel->outbox.urgent, &op->node);
    fab_channel_mark_busy(channel);
}

static enum fab_pack_result pack_queue(struct fab_channel *channel, struct fab_queue *queue)
{
    bool batch = channel->context->settings.batch;

    for (struct fab_node *node; (node = fab_queue_pop(queue)) != NULL;) {
        struct fab_op *op = fab_op_at(node);
        enum fab_pack_result result = op->pack(op, batch && !fab_queue_empty(queue));

        if (result != FAB_PACKED) {
            fab_queue_push_front(queue, node);
            /* Nothing signals when the pool has room again, so stay busy in order to retry. */
            if (result == FAB_NO_ROOM && !waits_for_peer(channel, queue)) {
                fab_channel_mark_busy(channel);
            }
            return result;
        }
        if (!batch) {
            fab_outbox_seal_if_open(channel);
        }
    }
    return FAB_PACKED;
}

/*
 * The peer may close its links once it has our goodbye, and its acknowledgement can be lost with a
 * link. We could then not tell whether the messages before the goodbye had arrived, or must be sent
 * again on a new link. So on a replaceable link, the goodbye waits until all messages are
 * acknowledged.
 */
static bool may_say_goodbye(const struct fab_channel *channel)
{
    return channel->wants_goodbye && !fab_channel_has_backlog(channel)
           && (!channel->bundle.primary->kind->replaceable
               || (channel->outbox.open == NULL && !fab_channel_has_queued_frames(channel)));
}

static void pack_goodbye(struct fab_channel *channel)
{
    if (fab_channel_add_frame(channel, FAB_FRAME_GOODBYE, 0, 0, false) != NULL) {
        channel->outbox.open->flags |= FAB_PACKET_ACK_NOW;
        channel->said_goodbye = true;
        channel->closed = true;
    } else if (!channel->outbox.stalled) {
        fab_channel_mark_busy(channel);
    }
}

static void pack_all(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;

    /*
     * Pack nothing after a fault: a queued operation's memory may have just been found to be bad.
     */
    if (fab_channel_has_failed(channel) || pack_queue(channel, &outbox->urgent) != FAB_PACKED
        || channel->closed) {
        return;
    }
    (void) pack_queue(channel, &outbox->requests);
    (void) pack_queue(channel, &outbox->messages);
    if (may_say_goodbye(channel)) {
        pack_goodbye(channel);
    }
}

static void send_queued(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;

    if (FAB_UNLIKELY(outbox->unposted != NULL) && !fab_outbox_post(channel)) {
        return;
    }
    pack_all(channel);
    fab_outbox_seal_if_open(channel);
}

void fab_channel_flush(struct fab_channel *channel)
{
    FAB_ASSERT_LOCKED(channel->context);
    FAB_ASSERT(channel->bundle.primary != NULL);
    send_queued(channel);
    if (channel->inbox.ack_now) {
        fab_outbox_send_ack(channel);
    }
}

/* Submitting */

FAB_OUT_OF_LINE static void send_through_backlog(struct fab_channel *channel, struct fab_op *op,
                                                 bool waits_for_next)
{
    bool starts_now = can_pack_now(channel, queue_for(channel, op)) && !waits_for_next;

    fab_channel_queue(channel, op);
    if (starts_now) {
        send_queued(channel);
    }
}

/* Returns false if the message cannot be copied into a single packet at once. */
static inline bool send_by_copy(struct fab_channel *channel, const struct fab_message *message,
                                bool hold)
{
    size_t length = fab_message_length(message);

    if (FAB_UNLIKELY(!can_pack_now(channel, &channel->outbox.messages)
                     || length > fab_channel_body_limit(channel)
                     || !fab_message_copy(channel, message, hold))) {
        return false;
    }
    hold_or_seal(channel, hold, length);
    fab_count(&channel->context->counters, channel->path, hold ? FAB_BATCHED : FAB_IMMEDIATE,
              length);
    return true;
}

/* A packet that could not leave at once is not lent, so that waiting messages tie up none. */
struct fab_packet *fab_channel_lend_packet(struct fab_channel *channel, size_t length)
{
    FAB_ASSERT_LOCKED(channel->context);
    return can_pack_now(channel, &channel->outbox.messages) ? fab_outbox_lend(channel, length)
                                                            : NULL;
}

FAB_OUT_OF_LINE static bool send_in_place(struct fab_channel *channel, struct fab_message *message)
{
    if (!can_pack_now(channel, &channel->outbox.messages)
        || !fab_outbox_open_lent(channel, message)) {
        return false;
    }
    fab_burst_send(channel);
    fab_count(&channel->context->counters, channel->path, FAB_ZERO_COPY, message->header_length);
    return true;
}

/*
 * Holding a message with `expects_get` also delays the peer's get. Over sockets that costs nothing,
 * because the get is served only when this process polls the provider, and by then the message has
 * been sent. Other providers serve a get without our help while the application computes, so there
 * the message is sent at once.
 */
static bool may_hold_message(const struct fab_channel *channel, const struct fab_message *message)
{
    const struct fab_link *link = channel->bundle.primary;

    return message->may_hold
           || (message->expects_get && link != NULL && fab_domain_uses_sockets(link->domain));
}

int fab_channel_send(struct fab_channel *channel, struct fab_op *op)
{
    const struct fab_message *message = &op->message;
    size_t length = fab_message_length(message);
    bool another = expects_another(channel, may_hold_message(channel, message), length);

    FAB_ASSERT_LOCKED(channel->context);
    if ((FAB_UNLIKELY(message->packet != NULL) && send_in_place(channel, &op->message))
        || send_by_copy(channel, message, another && is_worth_holding(channel, length))) {
        return FAB_DONE;
    }
    op->owner = channel;
    op->pack = fab_message_pack;
    /*
     * If another message is expected, leave a fragmented one queued. Packed together, its last
     * fragment shares a packet with the start of the next message.
     */
    send_through_backlog(channel, op, another && length > fab_channel_body_limit(channel));
    return FAB_PENDING;
}

bool fab_channel_send_now(struct fab_channel *channel, const struct fab_message *message)
{
    size_t length = fab_message_length(message);

    FAB_ASSERT_LOCKED(channel->context);
    if (FAB_UNLIKELY(channel->outbox.unposted != NULL || length > fab_channel_body_limit(channel)
                     || !can_pack_now(channel, &channel->outbox.messages))) {
        return false;
    }
    return send_by_copy(channel, message,
                        expects_another(channel, message->may_hold, length)
                            && is_worth_holding(channel, length));
}

void fab_channel_submit(struct fab_channel *channel, struct fab_op *op, bool may_hold,
                        size_t length)
{
    bool hold = expects_another(channel, may_hold, length) && is_worth_holding(channel, length);

    FAB_ASSERT_LOCKED(channel->context);
    if (can_pack_now(channel, &channel->outbox.requests) && op->pack(op, hold) == FAB_PACKED) {
        hold_or_seal(channel, hold, length);
    } else {
        send_through_backlog(channel, op, false);
    }
}
