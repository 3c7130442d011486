/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when an operation's frames are written, and when they leave. */
#include "btl_fabric/channel/send.h"

#include <stdlib.h>

#include "btl_fabric/channel/pack.h"

static bool way_is_clear(const struct fab_peer *peer)
{
    const struct fab_outbox *outbox = &peer->outbox;

    return peer->link != NULL && fab_queue_empty(&outbox->backlog) && !outbox->closed;
}

static void start_burst(struct fab_peer *peer)
{
    FAB_POKE(peer->outbox.burst, FAB_PEEK(peer->transport->burst));
}

static void seal_and_start_burst(struct fab_peer *peer)
{
    fab_outbox_seal(peer);
    start_burst(peer);
}

static void hold(struct fab_peer *peer)
{
    if (fab_list_empty(&peer->on_busy)) {
        fab_peer_wake(peer);
    }
    /* A progress call that is running callbacks will send it. */
    if (peer->transport->delivery.depth == 0) {
        fab_ticker_hold(&peer->transport->ticker);
    }
}

static void hold_in_burst(struct fab_peer *peer)
{
    unsigned length = FAB_PEEK(peer->outbox.burst_length) + 1;

    FAB_POKE(peer->outbox.burst_length, length);
    hold(peer);
    if (FAB_UNLIKELY(length % FAB_SHM_BATCH == 0) && peer->path == FAB_PATH_SHM) {
        fab_outbox_seal(peer);
    }
}

/*
 * What callbacks send leaves before their progress call returns, so all of it can be held. A
 * message that fills half a packet has nothing to gain.
 */
static bool should_hold(const struct fab_peer *peer, bool may_hold, size_t length)
{
    return fab_in_burst(peer) && (may_hold || peer->transport->delivery.depth > 0)
           && length <= peer->packet_limit / 2;
}

void fab_send_later(struct fab_peer *peer, struct fab_op *op)
{
    fab_queue_push(&peer->outbox.backlog, &op->node);
    if (!peer->outbox.stalled) {
        hold(peer);
    }
}

/* Packed together, the end of one such message shares a packet with the start of the next. */
static bool waits_for_next(const struct fab_peer *peer, const struct fab_op *op)
{
    return op->kind == FAB_OP_SEND && op->message.may_hold && fab_burst_has_begun(peer)
           && peer->transport->settings.batch
           && fab_message_length(&op->message) + FAB_FRAME_OVERHEAD > peer->packet_limit;
}

FAB_OUT_OF_LINE static int send_slowly(struct fab_peer *peer, struct fab_op *op)
{
    bool first = way_is_clear(peer) && !waits_for_next(peer, op);

    fab_send_later(peer, op);
    if (first) {
        fab_send_queued(peer);
        start_burst(peer);
    } else if (peer->state == FAB_PEER_IDLE) {
        fab_peer_service(peer);
    }
    return FAB_PENDING;
}

/* False where the message does not go into one packet now. */
static inline bool copy_message(struct fab_peer *peer, const struct fab_message *message, bool held)
{
    if (FAB_UNLIKELY(!way_is_clear(peer) || !fab_is_copied_whole(peer, message)
                     || !fab_pack_message(peer, message, held))) {
        return false;
    }
    if (held) {
        hold_in_burst(peer);
    } else {
        seal_and_start_burst(peer);
    }
    fab_count(&peer->transport->counters, peer->path, held ? FAB_BATCHED : FAB_IMMEDIATE,
              fab_message_length(message));
    return true;
}

/* A get over a socket needs our progress anyway. Any other could start while the host computes. */
static bool may_hold_message(const struct fab_peer *peer, const struct fab_message *message)
{
    return message->may_hold
           || (message->invites_get && peer->link != NULL && fab_link_uses_sockets(peer->link));
}

static int send_message(struct fab_peer *peer, struct fab_op *op)
{
    const struct fab_message *message = &op->message;
    bool held = should_hold(peer, may_hold_message(peer, message), fab_message_length(message));
    bool done = !held || fab_burst_takes_riders(peer);

    if (!copy_message(peer, message, held)) {
        return send_slowly(peer, op);
    }
    if (done) {
        return FAB_DONE;
    }
    fab_queue_push(&peer->outbox.held, &op->node);
    return FAB_PENDING;
}

/* osc/rdma posts an unlock and never waits for it, so an atomic is not held. */
static int send_access(struct fab_peer *peer, struct fab_op *op)
{
    bool held = should_hold(peer, op->kind != FAB_OP_ATOMIC, op->access.length);

    if (!way_is_clear(peer) || !fab_pack(peer, op, held)) {
        return send_slowly(peer, op);
    }
    fab_await_completion(peer, op);
    if (held) {
        hold_in_burst(peer);
    } else {
        seal_and_start_burst(peer);
    }
    return FAB_PENDING;
}

int fab_send_op(struct fab_peer *peer, struct fab_op *op)
{
    return op->kind == FAB_OP_SEND ? send_message(peer, op) : send_access(peer, op);
}

