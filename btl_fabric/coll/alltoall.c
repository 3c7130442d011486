/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An alltoall of short blocks, whose cost depends on the number of packets. Each leader gathers all
 * that its host has to send, exchanges one message with each other leader, and distributes what it
 * has received. A row is one rank's blocks, to or from every rank, in the order of their positions.
 */
#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/blocks.h"
#include "btl_fabric/coll/tree.h"

static void exchange_with_leader(const struct fab_plan *plan, uint32_t leader,
                                 struct fab_schedule *schedule)
{
    struct fab_range row = {0, plan->call->length};
    struct fab_place sent = fab_place_for_range(plan, plan->input, row, FAB_SCRATCH_A);
    struct fab_place received = fab_place_for_range(plan, FAB_OUTPUT, row, FAB_SCRATCH_A);

    fab_add_pack(plan, schedule, plan->input, row, sent);
    fab_add_send(schedule, leader, sent, row.length);
    fab_add_wait(schedule);
    fab_add_receive(schedule, leader, received, row.length);
    fab_add_wait(schedule);
    fab_add_unpack(plan, schedule, received, FAB_OUTPUT, row);
}

/* Leaves the host's blocks in FAB_SCRATCH_B, sorted by target rank and then by source rank. */
static void gather_rows(const struct fab_plan *plan, struct fab_schedule *schedule)
{
    const uint32_t *neighbours = &plan->placement->rank_at[plan->position];
    size_t count = fab_ranks_on(plan, plan->host);
    size_t row = plan->call->length;
    size_t block = row / plan->placement->ranks;
    struct fab_place rows = fab_scratch(FAB_SCRATCH_A);

    for (size_t i = 1; i < count; i++) {
        fab_add_receive(schedule, neighbours[i], fab_place_after(rows, i * row), row);
    }
    fab_add_pack(plan, schedule, plan->input, (struct fab_range){0, row}, rows);
    fab_add_wait(schedule);
    for (size_t i = 0; i < count; i++) {
        fab_add_repeated_copy(schedule, fab_place_after(rows, i * row),
                              fab_place_after(fab_scratch(FAB_SCRATCH_B), i * block), block,
                              (struct fab_repeats){plan->placement->ranks, block, count * block});
    }
}

/* Where the message to or from a host lies in a scratch buffer, and its length. */
static struct fab_range message_with(const struct fab_plan *plan, uint32_t host)
{
    struct fab_range blocks = fab_blocks_of_host(plan, host);
    size_t count = fab_ranks_on(plan, plan->host);

    return (struct fab_range){count * blocks.start, count * blocks.length};
}

/*
 * Sends from FAB_SCRATCH_B and receives into FAB_SCRATCH_A. Each leader starts with a different
 * target host.
 */
static void exchange_among_leaders(const struct fab_plan *plan, struct fab_schedule *schedule)
{
    for (int64_t distance = 1; distance < plan->placement->hosts; distance++) {
        uint32_t source = fab_host_after(plan, plan->host, -distance);
        uint32_t target = fab_host_after(plan, plan->host, distance);
        struct fab_range in = message_with(plan, source);
        struct fab_range out = message_with(plan, target);

        fab_add_receive(schedule, fab_leader(plan, source),
                        fab_place_after(fab_scratch(FAB_SCRATCH_A), in.start), in.length);
        fab_add_send(schedule, fab_leader(plan, target),
                     fab_place_after(fab_scratch(FAB_SCRATCH_B), out.start), out.length);
    }
    fab_add_wait(schedule);
}

static void hand_out_rows(const struct fab_plan *plan, struct fab_schedule *schedule)
{
    const uint32_t *neighbours = &plan->placement->rank_at[plan->position];
    size_t count = fab_ranks_on(plan, plan->host);
    size_t row = plan->call->length;
    struct fab_place rows = fab_scratch(FAB_SCRATCH_C);

    for (uint32_t host = 0; host < plan->placement->hosts; host++) {
        struct fab_place message = {host == plan->host ? FAB_SCRATCH_B : FAB_SCRATCH_A,
                                    (int64_t) message_with(plan, host).start};
        struct fab_range blocks = fab_blocks_of_host(plan, host);

        fab_add_repeated_copy(schedule, message, fab_place_after(rows, blocks.start), blocks.length,
                              (struct fab_repeats){count, blocks.length, row});
    }
    for (size_t i = 1; i < count; i++) {
        fab_add_send(schedule, neighbours[i], fab_place_after(rows, i * row), row);
    }
    fab_add_unpack(plan, schedule, rows, FAB_OUTPUT, (struct fab_range){0, row});
}

void fab_alltoall_by_leaders(const struct fab_plan *plan, size_t segment,
                             struct fab_schedule *schedule)
{
    uint32_t leader = fab_leader(plan, plan->host);

    (void) segment;
    if (plan->call->rank != leader) {
        exchange_with_leader(plan, leader, schedule);
        return;
    }
    gather_rows(plan, schedule);
    exchange_among_leaders(plan, schedule);
    hand_out_rows(plan, schedule);
}
