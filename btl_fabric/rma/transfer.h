/* SPDX-License-Identifier: BSD-3-Clause */
/* Large puts and gets, by the provider's RMA, in pieces that are striped over a peer's links. */
#ifndef FAB_TRANSFER_H
#define FAB_TRANSFER_H

#include <rdma/fi_rma.h>

#include "btl_fabric/link/link.h"

struct fab_piece {
    struct fab_post post;
    struct fab_node node;
    struct fab_list on_peer;
    struct fab_op *op; /* NULL once abandoned */
    size_t offset;
    size_t length;
    bool reading_back;
    unsigned failures;
    fab_time posted_at;
    fab_time first_failed_at;
    struct iovec local; /* some providers read these after the call has returned */
    struct fi_rma_iov remote;
    void *descriptor;
};

struct fab_transfers {
    struct fab_queue waiting; /* operations with bytes that are in no piece yet */
    struct fab_queue unposted;
    struct fab_list pieces;
    unsigned retiring; /* lost links that the peer may not have closed; a write could land late */
};

static inline bool fab_transfers_pending(const struct fab_transfers *transfers)
{
    return !fab_queue_empty(&transfers->waiting) || !fab_queue_empty(&transfers->unposted);
}

void fab_transfer(struct fab_peer *peer, struct fab_op *op);

/* Posts what the links have room for. The peer must have a link. */
void fab_transfers_pump(struct fab_peer *peer);

/* The provider has let go of the piece, which it had on `link`. */
void fab_piece_returned(struct fab_piece *piece, struct fab_link *link, bool succeeded);

/* Fails the peer if a piece has broken link after link for longer than the timeout. */
void fab_transfers_watch(struct fab_peer *peer, fab_time now);

void fab_transfers_abandon(struct fab_peer *peer, int status);

#endif
