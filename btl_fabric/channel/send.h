/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns operations into frames.
 *
 * A burst is all that the host submits between two progress calls. Its first message to a peer
 * leaves at once, so a lone message waits for nothing. The others are held in the open packet,
 * which leaves when it is full, at the next progress call, or at the next tick. After a long burst
 * that the host waited for, another is expected, and its first message is held too.
 *
 * A held message completes when it leaves, so that a host that waits for it calls progress. The
 * rest of a long burst are riders: they complete at once, and leave by the same call.
 */
#ifndef FAB_SEND_H
#define FAB_SEND_H

#include "btl_fabric/peer/peer.h"

enum {
    FAB_LONG_BURST = 8,
    /* A packet costs little there, so the receiver can start on these while we pack the next. */
    FAB_SHM_BATCH = 32,
    /* More unanswered gets and atomics wait, so that a peer's queue of replies has a bound. */
    FAB_AWAITING_MAX = 256,
};

/* As fab_submit, for an operation that travels in frames. */
int fab_send_op(struct fab_peer *peer, struct fab_op *op);

/* Puts the operation behind all that wait. */
void fab_send_later(struct fab_peer *peer, struct fab_op *op);

/* As fab_send_now. */
bool fab_send_message_now(struct fab_peer *peer, const struct fab_message *message);

void fab_send_reply(struct fab_peer *peer, const struct fab_reply *reply);
void fab_send_retire(struct fab_peer *peer, struct fab_wire_link link);
void fab_send_probe(struct fab_peer *peer, const struct fab_probe *probe);

/* Sends all that the window allows, the open packet too. The peer must have a link. */
void fab_send_queued(struct fab_peer *peer);

static inline bool fab_burst_has_begun(const struct fab_peer *peer)
{
    return FAB_PEEK(peer->outbox.burst) == FAB_PEEK(peer->transport->burst);
}

static inline bool fab_in_burst(const struct fab_peer *peer)
{
    return (fab_burst_has_begun(peer) || FAB_PEEK(peer->outbox.expects_burst))
           && peer->transport->settings.batch;
}

static inline bool fab_burst_takes_riders(const struct fab_peer *peer)
{
    return FAB_PEEK(peer->outbox.burst_length)
           >= (FAB_PEEK(peer->outbox.expects_burst) ? 1 : FAB_LONG_BURST);
}

#endif
