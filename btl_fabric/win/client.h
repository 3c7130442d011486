/* SPDX-License-Identifier: BSD-3-Clause */
/* The windows as one client of the transport. */
#ifndef FAB_WIN_CLIENT_H
#define FAB_WIN_CLIENT_H

#include "btl_fabric/win/state.h"

/* Attaches the client, the first time. NULL for want of memory. */
struct fab_wins *fab_wins_of(struct fab_transport *transport,
                             const struct fab_win_callbacks *callbacks);

/* Opens the mailbox, the first time. False if the system refuses. */
bool fab_wins_open_mailbox(struct fab_wins *wins);

/* Frees the window. None of its writers may be in a peer's queue. */
void fab_win_destroy(struct fab_win *win);

/* Passes some frames from this rank to itself. True if there may be more. */
bool fab_win_loop_back(struct fab_win *win);

#endif
