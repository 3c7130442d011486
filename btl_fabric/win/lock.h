/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a partner's steps, parking them while it waits for our lock, and handles its loss. */
#ifndef FAB_LOCK_H
#define FAB_LOCK_H

#include "btl_fabric/win/state.h"

/* Handles a WIN_ACCESS or WIN_SIGNAL frame. */
enum fab_cause fab_lock_on_step(struct fab_partner *partner, const struct fab_frame *frame);

/* Grants the locks that can be granted, and asks for the permits that the other waiters need. */
void fab_lock_admit(struct fab_win *win);

/*
 * Marks the partner as lost and fails all its steps. If the partner holds our lock, the lock is
 * lost too. The caller must then call fab_lock_admit.
 */
void fab_partner_abandon(struct fab_partner *partner);

/* Reports the cause, and then calls fab_partner_abandon. */
void fab_partner_fail(struct fab_partner *partner, enum fab_cause cause);

#endif
