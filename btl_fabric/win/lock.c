/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The target's side of MPI_Win_lock, and of the other signals. Writers get the lock in the order in
 * which they asked. A reader passes waiting writers, because the readers that hold the lock may be
 * waiting for that reader. An origin does not wait for the grant, so the frames that follow a
 * waiting request are parked (copied and queued) until the request is answered. Parked frames hold
 * up no other traffic from that process.
 */
#include "btl_fabric/win/lock.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/win/origin.h"
#include "btl_fabric/win/permit.h"
#include "btl_fabric/win/target.h"

struct parked {
    struct fab_node node;
    struct fab_frame frame;
    uint64_t body[];
};

static struct fab_partner *waiter_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_partner, target.on_waiting);
}

static bool is_free(const struct fab_win *win, enum fab_lock lock)
{
    return !win->has_writer && (lock == FAB_SHARED || win->readers == 0);
}

static bool lacks_permit(const struct fab_win *win, enum fab_lock lock)
{
    return lock == FAB_EXCLUSIVE && !fab_permit_is_held(win, FAB_WRITE_PERMIT);
}

/* Whether a request could wait for ever, because of a rank that is lost. */
static bool is_hopeless(const struct fab_win *win, enum fab_lock lock)
{
    return win->lock_is_lost || (win->permits.lost && lacks_permit(win, lock));
}

static bool can_answer(const struct fab_win *win, enum fab_lock lock)
{
    return (is_free(win, lock) && !lacks_permit(win, lock)) || is_hopeless(win, lock);
}

static enum fab_cause answer(struct fab_partner *partner, enum fab_lock lock)
{
    struct fab_win *win = partner->win;

    FAB_ASSERT(can_answer(win, lock));
    if (is_hopeless(win, lock)) {
        partner->target.denied = true;
    } else {
        partner->target.held = lock;
        win->has_writer = lock == FAB_EXCLUSIVE;
        win->readers += lock == FAB_SHARED;
    }
    return fab_target_confirm(partner);
}

static void release(struct fab_partner *partner)
{
    partner->win->has_writer &= partner->target.held != FAB_EXCLUSIVE;
    partner->win->readers -= partner->target.held == FAB_SHARED;
    partner->target.held = FAB_UNLOCKED;
}

static enum fab_cause on_lock(struct fab_partner *partner, enum fab_lock lock)
{
    struct fab_target *target = &partner->target;
    struct fab_win *win = partner->win;

    if (target->held != FAB_UNLOCKED || target->denied) {
        return FAB_CAUSE_MALFORMED;
    }
    if ((lock == FAB_SHARED || fab_list_empty(&win->waiting)) && can_answer(win, lock)) {
        return answer(partner, lock);
    }
    target->wanted = lock;
    fab_list_append(&win->waiting, &target->on_waiting);
    return FAB_CAUSE_NONE;
}

static enum fab_cause on_unlock(struct fab_partner *partner)
{
    if (partner->target.held == FAB_UNLOCKED && !partner->target.denied) {
        return FAB_CAUSE_MALFORMED;
    }
    release(partner);
    partner->target.refused &= !partner->target.denied;
    partner->target.denied = false;
    return fab_target_confirm(partner);
}

static enum fab_cause on_signal(struct fab_partner *partner, enum fab_signal signal)
{
    switch (signal) {
    case FAB_SIGNAL_LOCK_SHARED:
        return on_lock(partner, FAB_SHARED);
    case FAB_SIGNAL_LOCK_EXCLUSIVE:
        return on_lock(partner, FAB_EXCLUSIVE);
    case FAB_SIGNAL_UNLOCK:
        return on_unlock(partner);
    case FAB_SIGNAL_FLUSH:
        return fab_target_confirm(partner);
    case FAB_SIGNAL_COMPLETE:
        partner->target.completes++;
        return FAB_CAUSE_NONE;
    case FAB_SIGNAL_BARRIER:
    case FAB_SIGNAL_BROKEN_BARRIER:
        partner->win->barrier_is_broken |= signal == FAB_SIGNAL_BROKEN_BARRIER;
        partner->target.barriers++;
        return FAB_CAUSE_NONE;
    default:
        return FAB_CAUSE_MALFORMED;
    }
}

static enum fab_cause take(struct fab_partner *partner, const struct fab_frame *frame)
{
    return frame->type == FAB_FRAME_WIN_ACCESS ? fab_target_on_access(partner, frame)
                                               : on_signal(partner, frame->tag);
}

/* Parking */

static enum fab_cause park(struct fab_target *target, const struct fab_frame *frame)
{
    struct parked *parked;

