/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Broadcast and reduce. Both follow a tree of hosts with the root's host at the top: a broadcast
 * downwards, and a reduce upwards.
 *
 * A short message uses a wide tree, and any other of one segment a binary tree. A long one goes
 * along a chain, in which each host sends the message once, and all hosts send at the same time.
 * With more hosts than segments, a chain would take too long to fill, so the segments alternate
 * between two binary trees instead. An inner host of one tree sends that tree's segments twice, but
 * is a leaf of the other tree, so in all it still sends only the length of the message.
 */
#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/tree.h"

/* Returns the leader of the host that is `distance` places after the root's host. */
static uint32_t leader_at(const struct fab_plan *plan, size_t distance)
{
    uint32_t top = fab_host_of_rank(plan->placement, plan->call->root);

    return fab_leader(plan, fab_host_after(plan, top, (int64_t) distance));
}

static size_t own_distance(const struct fab_plan *plan)
{
    uint32_t top = fab_host_of_rank(plan->placement, plan->call->root);

    return fab_host_after(plan, plan->host, -(int64_t) top);
}

/* Each host has `width` children, so a width of 1 makes a chain. */
static struct fab_tree one_tree(const struct fab_plan *plan, size_t width)
{
    size_t index = own_distance(plan);
    struct fab_tree tree = {.parent =
                                index > 0 ? leader_at(plan, (index - 1) / width) : FAB_NO_RANK};

    for (size_t child = width * index + 1;
         child < fab_min(width * (index + 1) + 1, plan->placement->hosts); child++) {
        tree.children[tree.child_count++] = leader_at(plan, child);
    }
    fab_link_within_host(plan, &tree);
    return tree;
}

/*
 * Converts a host's distance from the root's host to its index in the segment's tree, or back. The
 * tree of the odd segments has the hosts, other than the root's, in reverse order.
 */
static size_t mirror(const struct fab_plan *plan, size_t index, size_t segment)
{
    return segment % 2 == 1 && index > 0 ? plan->placement->hosts - index : index;
}

/* The children of index i are 2i and 2i + 1, except that the top, index 0, has only child 1. */
static struct fab_tree one_of_two_trees(const struct fab_plan *plan, size_t segment)
{
    size_t index = mirror(plan, own_distance(plan), segment);
    struct fab_tree tree = {.parent = FAB_NO_RANK};

    if (index > 0) {
        tree.parent = leader_at(plan, mirror(plan, index / 2, segment));
    }
    for (size_t child = fab_max(2 * index, 1);
         child < fab_min(2 * index + 2, plan->placement->hosts); child++) {
        tree.children[tree.child_count++] = leader_at(plan, mirror(plan, child, segment));
    }
    fab_link_within_host(plan, &tree);
    return tree;
}

static struct fab_tree pipeline(const struct fab_plan *plan, size_t segment)
{
    if (plan->segments == 1) {
        return one_tree(plan, 2);
    }
    return plan->segments >= plan->placement->hosts ? one_tree(plan, 1)
                                                    : one_of_two_trees(plan, segment);
}

static void bcast(const struct fab_plan *plan, size_t segment, struct fab_tree tree,
                  struct fab_schedule *schedule)
{
    struct fab_range part = fab_slice(plan, (struct fab_range){0, plan->call->length}, segment);
    struct fab_place data = {FAB_OUTPUT, (int64_t) part.start};
    struct fab_place message = fab_place_for_message(schedule, data, FAB_SCRATCH_A);

    if (tree.parent == FAB_NO_RANK) {
        fab_add_copy(schedule, data, message, part.length);
    }
    fab_add_fan_out(schedule, &tree, message, part.length);
    if (tree.parent != FAB_NO_RANK) {
        fab_add_copy(schedule, message, data, part.length);
    }
}

static void reduce(const struct fab_plan *plan, size_t segment, struct fab_tree tree,
                   struct fab_schedule *schedule)
{
    struct fab_range part = fab_slice(plan, (struct fab_range){0, plan->call->length}, segment);
    struct fab_place own = {plan->input, (int64_t) part.start};
    struct fab_place sum = tree.parent == FAB_NO_RANK
                               ? (struct fab_place){FAB_OUTPUT, (int64_t) part.start}
                               : fab_scratch(FAB_SCRATCH_A);

    sum = fab_add_fan_in(schedule, &tree, own, sum, part.length);
    if (tree.parent != FAB_NO_RANK) {
        fab_add_send(schedule, tree.parent, sum, part.length);
    }
}

void fab_bcast_by_wide_tree(const struct fab_plan *plan, size_t segment,
                            struct fab_schedule *schedule)
{
    bcast(plan, segment, one_tree(plan, FAB_TREE_WIDTH), schedule);
}

void fab_bcast_by_pipeline(const struct fab_plan *plan, size_t segment,
                           struct fab_schedule *schedule)
{
    bcast(plan, segment, pipeline(plan, segment), schedule);
}

void fab_reduce_by_wide_tree(const struct fab_plan *plan, size_t segment,
                             struct fab_schedule *schedule)
{
    reduce(plan, segment, one_tree(plan, FAB_TREE_WIDTH), schedule);
}

void fab_reduce_by_pipeline(const struct fab_plan *plan, size_t segment,
                            struct fab_schedule *schedule)
{
    reduce(plan, segment, pipeline(plan, segment), schedule);
}
