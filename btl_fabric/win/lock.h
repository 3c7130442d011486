/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the window layer: a partner's steps, which wait while its lock does. */
#ifndef FAB_LOCK_H
#define FAB_LOCK_H

#include "btl_fabric/win/win.h"

/* Takes a WIN_ACCESS or a WIN_SIGNAL. */
enum fab_cause fab_lock_on_step(struct fab_partner *partner, const struct fab_frame *frame);

/* Forgets what the partner waits for, and breaks the lock if it holds that. */
void fab_lock_abandon(struct fab_partner *partner);

/* Lets in those who may have the lock now. */
void fab_lock_admit(struct fab_win *win);

#endif
