/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * In an allgather, a reduce-scatter and an alltoall, one buffer has a block for each rank. The
 * algorithms see those blocks end to end in the order of their positions, so that all of a host's
 * form one range, wherever they lie in the buffer. All ranges here are in that order.
 */
#ifndef FAB_COLL_BLOCKS_H
#define FAB_COLL_BLOCKS_H

#include "btl_fabric/coll/plan.h"

struct fab_block fab_block_at(const struct fab_plan *plan, uint32_t position);

struct fab_range fab_blocks_of_host(const struct fab_plan *plan, uint32_t host);

/* Where the range is in `buffer` if it lies there in one piece, and otherwise `scratch`. */
struct fab_place fab_place_for_range(const struct fab_plan *plan, enum fab_buffer_name buffer,
                                     struct fab_range range, enum fab_buffer_name scratch);

/* These copy between the range's pieces in `buffer`, and a place that has it in one piece. */
void fab_add_pack(const struct fab_plan *plan, struct fab_schedule *schedule,
                  enum fab_buffer_name buffer, struct fab_range range, struct fab_place to);
void fab_add_unpack(const struct fab_plan *plan, struct fab_schedule *schedule,
                    struct fab_place from, enum fab_buffer_name buffer, struct fab_range range);

static inline struct fab_range fab_range_of_block(struct fab_block block)
{
    return (struct fab_range){block.start, block.length};
}

#endif
