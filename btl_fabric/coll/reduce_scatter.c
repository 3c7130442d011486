/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A long reduce-scatter. The partial sum of each host's blocks goes round a ring of the leaders,
 * and each leader adds its own host's data. The sum ends on the host that owns the blocks, whose
 * leader distributes them. A host therefore sends each block that it does not own once.
 */
#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/blocks.h"
#include "btl_fabric/coll/tree.h"

/*
 * In a call that is in place, the start of the buffer may still hold input for other segments. The
 * result therefore goes where this rank's block of the input was, and the executor moves it to the
 * start at the end (see fab_plan.misplaced).
 */
static struct fab_place own_result(const struct fab_plan *plan, struct fab_range part)
{
    struct fab_block own = fab_block_at(plan, plan->position);
    struct fab_place start = {FAB_OUTPUT, plan->call->in_place ? own.offset : 0};

    return fab_place_after(start, part.start - own.start);
}

/*
 * Distributes the fully reduced `range`, which the leader has at `sum`, to the ranks that own it.
 */
static void hand_out(const struct fab_plan *plan, uint32_t leader, struct fab_range range,
                     struct fab_place sum, struct fab_schedule *schedule)
{
    const struct fab_placement *placement = plan->placement;
    struct fab_range own =
        fab_overlap(fab_range_of_block(fab_block_at(plan, plan->position)), range);

    for (uint32_t position = placement->first[plan->host];
         plan->call->rank == leader && position < placement->first[plan->host + 1]; position++) {
        struct fab_range part =
            fab_overlap(fab_range_of_block(fab_block_at(plan, position)), range);

        if (part.length > 0 && position != plan->position) {
            fab_add_send(schedule, placement->rank_at[position],
                         fab_place_after(sum, part.start - range.start), part.length);
        }
    }
    if (own.length > 0 && plan->call->rank == leader) {
        fab_add_copy(schedule, fab_place_after(sum, own.start - range.start), own_result(plan, own),
                     own.length);
    } else if (own.length > 0) {
        fab_add_receive(schedule, leader, own_result(plan, own), own.length);
    }
}

/*
 * A leader's send may complete only once the next leader receives. If every leader of the ring
 * waited for its send before it started its next receive, they would deadlock. A wait step covers
 * all started messages, so the previous leader is the last child in `tree`: fab_add_fan_in then
 * starts that receive before its first wait. The previous round's send may still be reading its
 * scratch buffer at that time, so two scratch buffers alternate.
 */
void fab_reduce_scatter_by_ring(const struct fab_plan *plan, size_t segment,
                                struct fab_schedule *schedule)
{
    uint32_t hosts = plan->placement->hosts;
    uint32_t previous = fab_leader(plan, fab_host_after(plan, plan->host, -1));
    uint32_t leader = fab_leader(plan, plan->host);
    uint32_t next = fab_leader(plan, fab_host_after(plan, plan->host, 1));
    enum fab_buffer_name scratch = FAB_SCRATCH_A;

    for (uint32_t round = 1; round <= hosts; round++) {
        uint32_t owner = fab_host_after(plan, plan->host, -(int64_t) round);
        struct fab_range range = fab_slice(plan, fab_blocks_of_host(plan, owner), segment);
        struct fab_tree tree = {.parent = round < hosts ? next : FAB_NO_RANK};
        struct fab_place sum;

        if (range.length == 0) {
            continue;
        }
        sum = fab_place_for_range(plan, plan->input, range, scratch);
        fab_add_pack(plan, schedule, plan->input, range, sum);
        fab_link_within_host(plan, &tree);
        if (plan->call->rank == leader && round > 1) {
            tree.children[tree.child_count++] = previous;
        }
        sum = fab_add_fan_in(schedule, &tree, sum, fab_scratch(scratch), range.length);
        if (tree.parent != FAB_NO_RANK) {
            fab_add_send(schedule, tree.parent, sum, range.length);
        }
        if (plan->call->rank != leader) {
            fab_add_wait(schedule);
        }
        if (round == hosts) {
            hand_out(plan, leader, range, sum, schedule);
        }
        scratch = scratch == FAB_SCRATCH_A ? FAB_SCRATCH_B : FAB_SCRATCH_A;
    }
}
