/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * In an allgather, a reduce-scatter and an alltoall, one buffer has a block for each rank. The
 * algorithms treat the blocks as if they lay end to end in the order of the ranks' positions (see
 * struct fab_placement). The blocks of one host then form one range, wherever they lie in the
 * buffer. Every struct fab_range here refers to that order.
 */
#ifndef FAB_COLL_BLOCKS_H
#define FAB_COLL_BLOCKS_H

#include "btl_fabric/coll/plan.h"

struct fab_block fab_block_at(const struct fab_plan *plan, uint32_t position);

struct fab_range fab_blocks_of_host(const struct fab_plan *plan, uint32_t host);

/* Returns the place of `range` in `buffer` if it is contiguous there, and otherwise `scratch`. */
struct fab_place fab_place_for_range(const struct fab_plan *plan, enum fab_buffer_name buffer,
                                     struct fab_range range, enum fab_buffer_name scratch);

/* These add steps that copy between the range's pieces in `buffer` and a contiguous place. */
void fab_add_pack(const struct fab_plan *plan, struct fab_schedule *schedule,
                  enum fab_buffer_name buffer, struct fab_range range, struct fab_place to);
void fab_add_unpack(const struct fab_plan *plan, struct fab_schedule *schedule,
                    struct fab_place from, enum fab_buffer_name buffer, struct fab_range range);

static inline struct fab_range fab_range_of_block(struct fab_block block)
{
    return (struct fab_range){block.start, block.length};
}

#endif
