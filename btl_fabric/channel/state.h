/* SPDX-License-Identifier: BSD-3-Clause */
/* The channel layer's state. Other layers embed these structs, and use them through channel.h. */
#ifndef FAB_CHANNEL_STATE_H
#define FAB_CHANNEL_STATE_H

#include <sys/uio.h>

#include "btl_fabric/common/cause.h"
#include "btl_fabric/link/link.h"
#include "btl_fabric/wire/frame.h"

enum {
    FAB_PATTERN_BITS = 8
};

/*
 * The usual length, in messages, of the bursts that have the same `key`. burst.c explains this
 * struct and the next two.
 */
struct fab_burst_pattern {
    uint32_t key;
    uint16_t length;
    int16_t penalty;
};

/* The application's current burst, across all peers. */
struct fab_bursts {
    uint32_t number;
    bool has_begun;
    /* The next send can be timed: the clock was read just before it, and no message was held. */
    bool times_send;
    unsigned held;      /* messages held since `active_at` */
    fab_time active_at; /* when the application was last seen sending */
    /*
     * The time that submitting the `held` messages is allowed to have taken. Only the time since
     * `active_at` that exceeds it counts as a pause of the application.
     */
    fab_time excused;
    fab_time send_cost; /* the time that sending a small packet takes */
    uint32_t channel_count;
    struct fab_list watched; /* channels whose burst will be learnt from when it ends */
    struct fab_burst_pattern patterns[1 << FAB_PATTERN_BITS];
};

/* One channel's part in a burst. */
struct fab_burst {
    uint32_t number;
    uint32_t salt; /* keeps this channel's burst patterns apart from other channels' */
    uint32_t key;
    uint32_t length;
    uint16_t expected; /* the length that a burst pattern predicts, or 0 */
    int16_t penalty;
    struct fab_list on_watched;
};

/* What all channels share. */
struct fab_channels {
    struct fab_pool *pool;
    struct fab_list busy; /* channels with something to send, or a fault to act on */
    struct fab_list owed; /* channels that may owe an acknowledgement */
    /* Callbacks are running, and every busy channel will be flushed when they return. */
    bool flush_follows;
    bool delivery_follows; /* each packet that arrives is about to be delivered */
    size_t copied;         /* bytes of received packets copied to the heap, at most pool->limit */
    /* Channels that drop their peers' packets until there is room for copies again. */
    struct fab_list refusing;
    struct fab_bursts bursts;
};

struct fab_packet {
    struct fab_send_buffer buffer;
    uint32_t limit; /* the most bytes that the packet may hold while it is open */
    uint32_t sequence;
    uint8_t flags;
    bool is_datagram; /* sent as a datagram, and not yet on the link itself */
    fab_time sealed_at;
    bool retained;                /* unacknowledged, so it may have to be sent again */
    struct fab_queue done_on_ack; /* operations that complete on this packet's acknowledgement */
};

/*
 * Outgoing packets. At most one is open, and frames are added to that one. Sealing gives a packet
 * its sequence number. From then until the peer acknowledges it, the packet is kept, and counts
 * against the send window.
 */
struct fab_outbox {
    struct fab_packet *open;
    bool stalled;       /* the send window, or the channel's share of the pool, is full */
    bool out_of_credit; /* messages wait until the peer has delivered earlier ones */
    bool last_was_datagram;

    /*
     * Operations that are not yet wholly in packets, in order of priority. A queue is never held up
     * by one below it.
     */
    struct fab_queue urgent;
    struct fab_queue requests; /* for the peer's transport, and so they need no credit */
    struct fab_queue messages;

    struct fab_queue sealed;
    struct fab_node *unposted; /* the first sealed packet that the primary link has not taken */
    uint32_t next_sequence;
    uint32_t posted_sequence; /* packets with lower numbers have been sent at least once */
    uint32_t acknowledged;
    uint32_t charged; /* the memory of the sealed packets */
    uint32_t unasked; /* bytes charged since the last request for an acknowledgement */
    uint32_t spent;   /* the cost in credit of all packets so far */
    uint32_t credit;  /* how much of `spent` the peer has given back */
    uint32_t send_window;
};

struct fab_inbox {
    uint32_t expected; /* the sequence number of the next packet */
    uint32_t ack;      /* lags behind `expected` while a packet's frames are being handled */
    uint32_t ack_sent;
    uint32_t announced; /* how many packets the peer says that it has sent */
    uint32_t credit;    /* the total given back to the peer; see fab_wire_packet */
    uint32_t credit_sent;
    uint32_t generation;   /* rises with each reset, to recognise copies from earlier sessions */
    uint8_t notices;       /* FAB_PACKET_NOT_READY and FAB_PACKET_RESEND, for our next packets */
    bool asked_for_resend; /* at any time in this session */
    bool peer_not_ready;
    bool ack_now;
    bool misses_datagram;   /* our next header is to carry FAB_MISSES_DATAGRAM */
    struct fab_queue early; /* copies of packets that came out of order, sorted */
    struct fab_list on_refusing;
};

/* A message that arrives in fragments. Only the delivering thread uses it, without the lock. */
struct fab_reassembly {
    uint8_t *bytes;
    uint32_t total;
    uint32_t length;
    bool failed; /* a message was lost, so no later one may be delivered */
};

struct fab_fault {
    enum fab_cause cause;
    int error;                   /* the provider's error code, or 0 */
    const struct fab_rail *rail; /* the primary link's rail at the time, or NULL */
};

struct fab_channel {
    struct fab_bundle bundle;
    struct fab_channels *all;
    struct fab_context *context;
    enum fab_path path;
    uint32_t packet_limit; /* below `path_packet_limit` while the pool is nearly used up */
    uint32_t path_packet_limit;
    bool wants_goodbye; /* we say goodbye once all else has been sent */
    bool said_goodbye;
    bool heard_goodbye;
    bool closed; /* either end has said goodbye, so the backlog waits for the next session */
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
