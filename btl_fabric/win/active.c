/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's active-target synchronisation: fences, and post, start, complete and wait. */
#include "btl_fabric/win/active.h"

#include "btl_fabric/win/origin.h"
#include "btl_fabric/win/passive.h"

/* Fences */

/*
 * A dissemination barrier. A rank whose partner is lost still does the remaining rounds, so that
 * all other ranks learn of the loss.
 */
enum fab_win_status fab_win_barrier(struct fab_win *win)
{
    for (uint64_t distance = 1; distance < win->ranks; distance *= 2) {
        struct fab_partner *to = fab_win_partner(win, (win->rank + distance) % win->ranks);
        struct fab_partner *from =
            fab_win_partner(win, (win->rank + win->ranks - distance) % win->ranks);

        if (to == NULL || from == NULL
            || fab_partner_signal(to, win->barrier_is_broken ? FAB_SIGNAL_BROKEN_BARRIER
                                                             : FAB_SIGNAL_BARRIER)
                   == FAB_WIN_NO_MEMORY) {
            return FAB_WIN_NO_MEMORY;
        }
        if (fab_partner_await_signal(from, &from->target.barriers) != FAB_WIN_OK) {
            win->barrier_is_broken = true;
        }
    }
    return win->barrier_is_broken ? FAB_WIN_RANK_LOST : FAB_WIN_OK;
}

enum fab_win_status fab_win_fence(struct fab_win *win, bool opens_epoch)
{
    enum fab_win_status status;

    fab_win_enter_to_synchronize(win);
    if (fab_win_is_passive(win) || win->epochs.started || win->epochs.posted) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    status = fab_win_flush_all(win);
    status = fab_win_either(status, fab_win_barrier(win));
    win->epochs.fenced = opens_epoch;
    win->epochs.fence_used = false;
    return fab_win_leave(win, status);
}

/* Post, start, complete and wait */

static bool meet_partners(struct fab_win *win, const int *ranks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fab_win_partner(win, (uint32_t) ranks[i]) == NULL) {
            return false;
        }
    }
    return true;
}

enum fab_win_status fab_win_post(struct fab_win *win, const int *ranks, size_t count,
                                 bool unchecked)
{
    enum fab_win_status status = FAB_WIN_OK;

    fab_win_enter_to_synchronize(win);
    if (win->epochs.posted || win->epochs.fence_used) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (!meet_partners(win, ranks, count)) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    win->epochs.posted = true;
    for (size_t i = 0; i < count; i++) {
        struct fab_partner *partner = win->partners[ranks[i]];

        partner->epochs.posted = true;
        if (!unchecked) {
            fab_stream_notify(partner, FAB_NOTICE_POST);
            status = partner->lost ? FAB_WIN_RANK_LOST : status;
        }
        fab_partner_open_session(partner);
    }
    fab_win_push(win);
    return fab_win_leave(win, status);
}

/* Does not wait for the targets' posts, since two ranks may both start before they post. */
enum fab_win_status fab_win_start(struct fab_win *win, const int *ranks, size_t count,
                                  bool unchecked)
{
    enum fab_win_status status = FAB_WIN_OK;

    fab_win_enter_to_synchronize(win);
    if (win->epochs.started || fab_win_is_passive(win) || win->epochs.fence_used) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (!meet_partners(win, ranks, count)) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    win->epochs.started = true;
    win->epochs.fenced = false;
    for (size_t i = 0; i < count; i++) {
        struct fab_partner *partner = win->partners[ranks[i]];

        /*
         * No reply may have confirmed the steps of our previous access epoch, but they cannot be
         * overtaken. This epoch's accesses come after the partner's post, and the partner posts
         * only after its previous MPI_Win_wait, by which time it has applied those steps.
         */
        fab_order_forget_steps(&partner->order);
        if (!unchecked && !partner->epochs.started) {
            fab_origin_expect_post(partner);
            fab_partner_open_session(partner);
        }
        partner->epochs.started = true;
        status = partner->lost ? FAB_WIN_RANK_LOST : status;
    }
    fab_win_push(win);
    return fab_win_leave(win, status);
}

enum fab_win_status fab_win_end_access_epoch(struct fab_win *win)
{
    enum fab_win_status status = FAB_WIN_OK;

    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        if (partner->epochs.started) {
            fab_partner_await_transfers(partner);
            status = fab_win_either(status, fab_partner_signal(partner, FAB_SIGNAL_COMPLETE));
            partner->epochs.started = false;
        }
        /* Only a reply tells whether the accesses to a dynamic window were in range. */
        if (win->dynamic) {
            fab_partner_ask_for_reply(partner);
        }
    }
    win->epochs.started = false;
    fab_win_push(win);
    FAB_LIST_EACH (entry, &win->known) {
        while (fab_partner_at(entry)->origin.needs_post != 0) {
            fab_win_pause(win);
        }
    }
    return fab_win_either(status,
                          win->dynamic ? fab_win_flush_all(win) : fab_win_await_release(win));
}

enum fab_win_status fab_win_complete(struct fab_win *win)
{
    fab_win_enter_to_synchronize(win);
    return fab_win_leave(win, win->epochs.started ? fab_win_end_access_epoch(win)
                                                  : FAB_WIN_OUT_OF_EPOCH);
}

static bool all_have_completed(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        const struct fab_partner *partner = fab_partner_at(entry);

        if (partner->epochs.posted && partner->target.completes == 0 && !partner->lost) {
            return false;
        }
    }
    return true;
}

enum fab_win_status fab_win_wait(struct fab_win *win, bool *done)
{
    enum fab_win_status status = FAB_WIN_OK;

    fab_win_enter_to_synchronize(win);
    if (!win->epochs.posted) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (done != NULL) {
        fab_win_pause(win);
        *done = all_have_completed(win);
        if (!*done) {
            return fab_win_leave(win, FAB_WIN_OK);
        }
    }
    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        if (partner->epochs.posted) {
            status = fab_win_either(status,
                                    fab_partner_await_signal(partner, &partner->target.completes));
            partner->epochs.posted = false;
        }
    }
    win->epochs.posted = false;
    return fab_win_leave(win, status);
}
