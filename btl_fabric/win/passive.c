/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The origin's side of MPI's passive-target synchronisation: locks and flushes.
 *
 * MPI_Win_lock on another rank returns before the grant, so that a lock, its accesses and the
 * unlock can share a round trip. But programs rely on the order in which they take and release
 * locks, so a thread that has asked for a lock neither takes nor releases another until it has the
 * grant.
 */
#include "btl_fabric/win/passive.h"

#include "btl_fabric/win/lock.h"
#include "btl_fabric/win/origin.h"

enum {
    FLUSHES_PER_PROGRESS = 8
};

/* The partner whose grant this thread is waiting for, in any window, or NULL. */
static struct fab_partner *awaited_by_thread(struct fab_wins *wins)
{
    FAB_LIST_EACH (entry, &wins->asking) {
        struct fab_partner *partner = FAB_CONTAINER(entry, struct fab_partner, epochs.on_asking);

        if (!partner->origin.awaits_grant) {
            fab_list_remove(entry);
        } else if (pthread_equal(partner->epochs.asker, pthread_self())) {
            return partner;
        }
    }
    return NULL;
}

/* Waits for the lock that this thread has asked for, unless it is at `except` (may be NULL). */
static void await_earlier_grant(struct fab_win *win, const struct fab_partner *except)
{
    const struct fab_partner *awaited;

    while ((awaited = awaited_by_thread(win->all)) != NULL && awaited != except) {
        fab_win_pause(win);
    }
}

/* Taking locks */

/* Waits for the grant only for this rank's own memory, because loads and stores may follow. */
static enum fab_win_status take_lock(struct fab_partner *partner, bool exclusive)
{
    struct fab_win *win = partner->win;
    enum fab_win_status status;

    await_earlier_grant(win, NULL);
    status =
        fab_partner_signal(partner, exclusive ? FAB_SIGNAL_LOCK_EXCLUSIVE : FAB_SIGNAL_LOCK_SHARED);
    if (status != FAB_WIN_OK) {
        return status;
    }
    partner->epochs.has_asked = true;
    if (fab_partner_is_self(partner)) {
        return fab_partner_await_grant(partner);
    }
    partner->epochs.asker = pthread_self();
    fab_list_ensure(&win->all->asking, &partner->epochs.on_asking);
    fab_partner_push_soon(partner);
    return FAB_WIN_OK;
}

/* The read permit excludes every exclusive lock, so no target has to be locked individually. */
static enum fab_win_status take_all(struct fab_win *win)
{
    await_earlier_grant(win, NULL);
    win->wants_all = true;
    fab_lock_admit(win);
    fab_win_push(win);
    while (win->wants_all && !win->permits.lost) {
        fab_win_pause(win);
    }
    win->wants_all = false;
    return win->holds_all ? FAB_WIN_OK : FAB_WIN_RANK_LOST;
}

/* Releasing locks */

/*
 * The unlock leaves `to_confirm` as it is, so a flush does not wait for the unlock's reply if all
 * accesses have been confirmed already.
 */
static void send_unlock(struct fab_partner *partner)
{
    struct fab_origin *origin = &partner->origin;

    if (partner->epochs.has_asked) {
        await_earlier_grant(partner->win, partner);
        fab_partner_await_transfers(partner);
        origin->error =
            fab_win_either(origin->error, fab_partner_signal(partner, FAB_SIGNAL_UNLOCK));
        partner->epochs.has_asked = false;
    }
}

static enum fab_win_status flush(struct fab_partner *partner)
{
    fab_partner_ask_for_reply(partner);
    fab_win_push(partner->win);
    return fab_partner_await_reply(partner);
}

static enum fab_win_status unlock(struct fab_partner *partner)
{
    send_unlock(partner);
    return flush(partner);
}

enum fab_win_status fab_win_give_back_locks(struct fab_win *win)
{
    enum fab_win_status status;

    FAB_LIST_EACH (entry, &win->known) {
        send_unlock(fab_partner_at(entry));
    }
    status = fab_win_flush_all(win);
    if (win->holds_all) {
        await_earlier_grant(win, NULL);
        win->holds_all = false;
        fab_lock_admit(win);
        fab_win_push(win);
    }
    return status;
}

