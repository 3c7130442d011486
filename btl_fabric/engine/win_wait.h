/* SPDX-License-Identifier: BSD-3-Clause */
/* Sending a window's steps, and waiting for them. Those that wait release the lock meanwhile. */
#ifndef FAB_WIN_WAIT_H
#define FAB_WIN_WAIT_H

#include "btl_fabric/engine/state.h"
#include "btl_fabric/windows.h"

static inline struct fab_transport *fab_transport_of_win(const struct fab_win *win)
{
    return FAB_CONTAINER(win->all, struct fab_transport, peers.wins);
}

/* The earlier failure stands. */
static inline enum fab_win_status fab_win_either(enum fab_win_status a, enum fab_win_status b)
{
    return a != FAB_WIN_OK ? a : b;
}

/* Sends all that is queued, as far as there is room. */
void fab_win_push(struct fab_win *win);

/* One round of a wait. */
void fab_win_pause(struct fab_win *win);

/* Ends a call of the host's: releases the lock, and returns the status. */
enum fab_win_status fab_win_leave(struct fab_win *win, enum fab_win_status status);

enum fab_win_status fab_partner_ask_for_lock(struct fab_partner *partner, bool exclusive);
enum fab_win_status fab_partner_await_grant(struct fab_partner *partner);

void fab_partner_await_transfers(struct fab_partner *partner);

/* These two end by taking any error that earlier accesses have left. */

/* Waits until the host's buffers are free. */
enum fab_win_status fab_partner_await_release(struct fab_partner *partner);
/* Waits until the accesses are done at the target, once fab_partner_ask_for_reply has asked. */
enum fab_win_status fab_partner_await_reply(struct fab_partner *partner);
void fab_partner_ask_for_reply(struct fab_partner *partner);

/* Waits until the partner has sent one of the signals that `count` counts, and takes that. */
enum fab_win_status fab_partner_await_signal(struct fab_partner *partner, unsigned *count);

/* Makes sure that we would learn of the partner's loss. */
void fab_partner_keep_in_sight(struct fab_partner *partner);

#endif