    if (target->parked_cost >= FAB_UNGRANTED_MAX) {
        return FAB_CAUSE_MALFORMED;
    }
    parked = malloc(sizeof(*parked) + frame->length);
    if (parked == NULL) {
        return FAB_CAUSE_MEMORY;
    }
    parked->frame = *frame;
    parked->frame.body = memcpy(parked->body, frame->body, frame->length);
    target->parked_cost += frame->length + FAB_WIN_FRAME_COST;
    fab_queue_push(&target->parked, &parked->node);
    return FAB_CAUSE_NONE;
}

/* Removes the oldest parked frame, which the caller frees. Returns NULL if there is none. */
static struct parked *unpark(struct fab_target *target)
{
    struct fab_node *node = fab_queue_pop(&target->parked);
    struct parked *parked = node != NULL ? FAB_CONTAINER(node, struct parked, node) : NULL;

    if (parked != NULL) {
        target->parked_cost -= parked->frame.length + FAB_WIN_FRAME_COST;
    }
    return parked;
}

static void let_in(struct fab_partner *partner)
{
    struct fab_target *target = &partner->target;
    enum fab_cause fault = answer(partner, target->wanted);
    struct parked *parked;

    target->wanted = FAB_UNLOCKED;
    fab_list_remove(&target->on_waiting);
    while (fault == FAB_CAUSE_NONE && target->wanted == FAB_UNLOCKED
           && (parked = unpark(target)) != NULL) {
        fault = take(partner, &parked->frame);
        free(parked);
    }
    if (fault != FAB_CAUSE_NONE) {
        fab_partner_fail(partner, fault);
    }
}

/* Returns the first waiting partner whose request can be answered, or NULL. */
static struct fab_partner *next_waiter(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->waiting) {
        if (can_answer(win, waiter_at(entry)->target.wanted)) {
            return waiter_at(entry);
        }
        /* While a writer holds the lock no waiter can get it, so skip the rest of the queue. */
        if (win->has_writer) {
            break;
        }
    }
    return NULL;
}

/* Answers every request that can be answered. Returns the permits that the other waiters need. */
static unsigned admit_waiters(struct fab_win *win)
{
    for (struct fab_partner *waiter; (waiter = next_waiter(win)) != NULL;) {
        let_in(waiter);
    }
    if (win->wants_all && fab_permit_is_held(win, FAB_READ_PERMIT)) {
        win->wants_all = false;
        win->holds_all = true;
    }
    return (win->wants_all ? FAB_READ_PERMIT : 0)
           | (!fab_list_empty(&win->waiting) && is_free(win, FAB_EXCLUSIVE) ? FAB_WRITE_PERMIT : 0);
}

void fab_lock_admit(struct fab_win *win)
{
    bool were_lost;

    /*
     * Give a recalled permit back before the next waiter can use it, so that MPI_Win_lock_all and
     * exclusive locks both get turns.
     */
    do {
        were_lost = win->permits.lost;
        if (fab_permit_is_due_back(win)) {
            fab_permit_give_back(win);
        }
        fab_permit_arrange(win, admit_waiters(win));
    } while (fab_permit_is_due_back(win) || win->permits.lost != were_lost);
}

enum fab_cause fab_lock_on_step(struct fab_partner *partner, const struct fab_frame *frame)
{
    struct fab_win *win = partner->win;
    enum fab_cause fault;

    if (partner->target.wanted != FAB_UNLOCKED) {
        return park(&partner->target, frame);
    }
    fault = take(partner, frame);
    if (frame->type == FAB_FRAME_WIN_SIGNAL
        && (!fab_list_empty(&win->waiting) || win->permits.own.recalled)) {
        fab_lock_admit(win);
    }
    return fault;
}

/* Loss */

void fab_partner_abandon(struct fab_partner *partner)
{
    struct fab_target *target = &partner->target;

    partner->lost = true;
    fab_origin_abandon(partner);
    fab_target_drop_replies(partner);
    for (struct parked *parked; (parked = unpark(target)) != NULL;) {
        free(parked);
    }
    target->wanted = FAB_UNLOCKED;
    fab_list_remove(&target->on_waiting);
    /* A holder of the lock may have left the memory half changed, so later requests must fail. */
    partner->win->lock_is_lost |= target->held != FAB_UNLOCKED;
    release(partner);
}

void fab_partner_fail(struct fab_partner *partner, enum fab_cause cause)
{
    const struct fab_wins *wins = partner->win->all;

    if (partner->peer != NULL && !fab_partner_is_self(partner)) {
        fab_fail_peer(partner->peer, cause);
    } else {
        wins->callbacks->complain("neighbour",
                                  cause == FAB_CAUSE_MEMORY
                                      ? "a window has run out of memory"
                                      : "a rank on this host has sent a malformed frame");
    }
    fab_partner_abandon(partner);
}
