/* SPDX-License-Identifier: BSD-3-Clause */
/* The RMA layer's state. Other layers embed it, and reach it through rma.h. */
#ifndef FAB_RMA_STATE_H
#define FAB_RMA_STATE_H

#include <rdma/fi_rma.h>

#include "btl_fabric/channel/channel.h"

/* What the accesses to and from all peers share. */
struct fab_regions {
    struct fab_providers *providers;
    struct fab_table table;
    struct fid_mr *trailers[FAB_DOMAINS_MAX]; /* where reads end with one; see fab_trailer */
    struct fab_queue spare_chunks;
    struct fab_list arrivals; /* of all peers */
};

/* How long the chunks are, and how many are in flight; see lanes.c. */
enum fab_fill {
    FAB_FILL_DIRECT,
    FAB_FILL_STRIPED,
    FAB_FILL_SHALLOW,
    FAB_FILL_DEEP,
    FAB_FILL_DUPLEX,
};

enum {
    FAB_CHUNK_PARTS = 4
};

struct fab_part {
    struct fab_op *op;
    size_t offset;
    size_t length;
};

/* One read or write of the provider's. Only a read has several parts, each of another get. */
struct fab_chunk {
    struct fab_post post;
    struct fab_node node;
    struct fab_list on_rma;
    struct fab_rma *rma;
    struct fab_part parts[FAB_CHUNK_PARTS];
    size_t part_count; /* 0 once abandoned */
    size_t length;
    enum fab_fill fill; /* that it was cut for */
    bool reading_back;
    struct fab_wire_link written_on; /* the link of its last write, if `reading_back` */
    bool probed;
    uint64_t trailer;          /* as it has arrived */
    uint64_t expected_trailer; /* 0 for none */
    fab_time posted_at;
    fab_time waited; /* as the oldest, since any chunk last arrived */
    /* Some providers read these after the call has returned. */
    struct iovec local[FAB_CHUNK_PARTS];
    struct fi_rma_iov remote[FAB_CHUNK_PARTS];
    void *descriptors[FAB_CHUNK_PARTS];
};

struct fab_throughput {
    uint64_t bytes;
    fab_time time; /* for which any chunk was on its way */
};

/* What we push to one peer; see push.c. */
struct fab_pushes {
    struct fab_region *next; /* whose invitation is about to be sent */
    uint64_t fragment_bytes; /* of all messages that may have been such a region, sent again */
    uint32_t outstanding;    /* bytes, of regions that are still registered */
    uint32_t retransmitted;  /* by the socket, until the latest push ended */
    uint16_t to_skip;
    uint16_t back_off;
    bool only_lead;
};

/* The accesses to and from one peer. */
struct fab_rma {
    struct fab_channel *channel;
    struct fab_regions *regions;

    /* In frames */
    struct fab_queue unanswered; /* our gets and atomics, in the order of their replies */
    unsigned unanswered_count;
    unsigned queued_replies; /* to the peer's */

    /* Unasked */
    struct fab_pushes pushes;
    struct fab_list arrivals; /* the peer's pushes that have not met their get; see arrival.c */
    unsigned arrival_count;

    /* In chunks */
    struct fab_queue waiting; /* operations with bytes that are in no chunk yet */
    struct fab_queue unposted;
    struct fab_list chunks;      /* all, the oldest first */
    struct fab_throughput moved; /* so far, on all lanes together */
    fab_time moved_at;
    unsigned pauses;
    unsigned awaited_gets; /* regions that wait for the peer's get */
    bool wants_lanes;      /* a transfer is worth striping */
    bool copy_failed;      /* between processes, for the first unposted chunk */
    bool copies_denied;    /* for all */
};

#endif
