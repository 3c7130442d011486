/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A peer's outgoing packets. One is open and takes frames. Sealing gives it a sequence number,
 * and from then on it is kept, and counts against the window, until the peer acknowledges it.
 */
#ifndef FAB_OUTBOX_H
#define FAB_OUTBOX_H

#include "btl_fabric/link/link.h"
#include "btl_fabric/wire/frame.h"

/* One TCP segment, with offload. The receiver starts on it while we pack the next. */
enum {
    FAB_BATCH_LIMIT = 62 * 1024
};

struct fab_outbox {
    struct fab_packet *open;
    struct fab_queue held;    /* operations that complete when the open packet is sealed */
    atomic_uint burst;        /* the transport's, at the latest packet */
    atomic_uint burst_length; /* messages held in it */
    atomic_bool expects_burst;
    bool closed; /* by a goodbye from either end */
    bool said_goodbye;
    bool stalled; /* on the window */

    struct fab_queue backlog;  /* operations that are not yet wholly in packets */
    struct fab_queue urgent;   /* the transport's own, which the backlog must not block */
    struct fab_queue awaiting; /* gets and atomics, in the order of their replies */
    unsigned awaiting_count;
    unsigned urgent_count;

    struct fab_queue sealed;
    struct fab_node *unposted; /* the first of those that the current link has not taken */
    uint32_t next_sequence;
    uint32_t posted_sequence; /* packets before it have left at least once */
    uint32_t acknowledged;
    size_t charged;
    size_t unasked; /* charged since the last request for an acknowledgement */
};

/*
 * Seals the open packet, or else moves it into a larger one, to make room for a frame. `batching`
 * says that more will follow. False if the window or the pool has none.
 */
bool fab_outbox_make_room(struct fab_peer *peer, size_t body_length, bool batching);

/* Seals the open packet, and posts it if all before it have left. */
void fab_outbox_seal(struct fab_peer *peer);

/* Posts what waits. False if some has to wait on. */
bool fab_outbox_post(struct fab_peer *peer);

/* False for a number that the peer cannot have sent. */
bool fab_outbox_acknowledge(struct fab_peer *peer, uint32_t ack);

/* The provider has let go of the packet, which it had on `link`. */
void fab_packet_returned(struct fab_packet *packet, struct fab_link *link);

/* The link is gone, so all that is unacknowledged has to leave again. */
void fab_outbox_rewind(struct fab_peer *peer);

/* For a new session. Sends that have started end with `status`. */
void fab_outbox_reset(struct fab_peer *peer, int status);
void fab_outbox_drop_backlog(struct fab_peer *peer, int status);

/* These need no credit. One that the provider does not take is tried again. */
void fab_send_ack(struct fab_peer *peer);
bool fab_send_keepalive(struct fab_link *link);

static inline bool fab_outbox_goodbye_arrived(const struct fab_outbox *outbox)
{
    return outbox->said_goodbye && outbox->open == NULL && fab_queue_empty(&outbox->sealed);
}

/* Whether nothing of the host's could still be lost. */
bool fab_outbox_holds_no_data(const struct fab_outbox *outbox);

#endif
