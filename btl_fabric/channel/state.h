/* SPDX-License-Identifier: BSD-3-Clause */
/* The channel layer's state. Other layers embed it, and reach it through channel.h. */
#ifndef FAB_CHANNEL_STATE_H
#define FAB_CHANNEL_STATE_H

#include <sys/uio.h>

#include "btl_fabric/channel/send_window.h"
#include "btl_fabric/common/cause.h"
#include "btl_fabric/link/link.h"
#include "btl_fabric/wire/frame.h"

enum {
    FAB_PATTERN_BITS = 8
};

/* How long the bursts of one kind have been; see burst.c for this and the next two. */
struct fab_burst_pattern {
    uint32_t key;
    uint16_t length;
    int16_t penalty;
};

/* The host's current burst, to all peers together. */
struct fab_bursts {
    uint32_t number;
    bool has_begun;
    bool times_send;    /* the clock was read just before the latest message, with none held */
    unsigned held;      /* messages, since `active_at` */
    fab_time active_at; /* when the host was last seen to be sending */
    fab_time excused;   /* of the time since then, for the held messages */
    fab_time send_cost; /* of a small packet */
    uint32_t channel_count;
    struct fab_list watched; /* whose burst there is something to learn from */
    struct fab_burst_pattern patterns[1 << FAB_PATTERN_BITS];
};

/* One channel's part in a burst. */
struct fab_burst {
    uint32_t number;
    uint32_t salt; /* keeps its habits apart from other channels' */
    uint32_t key;
    uint32_t length;
    uint16_t expected; /* by a habit, or 0 */
    int16_t penalty;
    struct fab_list on_watched;
};

/* What all channels share. */
struct fab_channels {
    struct fab_pool *pool;
    struct fab_list busy; /* have something to send, or a fault to act on */
    struct fab_list owed; /* may owe an acknowledgement */
    bool flush_follows;   /* every busy channel will be flushed before the host gets control back */
    bool delivery_follows; /* the host is about to take each packet that comes */
    size_t copied; /* bytes of received packets on the heap; the pool's limit is theirs too */
    struct fab_list refusing;  /* drop their peers' packets, until there is room for copies again */
    uint8_t *spare_reassembly; /* the dispatching thread's, without the lock */
    struct fab_bursts bursts;
};

struct fab_packet {
    struct fab_send_buffer buffer;
    uint32_t limit; /* on its length, while it is open */
    uint32_t sequence;
    uint8_t flags;
    bool is_datagram; /* it has left as one, and not yet on the link itself */
    fab_time sealed_at;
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
    bool stalled;       /* on the window, or on its share of the pool */
    bool out_of_credit; /* messages wait for the peer's host to take earlier ones */

    /* Operations that are not yet wholly in packets. No queue waits for a later one. */
    struct fab_queue urgent;
    struct fab_queue requests; /* for the peer's transport, and so they need no credit */
    struct fab_queue messages;

    struct fab_queue sealed;
    struct fab_node *unposted; /* the first of those that the primary link has not taken */
    uint32_t next_sequence;
    uint32_t posted_sequence; /* packets before it have left at least once */
    uint32_t acknowledged;
    uint32_t charged; /* the memory of the sealed packets */
    uint32_t unasked; /* charged since the last request for an acknowledgement */
    uint32_t spent;   /* the cost in credit of all packets so far */
    uint32_t credit;  /* what the peer has given back of that */
    struct fab_send_window send_window;
};

struct fab_inbox {
    uint32_t expected; /* the sequence number of the next packet */
    uint32_t ack;      /* lags behind that while a packet's frames are being handled */
    uint32_t ack_sent;
    uint32_t announced; /* how many packets the peer says that it has sent */
    uint32_t credit;    /* for the peer; see fab_wire_packet */
    uint32_t credit_sent;
    uint32_t generation;   /* rises with each reset, which copies may outlast */
    uint8_t notices;       /* FAB_PACKET_NOT_READY and FAB_PACKET_RESEND, for our next packets */
    bool asked_for_resend; /* at any time in this session */
    bool peer_not_ready;
    bool ack_now;
    bool ack_may_be_lost;   /* only a datagram has asked for it, which would be sent again */
    bool misses_datagram;   /* for our next header to say */
    struct fab_queue early; /* copies of packets that came out of order, sorted */
    struct fab_list on_refusing;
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
    uint32_t packet_limit; /* lower than the path's while the pool is all but used up */
    uint32_t path_packet_limit;
    bool wants_goodbye; /* we say goodbye once all else has been sent */
    bool said_goodbye;
    bool heard_goodbye;
    bool closed; /* by either goodbye, so the backlog waits for the next session */
    struct fab_list on_busy;
    struct fab_list on_owed;
    struct fab_burst burst;
    struct fab_outbox outbox;
    struct fab_inbox inbox;
    struct fab_reassembly reassembly;
    struct fab_fault fault;
    uint64_t bytes_sent; /* in packets and writes, over all sessions */
    uint64_t bytes_read;
};

#endif
