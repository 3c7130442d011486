/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of allocated windows, which the ranks of a host map from each other. */
#ifndef FAB_WIN_MEMORY_H
#define FAB_WIN_MEMORY_H

#include <errno.h>

#include "btl_fabric/win/state.h"

/* Says in the card how to map it, if it is `shared` and the system allows. NULL for want of it. */
void *fab_win_allocate(struct fab_win *win, const struct fab_win_plan *plan, bool shared,
                       struct fab_win_rank_info *rank_info);

/* Sets the partner's `mapping`, if it has memory for us to map, and the budget allows. */
void fab_partner_map(struct fab_partner *partner);

/* Lets go of our own allocation, and of the neighbours'. */
void fab_win_unmap_all(struct fab_win *win);

/*
 * Shared memory is preceded by a page with its guard. Neighbours hold that while they accumulate
 * there, and the owner while it applies a frame. The guard may be NULL.
 */
static inline void fab_guard_lock(pthread_mutex_t *guard)
{
    if (guard != NULL && pthread_mutex_lock(guard) == EOWNERDEAD) {
        (void) pthread_mutex_consistent(guard);
    }
}

static inline void fab_guard_unlock(pthread_mutex_t *guard)
{
    if (guard != NULL) {
        (void) pthread_mutex_unlock(guard);
    }
}

#endif
