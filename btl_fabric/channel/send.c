/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides when an operation's frames are written, and when they leave.
 *
 * A burst is all that the host submits between two progress calls. Its first message to a peer
 * leaves at once, so a lone message waits for nothing. The others are held in the open packet,
 * which leaves when it is full, at the next progress call, or at the next tick. After a long burst
 * that the host waited for, another is expected, and its first message is held too.
 *
 * A held message completes when it leaves, so that a host that waits for it calls progress. A few
 * such are enough, so the rest of a long burst complete early, and leave by the same call.
 */
#include "btl_fabric/channel/message.h"

#define STREAM_GAP (20 * FAB_MICROSECOND)

enum {
    STREAM_STREAK = 16
};

static bool burst_has_begun(const struct fab_channel *channel)
{
    return FAB_PEEK(channel->outbox.burst) == FAB_PEEK(channel->all->burst);
}

static bool is_streaming(const struct fab_channel *channel)
{
    return FAB_PEEK(channel->outbox.streak) == STREAM_STREAK;
}

static bool is_in_burst(const struct fab_channel *channel)
{
    return (burst_has_begun(channel) || FAB_PEEK(channel->outbox.expects_burst)
            || is_streaming(channel))
           && channel->context->settings.batch;
}

static bool completes_early(const struct fab_channel *channel)
{
    return FAB_PEEK(channel->outbox.burst_length)
               >= (FAB_PEEK(channel->outbox.expects_burst) ? 1 : FAB_LONG_BURST)
           || is_streaming(channel);
}

static void begin_burst(struct fab_channel *channel)
{
    FAB_POKE(channel->outbox.burst, FAB_PEEK(channel->all->burst));
}

/*
 * Blocking sends make each message a burst of its own, and so a packet. On a distant link, where a
 * tick's delay counts for little, a run of them with no work between is taken for one long burst.
 */
FAB_OUT_OF_LINE static void look_for_stream(struct fab_channel *channel)
{
    struct fab_outbox *outbox = &channel->outbox;
    bool follows = fab_now() - outbox->sealed_at <= STREAM_GAP;

    FAB_POKE(outbox->streak, follows ? FAB_PEEK(outbox->streak) + !is_streaming(channel) : 0);
}

static void note_message(struct fab_channel *channel)
{
    if (channel->outbox.open == NULL && FAB_UNLIKELY(channel->outbox.sealed_at != 0)) {
        look_for_stream(channel);
    }
}

static struct fab_queue *queue_for(struct fab_channel *channel, const struct fab_op *op)
{
    return op->kind == FAB_OP_SEND ? &channel->outbox.messages : &channel->outbox.requests;
}

static bool can_pack_now(const struct fab_channel *channel, const struct fab_queue *ahead)
{
    return channel->bundle.primary != NULL && fab_queue_empty(ahead) && !channel->closed;
}

/* Whether the next acknowledgement will mark the channel busy, and nothing can be packed before. */
static bool waits_for_peer(const struct fab_channel *channel, const struct fab_queue *queue)
{
    return channel->outbox.stalled
           || (queue == &channel->outbox.messages && channel->outbox.out_of_credit);
}

/* A message that fills half a packet has nothing to gain from a batch. */
static bool should_hold(const struct fab_channel *channel, bool may_hold, size_t length)
{
    return is_in_burst(channel) && (may_hold || channel->all->flush_follows)
           && length <= channel->packet_limit / 2;
}

