/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A peer is another process, or this one. All that passes between two peers belongs to a
 * session, which starts with the first link, outlasts broken links, and ends with a goodbye.
 */
#ifndef FAB_PEER_H
#define FAB_PEER_H

#include "btl_fabric/peer/connector.h"
#include "btl_fabric/peer/failure.h"
#include "btl_fabric/link/link.h"
#include "btl_fabric/peer/keepalive.h"
#include "btl_fabric/channel/outbox.h"
#include "btl_fabric/channel/inbox.h"
#include "btl_fabric/rma/transfer.h"

enum fab_peer_state {
    FAB_PEER_IDLE,
    FAB_PEER_ACTIVE,
    FAB_PEER_CLOSING, /* it has said goodbye, and waits for our acknowledgement */
    FAB_PEER_FAILED,
};

struct fab_peer {
    struct fab_transport *transport;
    struct fab_link *link; /* carries our packets; NULL while no link is up */
    enum fab_peer_state state;
    enum fab_path path;
    size_t packet_limit;
    struct fab_list on_busy;
    struct fab_list on_owed;
    struct fab_outbox outbox;
    struct fab_inbox inbox;
    struct fab_transfers transfers;

    bool has_broken_link;
    bool closing;  /* we say goodbye once the outbox is empty */
    bool departed; /* it has said goodbye, so its absence is no failure */
    uint16_t epoch;
    uint32_t session;
    uint32_t peer_session; /* 0 until heard */
    uint32_t former_peer_session;
    struct fab_list links;
    struct fab_list on_active;
    struct fab_connector connector;
    struct fab_keepalive keepalive;
    struct fab_failure failure;
    struct fab_name name;
    fab_record *record; /* NULL for a caller that the host has not added */
};

/* NULL for want of memory. */
struct fab_peer *fab_peer_find_or_create(struct fab_transport *transport, struct fab_name name);
void fab_peer_free(struct fab_peer *peer);

/* Moves to the network, closing any shared-memory link. There is no way back. */
void fab_peer_set_path(struct fab_peer *peer, enum fab_path path);

void fab_peer_begin_session(struct fab_peer *peer);

/* Closes the links. What was started is dropped; what was not waits for the next session. */
void fab_peer_end_session(struct fab_peer *peer);

/* The peer is gone, and no failure: nothing is kept for it. */
void fab_peer_let_go(struct fab_peer *peer);

void fab_peer_link_up(struct fab_peer *peer, struct fab_link *link);

/* Closes a link, and has another carry what it had not delivered. */
void fab_peer_lose_link(struct fab_peer *peer, struct fab_link *link, int error);

/* Does all that can be done for the peer now. Not for use while its queues are being walked. */
void fab_peer_service(struct fab_peer *peer);

/* Once the job is over, nothing that befalls one of its ranks matters to another. */
static inline bool fab_peer_may_be_missed(const struct fab_peer *peer)
{
    return !peer->transport->job_is_over || peer->name.job != peer->transport->host.name.job;
}

/* Whether the peer may still be waiting for a message that it does not have. */
static inline bool fab_peer_awaits_data(const struct fab_peer *peer)
{
    return fab_peer_may_be_missed(peer) && !fab_outbox_holds_no_data(&peer->outbox);
}

static inline void fab_peer_wake(struct fab_peer *peer)
{
    fab_list_ensure(&peer->transport->busy_peers, &peer->on_busy);
}

#endif
