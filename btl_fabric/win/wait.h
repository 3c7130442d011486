/* SPDX-License-Identifier: BSD-3-Clause */
/* Sending a window's steps, and waiting for them. Those that wait release the lock meanwhile. */
#ifndef FAB_WIN_WAIT_H
#define FAB_WIN_WAIT_H

#include "btl_fabric/win/partner.h"

/* The earlier failure stands. */
static inline enum fab_win_status fab_win_either(enum fab_win_status a, enum fab_win_status b)
{
    return a != FAB_WIN_OK ? a : b;
}

/* Begins a call of the program's: takes the transport's lock. */
static inline void fab_win_enter(struct fab_win *win)
{
    fab_mutex_lock(&win->all->context->lock);
}

/* The same for a call that orders the program's loads and stores of memory that neighbours map. */
static inline void fab_win_enter_to_synchronize(struct fab_win *win)
{
    __sync_synchronize();
    fab_win_enter(win);
}

/* Ends the call: releases the lock, and returns the status. */
enum fab_win_status fab_win_leave(struct fab_win *win, enum fab_win_status status);

/* Sends all that is queued, as far as there is room. */
void fab_win_push(struct fab_win *win);

/* The same, but steps for the transport may wait a little for others to share their packet. */
void fab_partner_push_soon(struct fab_partner *partner);

/* One round of a wait. */
void fab_win_pause(struct fab_win *win);

enum fab_win_status fab_partner_await_grant(struct fab_partner *partner);

void fab_partner_await_transfers(struct fab_partner *partner);

/* Has the partner reply once it has done the accesses so far. */
void fab_partner_ask_for_reply(struct fab_partner *partner);

/* These end by taking any error that earlier accesses have left. */

/* Waits until the program's buffers are free. */
enum fab_win_status fab_partner_await_release(struct fab_partner *partner);
enum fab_win_status fab_win_await_release(struct fab_win *win);
/* Waits until the accesses are done at the target, once fab_partner_ask_for_reply has asked. */
enum fab_win_status fab_partner_await_reply(struct fab_partner *partner);
/* Asks every partner, and waits for all. */
enum fab_win_status fab_win_flush_all(struct fab_win *win);

/* Waits until the partner has sent one of the signals that `count` counts, and takes that. */
enum fab_win_status fab_partner_await_signal(struct fab_partner *partner, unsigned *count);

/* Makes sure that we would learn of the partner's loss. */
void fab_partner_keep_in_sight(struct fab_partner *partner);

#endif
