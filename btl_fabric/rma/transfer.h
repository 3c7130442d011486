/* SPDX-License-Identifier: BSD-3-Clause */
/* Large puts and gets, by the provider's RMA, in chunks that are striped over a peer's links. */
#ifndef FAB_TRANSFER_H
#define FAB_TRANSFER_H

#include <rdma/fi_rma.h>

#include "btl_fabric/link/link.h"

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

/* One read or write. Only a read has several parts, each of another get. */
struct fab_chunk {
    struct fab_post post;
    struct fab_node node;
    struct fab_list on_peer;
    struct fab_part parts[FAB_CHUNK_PARTS];
    size_t part_count; /* 0 once abandoned */
    size_t length;
    enum fab_fill fill; /* that it was cut for */
    bool reading_back;
    bool probed;
    uint64_t trailer;          /* as it has arrived */
    uint64_t expected_trailer; /* 0 for none */
    fab_time posted_at;
    fab_time waited; /* as the peer's oldest */
    /* Some providers read these after the call has returned. */
    struct iovec local[FAB_CHUNK_PARTS];
    struct fi_rma_iov remote[FAB_CHUNK_PARTS];
    void *descriptors[FAB_CHUNK_PARTS];
};

struct fab_transfers {
    struct fab_queue waiting; /* operations with bytes that are in no chunk yet */
    struct fab_queue unposted;
    struct fab_list chunks;
    bool copy_failed;   /* between processes, for the first unposted chunk */
    bool copies_denied; /* for all */
    unsigned offered;   /* regions that wait for the peer's get */
    unsigned retiring;  /* lost links that the peer may not have closed; a write could land late */
};

static inline bool fab_transfers_pending(const struct fab_transfers *transfers)
{
    return !fab_queue_empty(&transfers->waiting) || !fab_queue_empty(&transfers->unposted);
}

void fab_transfer(struct fab_peer *peer, struct fab_op *op);

/* Posts what the links have room for. The peer must have a link. */
void fab_transfers_pump(struct fab_peer *peer);

/* The provider has let go of the chunk, which it had on `link`. */
void fab_chunk_returned(struct fab_chunk *chunk, struct fab_link *link, bool succeeded);

/* Has each end test its memory, once: a provider does not say that it has met a bad address. */
void fab_probe_chunk(struct fab_peer *peer, struct fab_chunk *chunk);

static inline struct fab_chunk *fab_oldest_chunk(const struct fab_transfers *transfers)
{
    return fab_list_empty(&transfers->chunks)
               ? NULL
               : FAB_CONTAINER(transfers->chunks.next, struct fab_chunk, on_peer);
}

void fab_transfers_abandon(struct fab_peer *peer, int status);

#endif
