/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: the origin's side of an access that travels in frames. */
#ifndef FAB_REQUEST_H
#define FAB_REQUEST_H

#include "btl_fabric/rma/region.h"

/* More gets and atomics than this wait at the origin, so that the target's replies have a bound. */
enum {
    FAB_UNANSWERED_MAX = 256
};

/* The `pack` of a put, get or atomic, whose `owner` is its struct fab_rma. */
enum fab_pack_result fab_request_pack(struct fab_op *op, bool batching);

/* Tests both ends' memory for a part of a put or get, and fails the channel if ours is bad. */
void fab_request_memory_check(struct fab_rma *rma, const struct fab_op *op, size_t offset,
                              size_t length);

#endif
