/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of allocated windows, which the ranks of a host map from each other. */
#ifndef FAB_WIN_MEMORY_H
#define FAB_WIN_MEMORY_H

#include <errno.h>

#include "btl_fabric/win/state.h"

/*
 * Allocates the window's memory, or returns NULL if there is not enough. If `shared` is set and the
 * system allows, neighbours can map the memory, and `rank_info` tells them where it is.
 */
void *fab_win_allocate(struct fab_win *win, const struct fab_win_plan *plan, bool shared,
                       struct fab_win_rank_info *rank_info);

/* Sets the partner's `mapping`, if it has memory for us to map, and the budget allows. */
void fab_partner_map(struct fab_partner *partner);

/* Frees this rank's allocation, and unmaps the neighbours' parts of the window. */
void fab_win_unmap_all(struct fab_win *win);

/*
 * A window's shared memory is preceded by a page that holds a mutex, the guard. Neighbours hold the
 * guard while they accumulate in that memory, and the owner holds it while applying a frame.
 * `guard` may be NULL.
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
