/* SPDX-License-Identifier: BSD-3-Clause */
/* Attaches the windows to the transport, as its one client. */
#ifndef FAB_WIN_CLIENT_H
#define FAB_WIN_CLIENT_H

#include "btl_fabric/win/state.h"

/* Returns the state that all windows share, which the first call creates. NULL if out of memory. */
struct fab_wins *fab_wins_of(struct fab_transport *transport,
                             const struct fab_win_callbacks *callbacks);

/* Opens the mailbox unless it is open already. Returns false if the system refuses. */
bool fab_wins_open_mailbox(struct fab_wins *wins);

/* Frees the window. No partner's `writer` may still be in a peer's queue. */
void fab_win_destroy(struct fab_win *win);

/* Delivers some of the frames that this rank sends to itself. Returns true if there may be more. */
bool fab_win_loop_back(struct fab_win *win);

#endif
