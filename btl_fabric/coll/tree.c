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

/* Some ranks of one host, in a ring. They form a heap that starts at `top`. */
struct heap {
    const uint32_t *ranks;
    size_t count;
    size_t top;
};

/* `own` is this rank's index in the ring. The rank at the top keeps what `tree` has already. */
static void link_in_heap(struct heap heap, size_t own, struct fab_tree *tree)
{
    size_t index = (own + heap.count - heap.top) % heap.count;

    if (index > 0) {
        *tree = (struct fab_tree){
            .parent = heap.ranks[(heap.top + (index - 1) / FAB_TREE_WIDTH) % heap.count]};
    }
    FAB_ASSERT(tree->child_count <= FAB_TREE_WIDTH);
    for (size_t child = FAB_TREE_WIDTH * index + 1;
         child < fab_min(FAB_TREE_WIDTH * (index + 1) + 1, heap.count); child++) {
        tree->children[tree->child_count++] = heap.ranks[(heap.top + child) % heap.count];
    }
}

void fab_link_within_host(const struct fab_plan *plan, struct fab_tree *tree)
{
    const struct fab_placement *placement = plan->placement;
    uint32_t first = placement->first[plan->host];
    struct heap all = {&placement->rank_at[first], fab_ranks_on(plan, plan->host),
                       placement->position_of[fab_leader(plan, plan->host)] - first};

    link_in_heap(all, plan->position - first, tree);
}

void fab_link_through_deputy(const struct fab_plan *plan, size_t segment, struct fab_tree *tree)
{
    const struct fab_placement *placement = plan->placement;
    uint32_t first = placement->first[plan->host];
    struct heap others = {&placement->rank_at[first + 1], fab_ranks_on(plan, plan->host) - 1,
                          .top = 0};

    FAB_ASSERT(fab_leader(plan, plan->host) == placement->rank_at[first]);
    if (others.count == 0) {
        return;
    }
    others.top =
        fab_scale(others.count, segment % FAB_COLL_TAGS, fab_min(plan->segments, FAB_COLL_TAGS));
    if (plan->position == first) {
        tree->children[tree->child_count++] = others.ranks[others.top];
        return;
    }
    *tree = (struct fab_tree){.parent = placement->rank_at[first]};
    link_in_heap(others, plan->position - first - 1, tree);
}

/*
 * Receives from one child at a time, so that the scratch memory stays small and several children do
 * not send long messages to this rank at once, which could overflow a switch's buffer.
 */
struct fab_place fab_add_fan_in(struct fab_schedule *schedule, const struct fab_tree *tree,
                                struct fab_place own, struct fab_place sum, size_t length)
{
    for (unsigned i = tree->child_count; i-- > 0;) {
        /* The first data to come can go straight to `sum`, which saves a copy of our own. */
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