/* The calls */

static enum fab_win_status lock_all(struct fab_win *win, bool unchecked)
{
    enum fab_win_status status;

    if (win->epochs.locks > 0 || win->wants_all) {
        return FAB_WIN_OUT_OF_EPOCH;
    }
    status = unchecked ? FAB_WIN_OK : take_all(win);
    win->epochs.all_locked = status == FAB_WIN_OK;
    return status;
}

static enum fab_win_status lock_one(struct fab_win *win, uint32_t rank, bool exclusive,
                                    bool unchecked)
{
    struct fab_partner *partner = fab_win_partner(win, rank);
    enum fab_win_status status;

    if (partner == NULL || partner->epochs.locked) {
        return partner == NULL ? FAB_WIN_NO_MEMORY : FAB_WIN_OUT_OF_EPOCH;
    }
    status = unchecked ? FAB_WIN_OK : take_lock(partner, exclusive);
    if (status == FAB_WIN_OK) {
        partner->epochs.locked = true;
        win->epochs.locks++;
    } else {
        (void) unlock(partner);
    }
    return status;
}

enum fab_win_status fab_win_lock(struct fab_win *win, uint32_t rank, bool exclusive, bool unchecked)
{
    struct fab_win_epochs *epochs = &win->epochs;

    fab_win_enter_to_synchronize(win);
    if (epochs->started || epochs->fence_used || epochs->all_locked) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    /* A fence that was followed by no access has not opened an epoch after all. */
    epochs->fenced = false;
    return fab_win_leave(win, rank == FAB_ALL_RANKS ? lock_all(win, unchecked)
                                                    : lock_one(win, rank, exclusive, unchecked));
}

enum fab_win_status fab_win_unlock(struct fab_win *win, uint32_t rank)
{
    struct fab_partner *partner;
    enum fab_win_status status = FAB_WIN_OUT_OF_EPOCH;

    fab_win_enter_to_synchronize(win);
    partner = rank != FAB_ALL_RANKS ? win->partners[rank] : NULL;
    if (rank == FAB_ALL_RANKS && win->epochs.all_locked) {
        status = fab_win_give_back_locks(win);
        win->epochs.all_locked = false;
    } else if (partner != NULL && partner->epochs.locked) {
        status = unlock(partner);
        partner->epochs.locked = false;
        win->epochs.locks--;
    }
    /* Make progress, as a program may poll its own memory under a lock with no other MPI call. */
    if (partner == NULL || fab_partner_is_self(partner)) {
        fab_win_pause(win);
    }
    return fab_win_leave(win, status);
}

enum fab_win_status fab_win_flush(struct fab_win *win, uint32_t rank, bool only_locally)
{
    struct fab_partner *partner;
    enum fab_win_status status = FAB_WIN_OK;

    fab_win_enter_to_synchronize(win);
    partner = rank != FAB_ALL_RANKS ? win->partners[rank] : NULL;
    if (rank == FAB_ALL_RANKS
            ? !fab_win_is_passive(win)
            : !win->epochs.all_locked && (partner == NULL || !partner->epochs.locked)) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (rank == FAB_ALL_RANKS) {
        status = only_locally ? fab_win_await_release(win) : fab_win_flush_all(win);
    } else if (partner != NULL) {
        status = only_locally ? fab_partner_await_release(partner) : flush(partner);
    }
    /*
     * Make progress, as a program may poll with accesses that never have to wait. For a neighbour's
     * mapped memory do so only now and then, since progress costs far more than such an access.
     */
    if (partner == NULL || fab_partner_is_self(partner)
        || (partner->mapping != NULL && ++win->mapped_flushes % FLUSHES_PER_PROGRESS == 0)) {
        fab_win_pause(win);
    }
    return fab_win_leave(win, status);
}

void fab_win_sync(struct fab_win *win)
{
    fab_win_enter_to_synchronize(win);
    fab_win_pause(win);
    (void) fab_win_leave(win, FAB_WIN_OK);
}
