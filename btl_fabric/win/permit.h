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

/* Whether the permit has been recalled, and nobody uses it here or below. */
bool fab_permit_is_due_back(const struct fab_win *win);

/* Only then. At rank 0 this turns it into the other kind. */
void fab_permit_give_back(struct fab_win *win);

/* Grants, asks for and recalls permits. `wanted` is the set that this rank's own waiters lack. */
void fab_permit_arrange(struct fab_win *win, unsigned wanted);

/* Records a notice about permits. fab_permit_arrange has to follow. */
enum fab_cause fab_permit_on_notice(struct fab_partner *partner, enum fab_notice notice);

#endif
