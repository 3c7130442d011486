/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the pieces of the program's buffer that make up a range of blocks. */
#include "btl_fabric/coll/blocks.h"

#include "btl_fabric/util/assert.h"

/* A part of a range that is contiguous in the buffer. */
struct piece {
    int64_t offset;
    size_t length;
};

struct fab_block fab_block_at(const struct fab_plan *plan, uint32_t position)
{
    size_t length;

    if (plan->call->blocks != NULL) {
        return plan->call->blocks[position];
    }
    length = plan->call->length / plan->placement->ranks;
    return (struct fab_block){.offset = (int64_t) (plan->placement->rank_at[position] * length),
                              .length = length,
                              .start = position * length};
}

struct fab_range fab_blocks_of_host(const struct fab_plan *plan, uint32_t host)
{
    size_t start = fab_block_at(plan, plan->placement->first[host]).start;
    struct fab_block last = fab_block_at(plan, plan->placement->first[host + 1] - 1);

    return (struct fab_range){start, last.start + last.length - start};
}

/*
 * Returns the position of the last block that starts at or before `start`. Taking the last one
 * skips any empty blocks at `start`.
 */
static uint32_t position_holding(const struct fab_plan *plan, size_t start)
{
    uint32_t low = 0;

    for (uint32_t high = plan->placement->ranks; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;

        *(fab_block_at(plan, middle).start <= start ? &low : &high) = middle;
    }
    return low;
}

/*
 * Removes the first piece from `range`, which must not be empty, and returns that piece. `position`
 * is kept at the block in which the rest of the range starts.
 */
static struct piece take_piece(const struct fab_plan *plan, struct fab_range *range,
                               uint32_t *position)
{
    struct piece piece = {0};

    for (; range->length > 0; ++*position) {
        struct fab_block block = fab_block_at(plan, *position);
        size_t length = fab_overlap(fab_range_of_block(block), *range).length;
        int64_t offset = block.offset + (int64_t) (range->start - block.start);

        FAB_ASSERT(*position < plan->placement->ranks);
        if (piece.length == 0) {
            piece.offset = offset;
        } else if (length > 0 && offset != piece.offset + (int64_t) piece.length) {
            break;
        }
        piece.length += length;
        *range = (struct fab_range){range->start + length, range->length - length};
    }
    return piece;
}

struct fab_place fab_place_for_range(const struct fab_plan *plan, enum fab_buffer_name buffer,
                                     struct fab_range range, enum fab_buffer_name scratch)
{
    uint32_t position = position_holding(plan, range.start);
    struct fab_place place = {buffer, take_piece(plan, &range, &position).offset};

    return range.length > 0 || fab_has_gaps(plan->call, place) ? fab_scratch(scratch) : place;
}

static void add_copies(const struct fab_plan *plan, struct fab_schedule *schedule,
                       enum fab_buffer_name buffer, struct fab_range range, struct fab_place packed,
                       bool packs)
{
    for (uint32_t position = position_holding(plan, range.start); range.length > 0;) {
        struct piece piece = take_piece(plan, &range, &position);
        struct fab_place place = {buffer, piece.offset};

        fab_add_copy(schedule, packs ? place : packed, packs ? packed : place, piece.length);
        packed = fab_place_after(packed, piece.length);
    }
}

void fab_add_pack(const struct fab_plan *plan, struct fab_schedule *schedule,
                  enum fab_buffer_name buffer, struct fab_range range, struct fab_place to)
{
    add_copies(plan, schedule, buffer, range, to, true);
}

void fab_add_unpack(const struct fab_plan *plan, struct fab_schedule *schedule,
                    struct fab_place from, enum fab_buffer_name buffer, struct fab_range range)
{
    add_copies(plan, schedule, buffer, range, from, false);
}
