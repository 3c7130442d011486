/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sends a window's steps, and waits for them. The functions that wait release the transport's lock
 * meanwhile.
 */
#ifndef FAB_WIN_WAIT_H
#define FAB_WIN_WAIT_H

#include "btl_fabric/win/partner.h"

/* Returns `a` if that is a failure, and otherwise `b`. */
static inline enum fab_win_status fab_win_either(enum fab_win_status a, enum fab_win_status b)
{
    return a != FAB_WIN_OK ? a : b;
}

/* Begins a call of the program's: takes the transport's lock. */
static inline void fab_win_enter(struct fab_win *win)
{
    fab_mutex_lock(&win->all->context->lock);
}

/*
 * As fab_win_enter, for a call that also orders the program's loads and stores of memory that
 * neighbours map.
 */
static inline void fab_win_enter_to_synchronize(struct fab_win *win)
{
    __sync_synchronize();
    fab_win_enter(win);
}

/* Ends the call: releases the lock, and returns the status. */
enum fab_win_status fab_win_leave(struct fab_win *win, enum fab_win_status status);

/* Sends all that is queued, as far as there is room. */
void fab_win_push(struct fab_win *win);

/* As fab_win_push, but steps to a remote partner may wait a little to share a packet. */
void fab_partner_push_soon(struct fab_partner *partner);

/* One round of a wait: makes progress without the lock, and then sends what is queued. */
void fab_win_pause(struct fab_win *win);

enum fab_win_status fab_partner_await_grant(struct fab_partner *partner);

void fab_partner_await_transfers(struct fab_partner *partner);

/* Makes sure that the partner will reply once it has done all accesses issued so far. */
void fab_partner_ask_for_reply(struct fab_partner *partner);

/* The next four functions return, and clear, any error that earlier accesses have left. */

/* Waits until the program's buffers are free. */
enum fab_win_status fab_partner_await_release(struct fab_partner *partner);
enum fab_win_status fab_win_await_release(struct fab_win *win);
/* Waits until the accesses are done at the target. Call fab_partner_ask_for_reply first. */
enum fab_win_status fab_partner_await_reply(struct fab_partner *partner);
/* Asks every partner for a reply, and waits for all the replies. */
enum fab_win_status fab_win_flush_all(struct fab_win *win);

/* Waits until `*count`, one of the partner's counts of signals, is not 0, and decrements it. */
enum fab_win_status fab_partner_await_signal(struct fab_partner *partner, unsigned *count);

/* Opens a session with a remote partner if there is none, so that its loss would be noticed. */
void fab_partner_open_session(struct fab_partner *partner);

#endif
