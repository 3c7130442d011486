/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Allgather. Each host's leader (see tree.h) collects its host's blocks, the leaders exchange them,
 * and each leader distributes all that it receives within its host. Every block therefore enters a
 * host once.
 *
 * With short blocks, each round doubles the number of hosts whose blocks a leader has, as in
 * Bruck's algorithm. A host then sends its own blocks in every round, which is slow if they are
 * much longer than the others. Long blocks therefore go round a ring of the hosts, in which a host
 * sends each block at most once.
 */
#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/blocks.h"
#include "btl_fabric/coll/tree.h"

/* Brings a range of this host's blocks to `place` on the leader. It uses FAB_SCRATCH_C. */
static void collect(const struct fab_plan *plan, uint32_t leader, struct fab_range range,
                    struct fab_place place, struct fab_schedule *schedule)
{
    const struct fab_placement *placement = plan->placement;
    struct fab_block block = fab_block_at(plan, plan->position);
    struct fab_range own = fab_overlap(fab_range_of_block(block), range);

    if (own.length > 0) {
        struct fab_place data = {FAB_OUTPUT, block.offset + (int64_t) (own.start - block.start)};
        struct fab_place to = plan->call->rank == leader
                                  ? fab_place_after(place, own.start - range.start)
                                  : fab_place_for_message(schedule, data, FAB_SCRATCH_C);

        fab_add_copy(schedule, data, to, own.length);
        if (plan->call->rank != leader) {
            fab_add_send(schedule, leader, to, own.length);
        }
    }
    for (uint32_t position = placement->first[plan->host];
         plan->call->rank == leader && position < placement->first[plan->host + 1]; position++) {
        struct fab_range part =
            fab_overlap(fab_range_of_block(fab_block_at(plan, position)), range);

        if (part.length > 0 && position != plan->position) {
            fab_add_receive(schedule, placement->rank_at[position],
                            fab_place_after(place, part.start - range.start), part.length);
        }
    }
    fab_add_wait(schedule);
}

/* The length of the blocks of `count` hosts from `host` on, round the ring. */
static size_t length_of_hosts(const struct fab_plan *plan, uint32_t host, uint32_t count)
{
    size_t start = fab_blocks_of_host(plan, host).start;
    size_t end = fab_blocks_of_host(plan, fab_host_after(plan, host, count)).start;

    return host + count >= plan->placement->hosts ? plan->call->length - start + end : end - start;
}

/*
 * In the scratch buffer, this host's blocks come first, and the other hosts' follow in ring order.
 */
void fab_allgather_by_doubling(const struct fab_plan *plan, size_t segment,
                               struct fab_schedule *schedule)
{
    uint32_t hosts = plan->placement->hosts;
    size_t length = plan->call->length;
    struct fab_range own = fab_blocks_of_host(plan, plan->host);
    struct fab_place all = fab_scratch(FAB_SCRATCH_A);
    struct fab_tree tree = {.parent = FAB_NO_RANK};

    (void) segment;
    fab_link_within_host(plan, &tree);
    collect(plan, fab_leader(plan, plan->host), own, all, schedule);
    for (uint32_t known = 1; tree.parent == FAB_NO_RANK && known < hosts; known *= 2) {
        uint32_t count = (uint32_t) fab_min(known, hosts - known);
        uint32_t source = fab_host_after(plan, plan->host, known);
        uint32_t target = fab_host_after(plan, plan->host, -(int64_t) known);

        fab_add_receive(schedule, fab_leader(plan, source),
                        fab_place_after(all, length_of_hosts(plan, plan->host, known)),
                        length_of_hosts(plan, source, count));
        fab_add_send(schedule, fab_leader(plan, target), all,
                     length_of_hosts(plan, plan->host, count));
        fab_add_wait(schedule);
    }
    fab_add_fan_out(schedule, &tree, all, length);
    fab_add_unpack(plan, schedule, all, FAB_OUTPUT,
                   (struct fab_range){own.start, length - own.start});
    fab_add_unpack(plan, schedule, fab_place_after(all, length - own.start), FAB_OUTPUT,
                   (struct fab_range){0, own.start});
}

/*
 * Two scratch buffers alternate, because a round's receive starts while the previous round's sends
 * are still under way.
 */
void fab_allgather_by_ring(const struct fab_plan *plan, size_t segment,
                           struct fab_schedule *schedule)
{
    uint32_t hosts = plan->placement->hosts;
    uint32_t previous = fab_leader(plan, fab_host_after(plan, plan->host, -1));
    uint32_t next = fab_leader(plan, fab_host_after(plan, plan->host, 1));
    enum fab_buffer_name scratch = FAB_SCRATCH_A;

    for (uint32_t round = 0; round < hosts; round++) {
        uint32_t origin = fab_host_after(plan, plan->host, -(int64_t) round);
        struct fab_range range = fab_slice(plan, fab_blocks_of_host(plan, origin), segment);
        struct fab_tree tree = {.parent = round > 0 ? previous : FAB_NO_RANK,
                                .child_count = round < hosts - 1,
                                .children = {next}};
        struct fab_place place;

        if (range.length == 0) {
            continue;
        }
        place = fab_place_for_range(plan, FAB_OUTPUT, range, scratch);
        if (round == 0) {
            collect(plan, fab_leader(plan, plan->host), range, place, schedule);
        }
        fab_link_within_host(plan, &tree);
        fab_add_fan_out(schedule, &tree, place, range.length);
        fab_add_unpack(plan, schedule, place, FAB_OUTPUT, range);
        scratch = scratch == FAB_SCRATCH_A ? FAB_SCRATCH_B : FAB_SCRATCH_A;
    }
}
