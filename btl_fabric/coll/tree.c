/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the leaders, and moves data up and down a tree. */
#include "btl_fabric/coll/tree.h"

#include "btl_fabric/util/assert.h"

uint32_t fab_leader(const struct fab_plan *plan, uint32_t host)
{
    const struct fab_placement *placement = plan->placement;
    const struct fab_coll_call *call = plan->call;

    if (fab_is_rooted(call)
        && placement->position_of[call->root] - placement->first[host] < fab_ranks_on(plan, host)) {
        return call->root;
    }
    return placement->rank_at[placement->first[host]];
}

/* The host's ranks form a heap, in which the leader has the index 0. */
void fab_link_within_host(const struct fab_plan *plan, struct fab_tree *tree)
{
    const struct fab_placement *placement = plan->placement;
    uint32_t first = placement->first[plan->host];
    const uint32_t *neighbours = &placement->rank_at[first];
    size_t count = fab_ranks_on(plan, plan->host);
    size_t leader = placement->position_of[fab_leader(plan, plan->host)] - first;
    size_t index = (plan->position - first + count - leader) % count;

    if (index > 0) {
        *tree = (struct fab_tree){.parent =
                                      neighbours[(leader + (index - 1) / FAB_TREE_WIDTH) % count]};
    }
    FAB_ASSERT(tree->child_count <= FAB_TREE_WIDTH);
    for (size_t child = FAB_TREE_WIDTH * index + 1;
         child < fab_min(FAB_TREE_WIDTH * (index + 1) + 1, count); child++) {
        tree->children[tree->child_count++] = neighbours[(leader + child) % count];
    }
}

struct fab_tree fab_nearest_first(const struct fab_tree *tree)
{
    struct fab_tree reversed = *tree;

    for (unsigned i = 0; i < tree->child_count; i++) {
        reversed.children[i] = tree->children[tree->child_count - 1 - i];
    }
    return reversed;
}

/*
 * Receives from one child at a time, so that the scratch memory stays small and several children do
 * not send long messages to this rank at once, which could overflow a switch's buffer.
 */
struct fab_place fab_add_fan_in(struct fab_schedule *schedule, const struct fab_tree *tree,
                                struct fab_place own, struct fab_place sum, size_t length)
{
    for (unsigned i = 0; i < tree->child_count; i++) {
        /* The first child's data can go straight to `sum`, which saves a copy of our own. */
        bool has_sum = fab_is_same_place(own, sum);
        struct fab_place arrival = has_sum ? fab_scratch(FAB_SCRATCH_C) : sum;

        fab_add_receive(schedule, tree->children[i], arrival, length);
        fab_add_wait(schedule);
        fab_add_reduce(schedule, has_sum ? arrival : own, sum, length);
        own = sum;
    }
    return own;
}

void fab_add_fan_out(struct fab_schedule *schedule, const struct fab_tree *tree,
                     struct fab_place place, size_t length)
{
    if (tree->parent != FAB_NO_RANK) {
        fab_add_receive(schedule, tree->parent, place, length);
        fab_add_wait(schedule);
    }
    for (unsigned i = 0; i < tree->child_count; i++) {
        fab_add_send(schedule, tree->children[i], place, length);
    }
}
