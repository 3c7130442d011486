/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: the one way to change a peer's state. */
#ifndef FAB_SESSION_H
#define FAB_SESSION_H

#include "btl_fabric/peer/peer.h"

enum fab_peer_event {
    FAB_SESSION_OPENS,   /* we have something to send, or the peer asks for a link */
    FAB_SESSION_GOODBYE, /* the peer has said goodbye */
    /* Either end has said goodbye, or the peer answers that it has ended the session already. */
    FAB_SESSION_ENDS,
    FAB_SESSION_REPLACED,  /* the peer has begun another session */
    FAB_SESSION_ABANDONED, /* the peer is gone, and its loss is no error */
    FAB_SESSION_FAILS,     /* the peer's channel has a fault */
    FAB_PEER_EVENT_COUNT
};

/*
 * The silence after which a link is first replaced. A new connection recovers sooner than one whose
 * TCP retransmissions have backed off.
 */
#define FAB_FIRST_LINK_TIMEOUT (3 * FAB_SECOND)

/*
 * Changes the peer's state for `event`. Except with FAB_SESSION_GOODBYE, it must not be called
 * while the channel's queues are being walked.
 */
void fab_peer_move(struct fab_peer *peer, enum fab_peer_event event);

/*
 * Sets the peer's first path, or changes it from shared memory to the network. Closes all the
 * peer's links.
 */
void fab_peer_set_path(struct fab_peer *peer, enum fab_path path);

/* Whether the peer may still be waiting for a message that it does not have. */
static inline bool fab_peer_awaits_messages(const struct fab_peer *peer)
{
    return fab_peer_may_be_missed(peer) && fab_channel_has_queued_frames(&peer->channel);
}

/*
 * Whether a descriptor can be spared for one more extra connection or stream, whichever side
 * requests it.
 */
static inline bool fab_peers_can_afford(const struct fab_peers *peers, enum fab_link_role role)
{
    const struct fab_context *context = peers->context;

    /*
     * A stream must leave descriptors for a full set of extra connections, which gain more where
     * flows are capped.
     */
    if (role == FAB_LINK_STREAM) {
        return fab_descriptors_can_spare(&context->descriptors, 1 + FAB_CONNECTIONS_MAX);
    }
    /*
     * If the user has set btl_fabric_connections, ignore the budget for optional descriptors
     * (common/descriptors.h), and refuse only when the whole process is short of descriptors.
     */
    return context->settings.connections != 0 ? !fab_descriptors_are_scarce(&context->descriptors)
                                              : fab_descriptors_can_spare(&context->descriptors, 1);
}

#endif
