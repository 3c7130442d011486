/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of passive-target synchronisation (locks) that other files need. */
#ifndef FAB_PASSIVE_H
#define FAB_PASSIVE_H

#include "btl_fabric/win/wait.h"

static inline bool fab_win_is_passive(const struct fab_win *win)
{
    return win->epochs.all_locked || win->epochs.locks > 0;
}

/* Completes all accesses, and gives back every lock that the program has in the window. */
enum fab_win_status fab_win_give_back_locks(struct fab_win *win);

#endif
