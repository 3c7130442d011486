/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's three ways to synchronize a window. Each rests on a target taking steps in order. */
#include "btl_fabric/engine/win_epochs.h"

#include "btl_fabric/engine/tempo.h"

static bool is_passive(const struct fab_win *win)
{
    return win->use.all_locked || win->use.locks > 0;
}

static void enter(struct fab_win *win)
{
    /* For the loads and stores of memory that neighbours map. */
    __sync_synchronize();
    fab_lock(fab_transport_of_win(win));
}

static enum fab_win_status await_all_replies(struct fab_win *win)
{
    enum fab_win_status status = FAB_WIN_OK;

    fab_win_push(win);
    FAB_LIST_EACH (entry, &win->known) {
        status = fab_win_either(status, fab_partner_await_reply(fab_partner_at(entry)));
    }
    return status;
}

static enum fab_win_status flush_all(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        fab_partner_ask_for_reply(fab_partner_at(entry));
    }
    return await_all_replies(win);
}

static enum fab_win_status release_all(struct fab_win *win)
{
    enum fab_win_status status = FAB_WIN_OK;

    FAB_LIST_EACH (entry, &win->known) {
        status = fab_win_either(status, fab_partner_await_release(fab_partner_at(entry)));
    }
    return status;
}

/* Fences */

/* By dissemination. A rank that misses another goes on, so that all the rest hear of the loss. */
static enum fab_win_status barrier(struct fab_win *win)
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

enum fab_win_status fab_win_fence(struct fab_win *win, bool closes_epoch, bool opens_epoch)
{
    enum fab_win_status status;

    enter(win);
    if (is_passive(win) || win->use.started || win->use.posted) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    status = flush_all(win);
    if (closes_epoch || opens_epoch) {
        status = fab_win_either(status, barrier(win));
    }
    win->use.fenced = opens_epoch;
    win->use.fence_used = false;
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

    enter(win);
    if (win->use.posted || win->use.fence_used) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (!meet_partners(win, ranks, count)) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    win->use.posted = true;
    for (size_t i = 0; i < count; i++) {
        struct fab_partner *partner = win->partners[ranks[i]];

        partner->use.posted = true;
        if (!unchecked) {
            status = fab_win_either(status, fab_partner_signal(partner, FAB_SIGNAL_POST));
        }
        fab_partner_keep_in_sight(partner);
    }
    fab_win_push(win);
    return fab_win_leave(win, status);
}

enum fab_win_status fab_win_start(struct fab_win *win, const int *ranks, size_t count,
                                  bool unchecked)
{
    enum fab_win_status status = FAB_WIN_OK;

    enter(win);
    if (win->use.started || is_passive(win) || win->use.fence_used) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (!meet_partners(win, ranks, count)) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    win->use.started = true;
    for (size_t i = 0; i < count; i++) {
        struct fab_partner *partner = win->partners[ranks[i]];

        if (!unchecked) {
            status =
                fab_win_either(status, fab_partner_await_signal(partner, &partner->target.posts));
        }
        partner->use.started = true;
    }
    return fab_win_leave(win, status);
}

static enum fab_win_status complete(struct fab_win *win)
{
    enum fab_win_status status = FAB_WIN_OK;

    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        if (partner->use.started) {
            fab_partner_await_transfers(partner);
            status = fab_win_either(status, fab_partner_signal(partner, FAB_SIGNAL_COMPLETE));
            partner->use.started = false;
        }
    }
    win->use.started = false;
    /* Only a reply tells whether the accesses to a dynamic window were in range. */
    if (win->dynamic) {
        return fab_win_either(status, flush_all(win));
    }
    fab_win_push(win);
    return fab_win_either(status, release_all(win));
}

enum fab_win_status fab_win_complete(struct fab_win *win)
{
    enter(win);
    return fab_win_leave(win, win->use.started ? complete(win) : FAB_WIN_OUT_OF_EPOCH);
}

static bool all_have_completed(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        const struct fab_partner *partner = fab_partner_at(entry);

        if (partner->use.posted && partner->target.completes == 0 && !partner->lost) {
            return false;
        }
    }
    return true;
}

enum fab_win_status fab_win_wait(struct fab_win *win, bool *done)
{
    enum fab_win_status status = FAB_WIN_OK;

    enter(win);
    if (!win->use.posted) {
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

        if (partner->use.posted) {
            status = fab_win_either(status,
                                    fab_partner_await_signal(partner, &partner->target.completes));
            partner->use.posted = false;
        }
    }
    win->use.posted = false;
    return fab_win_leave(win, status);
}

/* Locks */

static bool thread_awaits_grant(struct fab_wins *wins)
{
    FAB_LIST_EACH (entry, &wins->asking) {
        const struct fab_partner *partner = FAB_CONTAINER(entry, struct fab_partner, use.on_asking);

        if (!partner->origin.awaits_grant) {
            fab_list_remove(entry);
        } else if (pthread_equal(partner->use.asker, pthread_self())) {
            return true;
        }
    }
    return false;
}