bool fab_send_message_now(struct fab_peer *peer, const struct fab_message *message)
{
    bool held = should_hold(peer, message->may_hold, fab_message_length(message));

    return peer->outbox.unposted == NULL && (!held || fab_burst_takes_riders(peer))
           && copy_message(peer, message, held);
}

/* The transport's own operations */

static void free_reply(struct fab_op *op, int status)
{
    (void) status;
    op->peer->outbox.urgent_count--;
    free(op);
}

static void free_retire(struct fab_op *op, int status)
{
    (void) status;
    op->peer->transfers.retiring--;
    fab_peer_wake(op->peer);
    free(op);
}

static bool queue_copy(struct fab_peer *peer, const struct fab_op *op)
{
    struct fab_op *copy = malloc(sizeof(*copy));

    if (copy == NULL) {
        fab_peer_fail(peer, FAB_CAUSE_MEMORY, 0);
        return false;
    }
    *copy = *op;
    fab_queue_push(&peer->outbox.urgent, &copy->node);
    return true;
}

void fab_send_reply(struct fab_peer *peer, const struct fab_reply *reply)
{
    struct fab_outbox *outbox = &peer->outbox;
    struct fab_op op = {
        .kind = FAB_OP_REPLY, .complete = free_reply, .peer = peer, .reply = *reply};

    /* The peer stops at the goodbye, and would never acknowledge what follows it. */
    if (outbox->said_goodbye) {
        return;
    }
    fab_peer_wake(peer);
    if (peer->link != NULL && fab_queue_empty(&outbox->urgent) && fab_pack(peer, &op, false)) {
        return;
    }
    if (outbox->urgent_count >= FAB_AWAITING_MAX) {
        fab_peer_fail(peer, FAB_CAUSE_MALFORMED, 0);
    } else {
        outbox->urgent_count += queue_copy(peer, &op);
    }
}

void fab_send_retire(struct fab_peer *peer, struct fab_wire_link link)
{
    struct fab_op op = {
        .kind = FAB_OP_RETIRE, .complete = free_retire, .peer = peer, .retired = link};

    peer->transfers.retiring += queue_copy(peer, &op);
}

static void free_probe(struct fab_op *op, int status)
{
    (void) status;
    free(op);
}

void fab_send_probe(struct fab_peer *peer, const struct fab_probe *probe)
{
    struct fab_op op = {
        .kind = FAB_OP_PROBE, .complete = free_probe, .peer = peer, .probe = *probe};

    if (!peer->outbox.closed && queue_copy(peer, &op)) {
        fab_peer_wake(peer);
    }
}

/* The queues */

static bool pack_queue(struct fab_peer *peer, struct fab_queue *queue)
{
    bool batch = peer->transport->settings.batch;

    while (!fab_queue_empty(queue)) {
        struct fab_op *op = FAB_CONTAINER(queue->head, struct fab_op, node);

        if (!fab_pack(peer, op, batch && queue->head->next != NULL)) {
            return false;
        }
        (void) fab_queue_pop(queue);
        fab_await_completion(peer, op);
        if (!batch && peer->outbox.open != NULL) {
            fab_outbox_seal(peer);
        }
    }
    return true;
}

/* A reset may take the goodbye's acknowledgement, which must leave no message in doubt. */
static bool may_say_goodbye(const struct fab_peer *peer)
{
    return peer->closing
           && (!peer->link->domain->connected
               || (peer->outbox.open == NULL && fab_outbox_holds_no_data(&peer->outbox)));
}

static bool pack_all(struct fab_peer *peer)
{
    struct fab_outbox *outbox = &peer->outbox;

    /* The backlog may hold the operation whose memory has just failed its test. */
    if (peer->failure.cause != FAB_CAUSE_NONE || !pack_queue(peer, &outbox->urgent)) {
        return false;
    }
    if (outbox->closed) {
        return true;
    }
    return pack_queue(peer, &outbox->backlog) && (!may_say_goodbye(peer) || fab_pack_goodbye(peer));
}

void fab_send_queued(struct fab_peer *peer)
{
    struct fab_outbox *outbox = &peer->outbox;

    if (FAB_PEEK(outbox->burst_length) > 0) {
        FAB_POKE(outbox->expects_burst, FAB_PEEK(outbox->burst_length) >= FAB_LONG_BURST);
        FAB_POKE(outbox->burst_length, 0);
    }
    if (FAB_UNLIKELY(outbox->unposted != NULL) && !fab_outbox_post(peer)) {
        return;
    }
    /* An acknowledgement or a reply wakes the peer, but a packet that another returns cannot. */
    if (!pack_all(peer) && !outbox->stalled && outbox->awaiting_count < FAB_AWAITING_MAX) {
        fab_peer_wake(peer);
    }
    if (outbox->open != NULL) {
        fab_outbox_seal(peer);
    }
}
