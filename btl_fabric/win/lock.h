/* SPDX-License-Identifier: BSD-3-Clause */
/* A partner's steps, which wait while its lock does, and the loss of a partner. */
#ifndef FAB_LOCK_H
#define FAB_LOCK_H

#include "btl_fabric/win/state.h"

/* Takes a WIN_ACCESS or a WIN_SIGNAL. */
enum fab_cause fab_lock_on_step(struct fab_partner *partner, const struct fab_frame *frame);

/* Lets in those who may have a lock now, and sees to the permits that the others need. */
void fab_lock_admit(struct fab_win *win);

/* Fails all that the partner has a part in, and breaks a lock that it holds. Admit afterwards. */
void fab_partner_abandon(struct fab_partner *partner);

/* Reports the cause first. */
void fab_partner_fail(struct fab_partner *partner, enum fab_cause cause);

#endif