/*
 * Only our own lock is awaited, as loads and stores may follow. But a program may avoid deadlock by
 * the order of its locks, so a thread asks for one only once it has been granted the one before.
 */
static enum fab_win_status take_lock(struct fab_partner *partner, bool exclusive)
{
    struct fab_win *win = partner->win;
    enum fab_win_status status;

    while (thread_awaits_grant(win->all)) {
        fab_win_pause(win);
    }
    status = fab_partner_ask_for_lock(partner, exclusive);
    if (status == FAB_WIN_OK && fab_partner_is_self(partner)) {
        return fab_partner_await_grant(partner);
    }
    partner->use.asker = pthread_self();
    fab_list_ensure(&win->all->asking, &partner->use.on_asking);
    fab_flush_by_next_tick(fab_transport_of_win(win));
    return status;
}

/* With no access left in doubt, nobody waits for the reply. */
static void give_back_lock(struct fab_partner *partner)
{
    struct fab_origin *origin = &partner->origin;

    if (partner->use.has_asked) {
        fab_partner_await_transfers(partner);
        origin->error =
            fab_win_either(origin->error, fab_partner_signal(partner, FAB_SIGNAL_UNLOCK));
        partner->use.has_asked = false;
    }
    fab_partner_ask_for_reply(partner);
}

static enum fab_win_status unlock(struct fab_partner *partner)
{
    give_back_lock(partner);
    fab_win_push(partner->win);
    return fab_partner_await_reply(partner);
}

static enum fab_win_status unlock_all(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        give_back_lock(fab_partner_at(entry));
    }
    return await_all_replies(win);
}

/* A lock on all ranks takes our own now, and each other's with the first access to it. */
enum fab_win_status fab_win_lock(struct fab_win *win, uint32_t rank, bool exclusive, bool unchecked)
{
    struct fab_win_use *use = &win->use;
    bool all = rank == FAB_ALL_RANKS;
    struct fab_partner *partner;
    enum fab_win_status status;

    enter(win);
    partner = fab_win_partner(win, all ? win->rank : rank);
    if (partner == NULL) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    if (use->started || use->fence_used || use->all_locked
        || (all ? use->locks > 0 : partner->use.locked)) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    status = unchecked ? FAB_WIN_OK : take_lock(partner, exclusive);
    if (status != FAB_WIN_OK) {
        (void) unlock(partner);
    } else if (all) {
        use->all_locked = true;
        use->all_unchecked = unchecked;
    } else {
        partner->use.locked = true;
        use->locks++;
    }
    return fab_win_leave(win, status);
}

enum fab_win_status fab_win_unlock(struct fab_win *win, uint32_t rank)
{
    struct fab_partner *partner;
    enum fab_win_status status = FAB_WIN_OUT_OF_EPOCH;

    enter(win);
    partner = rank != FAB_ALL_RANKS ? win->partners[rank] : NULL;
    if (rank == FAB_ALL_RANKS && win->use.all_locked) {
        status = unlock_all(win);
        win->use.all_locked = false;
    } else if (partner != NULL && partner->use.locked) {
        status = unlock(partner);
        partner->use.locked = false;
        win->use.locks--;
    }
    /* A program may poll its own memory under a lock, with no other call. */
    if (partner == NULL || fab_partner_is_self(partner)) {
        fab_win_pause(win);
    }
    return fab_win_leave(win, status);
}

static enum fab_win_status flush(struct fab_partner *partner, bool only_locally)
{
    if (only_locally) {
        return fab_partner_await_release(partner);
    }
    fab_partner_ask_for_reply(partner);
    fab_win_push(partner->win);
    return fab_partner_await_reply(partner);
}

enum fab_win_status fab_win_flush(struct fab_win *win, uint32_t rank, bool only_locally)
{
    struct fab_partner *partner;
    enum fab_win_status status = FAB_WIN_OK;

    enter(win);
    partner = rank != FAB_ALL_RANKS ? win->partners[rank] : NULL;
    if (rank == FAB_ALL_RANKS ? !is_passive(win)
                              : !win->use.all_locked && (partner == NULL || !partner->use.locked)) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (rank == FAB_ALL_RANKS) {
        status = only_locally ? release_all(win) : flush_all(win);
    } else if (partner != NULL) {
        status = flush(partner, only_locally);
    }
    /* A program may poll with accesses that never have to wait. */
    if (partner == NULL || fab_partner_is_self(partner) || partner->use.mapping != NULL) {
        fab_win_pause(win);
    }
    return fab_win_leave(win, status);
}

void fab_win_sync(struct fab_win *win)
{
    enter(win);
    fab_win_pause(win);
    (void) fab_win_leave(win, FAB_WIN_OK);
}

bool fab_win_end_epochs(struct fab_win *win)
{
    if (win->use.started) {
        (void) complete(win);
    }
    /* No reply may come once the window is gone. */
    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        give_back_lock(partner);
        partner->origin.to_confirm = fab_max(partner->origin.to_confirm, partner->origin.to_reply);
    }
    (void) await_all_replies(win);
    return barrier(win) == FAB_WIN_OK;
}