static void hold_or_seal(struct fab_channel *channel, bool hold)
{
    unsigned length;

    if (!hold) {
        fab_outbox_seal(channel);
        begin_burst(channel);
        return;
    }
    length = FAB_PEEK(channel->outbox.burst_length) + 1;
    FAB_POKE(channel->outbox.burst_length, length);
    fab_channel_mark_busy(channel);
    if (FAB_UNLIKELY(length % FAB_SHM_BATCH == 0) && channel->path == FAB_PATH_SHM) {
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
            /* Nothing announces that the pool has room again. */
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

/* A lost link may take the goodbye's acknowledgement, which must leave no message in doubt. */
static bool may_say_goodbye(const struct fab_channel *channel)
{
    return channel->wants_goodbye && !fab_channel_has_backlog(channel)
           && (!channel->bundle.primary->kind->replaceable
               || (channel->outbox.open == NULL && !fab_channel_holds_messages(channel)));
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

    /* A queue may hold an operation whose memory has just turned out to be bad. */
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

    if (FAB_PEEK(outbox->burst_length) > 0) {
        FAB_POKE(outbox->expects_burst, FAB_PEEK(outbox->burst_length) >= FAB_LONG_BURST);
        FAB_POKE(outbox->burst_length, 0);
    }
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

void fab_channels_note_timer_flush(struct fab_channels *channels)
{
    FAB_LIST_EACH (entry, &channels->busy) {
        struct fab_channel *channel = FAB_CONTAINER(entry, struct fab_channel, on_busy);

        if (channel->outbox.open != NULL) {
            fab_count_event(channel->context, FAB_TIMER_FLUSHES);
            /* Nobody waited for this burst, so the next is not to be held from its start. */
            FAB_POKE(channel->outbox.burst_length, 1);
        }
    }
}

/* Submitting */

/* Packed together, the end of one such message shares a packet with the start of the next. */
static bool waits_for_next(const struct fab_channel *channel, const struct fab_op *op)
{
    return op->kind == FAB_OP_SEND && op->message.may_hold && burst_has_begun(channel)
           && channel->context->settings.batch
           && fab_message_length(&op->message) > fab_channel_body_limit(channel);
}

FAB_OUT_OF_LINE static void send_through_backlog(struct fab_channel *channel, struct fab_op *op)
{
    bool starts_now = can_pack_now(channel, queue_for(channel, op)) && !waits_for_next(channel, op);

    fab_channel_queue(channel, op);
    if (starts_now) {
        send_queued(channel);
        begin_burst(channel);
    }
}

/* False where the message does not go into one packet now. */
static inline bool send_by_copy(struct fab_channel *channel, const struct fab_message *message,
                                bool hold)
{
    size_t length = fab_message_length(message);

    if (FAB_UNLIKELY(!can_pack_now(channel, &channel->outbox.messages)
                     || length > fab_channel_body_limit(channel)
                     || fab_message_is_zero_copy(channel, message)
                     || !fab_message_copy(channel, message, hold))) {
        return false;
    }
    hold_or_seal(channel, hold);
    fab_count(&channel->context->counters, channel->path, hold ? FAB_BATCHED : FAB_IMMEDIATE,
              length);
    return true;
}

/* A get over a socket needs our progress anyway. Any other could start while the host computes. */
static bool may_hold_message(const struct fab_channel *channel, const struct fab_message *message)
{
    const struct fab_link *link = channel->bundle.primary;

    return message->may_hold
           || (message->invites_get && link != NULL && fab_domain_uses_sockets(link->domain));
}

int fab_channel_send(struct fab_channel *channel, struct fab_op *op)
{
    const struct fab_message *message = &op->message;
    bool hold;
    bool done;

    FAB_ASSERT_LOCKED(channel->context);
    note_message(channel);
    hold = should_hold(channel, may_hold_message(channel, message), fab_message_length(message));
    done = !hold || completes_early(channel);
    if (!send_by_copy(channel, message, hold)) {
        op->owner = channel;
        op->pack = fab_message_pack;
        send_through_backlog(channel, op);
        return FAB_PENDING;
    }
    if (done) {
        return FAB_DONE;
    }
    FAB_ASSERT(channel->outbox.open != NULL);
    fab_queue_push(&channel->outbox.held, &op->node);
    return FAB_PENDING;
}

bool fab_channel_may_send_now(const struct fab_channel *channel, bool may_hold)
{
    return !may_hold || !is_in_burst(channel) || completes_early(channel);
}

bool fab_channel_send_now(struct fab_channel *channel, const struct fab_message *message)
{
    bool hold;

    FAB_ASSERT_LOCKED(channel->context);
    note_message(channel);
    hold = should_hold(channel, message->may_hold, fab_message_length(message));
    return channel->outbox.unposted == NULL && (!hold || completes_early(channel))
           && send_by_copy(channel, message, hold);
}

void fab_channel_submit(struct fab_channel *channel, struct fab_op *op, bool may_hold,
                        size_t length)
{
    bool hold = should_hold(channel, may_hold, length);

    FAB_ASSERT_LOCKED(channel->context);
    if (can_pack_now(channel, &channel->outbox.requests) && op->pack(op, hold) == FAB_PACKED) {
        hold_or_seal(channel, hold);
    } else {
        send_through_backlog(channel, op);
    }
}
