/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Trees of ranks. One rank of each host is the host's leader, and only leaders send to other hosts.
 * The other ranks of a host form a subtree under their leader.
 *
 * Several leaders could share the work of a long call. But their connections would compete for the
 * host's link, and behind a switch with small buffers, TCP's timeouts then make the call several
 * times as slow.
 */
#ifndef FAB_COLL_TREE_H
#define FAB_COLL_TREE_H

#include "btl_fabric/coll/plan.h"

#define FAB_NO_RANK UINT32_MAX

enum {
    FAB_TREE_WIDTH = 4
};

/* One rank's parent and children in a tree. Children on other hosts usually come first. */
struct fab_tree {
    uint32_t parent; /* FAB_NO_RANK at the top */
    unsigned child_count;
    uint32_t children[2 * FAB_TREE_WIDTH];
};

/* Returns the leader of `host`. The root of a broadcast or a reduce always leads its own host. */
uint32_t fab_leader(const struct fab_plan *plan, uint32_t host);

/*
 * Adds this rank's parent and children within its host to `tree`. A leader keeps the parent and
 * children on other hosts that `tree` has already; any other rank drops them.
 */
void fab_link_within_host(const struct fab_plan *plan, struct fab_tree *tree);

/*
 * The same for a call without a root, except that the leader has only one child in its host, the
 * deputy, which has all others beneath it. The deputy changes from segment to segment. The ranks
 * then share the work of reducing, and the leader has time for the network.
 */
void fab_link_through_deputy(const struct fab_plan *plan, size_t segment, struct fab_tree *tree);

/*
 * Adds steps that combine this rank's data, at `own`, with its children's. They start with the last
 * child, so the neighbours' data is combined while that of other hosts is still on its way. Returns
 * the place of the result: `sum`, or still `own` if there are no children. `own` and `sum` may be
 * the same place. The steps use FAB_SCRATCH_C.
 */
struct fab_place fab_add_fan_in(struct fab_schedule *schedule, const struct fab_tree *tree,
                                struct fab_place own, struct fab_place sum, size_t length);

/* Receives from the parent, if there is one, and then starts the sends to the children. */
void fab_add_fan_out(struct fab_schedule *schedule, const struct fab_tree *tree,
                     struct fab_place place, size_t length);

#endif
