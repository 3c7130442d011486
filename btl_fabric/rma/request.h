/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: the origin's side of an access that travels in frames. */
#ifndef FAB_REQUEST_H
#define FAB_REQUEST_H

#include "btl_fabric/rma/region.h"

/*
 * The most gets and atomics that may await a reply from one peer. Further ones wait at the origin,
 * which bounds the target's queue of replies.
 */
enum {
    FAB_UNANSWERED_MAX = 256
};

/* The `pack` function of a put, get or atomic. op->owner must be the struct fab_rma. */
enum fab_pack_result fab_request_pack(struct fab_op *op, bool batching);

/*
 * Checks our memory for a part of a put or get, and fails the channel if it is unusable. Otherwise
 * asks the peer to check its own.
 */
void fab_request_memory_check(struct fab_rma *rma, const struct fab_op *op, size_t offset,
                              size_t length);

#endif
