/* SPDX-License-Identifier: BSD-3-Clause */
/* The RMA layer's state. Other layers embed these structs, and use them through rma.h. */
#ifndef FAB_RMA_STATE_H
#define FAB_RMA_STATE_H

#include "btl_fabric/channel/channel.h"

enum {
    FAB_STRIPED_TRANSFER_MIN = 512 * 1024
};

/* The registered regions, for all peers. */
struct fab_regions {
    struct fab_providers *providers;
    struct fab_table table;
};

/*
 * A link, and how fast it has lately moved our chunks: `bytes` in `time`. Every struct fab_link is
 * allocated as the first member of a lane.
 */
struct fab_lane {
    struct fab_link link;
    bool is_surplus; /* an extra connection that is to close once its chunks have completed */
    size_t in_flight;
    uint64_t bytes;
    fab_time time;
    fab_time measured_at;
    fab_time round_trip; /* the shortest time that any chunk has taken */
};

/* A part of a long put or get, which the provider moves in one transfer. */
struct fab_chunk {
    struct fab_transfer transfer;
    struct fab_node node;
    struct fab_list on_rma;
    struct fab_rma *rma;
    struct fab_op *op; /* NULL once abandoned */
    size_t offset;
    size_t length;
    bool is_pushed; /* it was first to come on a stream */
    bool reading_back;
    /*
     * The link of the chunk's last write. Valid while `reading_back`, which means that the write
     * has completed here, and a read of its last byte has yet to prove that it reached the peer.
     */
    struct fab_wire_link written_on;
    bool memory_is_checked;
    fab_time posted_at;
    fab_time waited; /* time spent as the oldest chunk, since any chunk last completed */
};

struct fab_throughput {
    uint64_t bytes;
    fab_time time; /* the time during which at least one chunk was in flight */
};

/* What we push to one peer; see push.c. */
struct fab_pushes {
    struct fab_region *next;  /* the region of the next message that expects a get, or NULL */
    size_t outstanding_bytes; /* of the pushes whose regions are still registered */
    unsigned missed;          /* messages that could have been pushed, had there been a stream */
    fab_time latest_at;
    struct fab_pause pause;
};

/* What one peer pushes to us; see arrival.c. */
struct fab_arrivals {
    struct fab_queue queue; /* pushes with no receive posted yet, in the order of the stream */
    unsigned count;
    unsigned wanted; /* how many of the queued pushes have their get */
};

/* The accesses to and from one peer. */
struct fab_rma {
    struct fab_channel *channel;
    struct fab_regions *regions;

    /* Accesses in frames */
    struct fab_queue unanswered; /* our gets and atomics, in the order of their replies */
    unsigned unanswered_count;
    unsigned queued_replies; /* our replies to the peer's gets and atomics that wait for room */

    /* Pushes on streams */
    struct fab_pushes pushes;
    struct fab_arrivals arrivals;

    /* Accesses in chunks */
    struct fab_queue waiting; /* operations with bytes that are in no chunk yet */
    struct fab_queue unposted;
    struct fab_list chunks;      /* all chunks, the oldest first */
    struct fab_throughput moved; /* so far, on all lanes together */
    fab_time moved_at;
    unsigned pauses;
    bool wants_lanes; /* a transfer is worth striping */
    /* The shm provider could not copy the first chunk in `unposted` between the two processes. */
    bool copy_failed;
    /* The kernel forbids shm to copy between the two processes, so all accesses go in frames. */
    bool copies_denied;
};

#endif
