/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: which link takes the next chunk of a transfer. */
#ifndef FAB_LANES_H
#define FAB_LANES_H

#include "btl_fabric/rma/rma.h"

/* How much of the `remaining` bytes of a transfer goes into its next chunk. */
size_t fab_chunk_length(const struct fab_rma *rma, size_t remaining);

/*
 * Returns the link for a chunk of `length` bytes, which `remaining` more bytes follow. NULL if the
 * chunk should wait for an earlier one to complete.
 */
struct fab_link *fab_choose_lane(const struct fab_rma *rma, size_t length, size_t remaining);

/* Updates the lane's pace, and the peer's throughput, with a chunk that has just completed. */
void fab_lane_measure(struct fab_lane *lane, const struct fab_chunk *chunk);

#endif
