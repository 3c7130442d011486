/* SPDX-License-Identifier: BSD-3-Clause */
/* The channel layer's state. Other layers embed it, and reach it through channel.h. */
#ifndef FAB_CHANNEL_STATE_H
#define FAB_CHANNEL_STATE_H

#include <sys/uio.h>

#include "btl_fabric/common/cause.h"
#include "btl_fabric/link/link.h"
#include "btl_fabric/wire/frame.h"

/* What all channels share. */
struct fab_channels {
    struct fab_pool *pool;
    struct fab_list busy; /* have something to send, or a fault to act on */
    struct fab_list owed; /* may owe an acknowledgement */
    atomic_uint burst;    /* numbers the current burst; see send.c */
    bool flush_follows;   /* every busy channel will be flushed before the host gets control back */
    uint8_t *spare_reassembly; /* the dispatching thread's, without the lock */
};

struct fab_packet {
    struct fab_send_buffer buffer;
    uint32_t limit; /* on its length, while it is open */
    uint32_t sequence;
    uint8_t flags;
    bool retained;                /* it may have to be sent again */
    struct fab_queue done_on_ack; /* operations that must arrive before they complete */
    struct iovec parts[3];        /* zero-copy: the buffer, the caller's payload, the trailer */
    uint64_t trailer;
};

/*
 * Outgoing packets. One is open and takes frames. Sealing gives it a sequence number, and from then
 * on it is kept, and counts against the window, until the peer acknowledges it.
 */
struct fab_outbox {
    struct fab_packet *open;
    struct fab_queue held;    /* operations that complete when the open packet is sealed */
    atomic_uint burst;        /* the one in which the latest packet was sealed */
    atomic_uint burst_length; /* messages held in it */
    atomic_bool expects_burst;
    bool stalled; /* on the window */

    struct fab_queue backlog; /* operations that are not yet wholly in packets */
    struct fab_queue urgent;  /* likewise, but they overtake the backlog */

    struct fab_queue sealed;
    struct fab_node *unposted; /* the first of those that the primary link has not taken */
    uint32_t next_sequence;
    uint32_t posted_sequence; /* packets before it have left at least once */
    uint32_t acknowledged;
    size_t charged;
    size_t unasked; /* charged since the last request for an acknowledgement */
};

struct fab_inbox {
    uint32_t expected; /* the sequence number of the next packet */
    uint32_t ack;      /* lags behind while copies wait for the host */
    uint32_t ack_sent;
    uint32_t announced; /* how many packets the peer says that it has sent */
    unsigned withheld;  /* copies that wait for the host */
    uint8_t readiness;  /* FAB_PACKET_NOT_READY or 0, for our packets to the peer */
    bool peer_not_ready;
    bool ack_now;
    struct fab_queue early; /* copies of packets that came out of order, sorted */
};

/* A message that arrives in fragments. It belongs to the dispatching thread, not to the lock. */
struct fab_reassembly {
    uint8_t *bytes;
    uint32_t total;
    uint32_t length;
    bool failed; /* a message is missing, so none may follow it */
};

struct fab_fault {
    enum fab_cause cause;
    int error;                   /* the provider's, or 0 */
    const struct fab_rail *rail; /* that was in use, or NULL */
};

struct fab_channel {
    struct fab_bundle bundle;
    struct fab_channels *all;
    struct fab_context *context;
    enum fab_path path;
    uint32_t packet_limit;
    bool closing; /* we say goodbye once all else has been sent */
    bool said_goodbye;
    bool heard_goodbye;
    bool closed; /* by either goodbye, so the backlog waits for the next session */
    struct fab_list on_busy;
    struct fab_list on_owed;
    struct fab_outbox outbox;
    struct fab_inbox inbox;
    struct fab_reassembly reassembly;
    struct fab_fault fault;
};

#endif
