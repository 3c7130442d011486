/* SPDX-License-Identifier: BSD-3-Clause */
/* The permits that keep MPI_Win_lock_all and exclusive locks apart. permit.c explains them. */
#ifndef FAB_PERMIT_H
#define FAB_PERMIT_H

#include "btl_fabric/win/state.h"

void fab_permit_init(struct fab_win *win);

static inline bool fab_permit_is_held(const struct fab_win *win, enum fab_permit permit)
{
    return win->permits.own.held == permit;
}

/* Whether our permit has been recalled, and neither this rank nor a child still uses it. */
bool fab_permit_is_due_back(const struct fab_win *win);

/* Requires fab_permit_is_due_back. Rank 0, which has no parent, switches to the other permit. */
void fab_permit_give_back(struct fab_win *win);

/* Grants, asks for and recalls permits. `wanted` is the set that this rank's own waiters lack. */
void fab_permit_arrange(struct fab_win *win, unsigned wanted);

/* Records a notice about permits. The caller must then see that fab_permit_arrange is called. */
enum fab_cause fab_permit_on_notice(struct fab_partner *partner, enum fab_notice notice);

#endif
