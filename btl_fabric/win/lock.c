/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The window's lock, and the other signals. The lock goes to those who ask in the order of their
 * asking. An origin does not wait for it, so the frames behind a request that has to wait are
 * parked with it. They hold up nothing else from that process.
 */
#include "btl_fabric/win/lock.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/win/target.h"

/*
 * Readers that wait for each other would wait for ever with a writer between them. So one that has
 * waited this long joins the readers that hold the lock.
 */
#define READERS_LONGEST_WAIT FAB_SECOND

struct parked {
    struct fab_node node;
    struct fab_frame frame;
    uint64_t body[];
};

static struct fab_partner *waiter_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_partner, target.on_waiting);
}

static bool is_available(const struct fab_win *win, enum fab_lock lock)
{
    return win->lock_is_lost || (!win->has_writer && (lock == FAB_SHARED || win->readers == 0));
}

static enum fab_cause grant(struct fab_partner *partner, enum fab_lock lock)
{
    struct fab_win *win = partner->win;

    FAB_ASSERT(is_available(win, lock));
    if (win->lock_is_lost) {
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
    if (fab_list_empty(&win->waiting) && is_available(win, lock)) {
        return grant(partner, lock);
    }
    target->wanted = lock;
    target->wanted_since = fab_now();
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
    case FAB_SIGNAL_POST:
        partner->target.posts++;
        return FAB_CAUSE_NONE;
    case FAB_SIGNAL_COMPLETE:
        partner->target.completes++;
        return FAB_CAUSE_NONE;
    case FAB_SIGNAL_BARRIER:
    case FAB_SIGNAL_BROKEN_BARRIER:
        partner->win->barrier_is_broken |= signal == FAB_SIGNAL_BROKEN_BARRIER;
        partner->target.barriers++;
        return FAB_CAUSE_NONE;
    default:
        return signal == FAB_SIGNAL_PING ? FAB_CAUSE_NONE : FAB_CAUSE_MALFORMED;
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
    target->parked_cost += frame->length + FAB_BOOKKEEPING;
    fab_queue_push(&target->parked, &parked->node);
    return FAB_CAUSE_NONE;
}

/* NULL if there is none. The caller frees it. */
static struct parked *unpark(struct fab_target *target)
{
    struct fab_node *node = fab_queue_pop(&target->parked);
    struct parked *parked = node != NULL ? FAB_CONTAINER(node, struct parked, node) : NULL;

    if (parked != NULL) {
        target->parked_cost -= parked->frame.length + FAB_BOOKKEEPING;
    }
    return parked;
}

static void let_in(struct fab_partner *partner)
{
    struct fab_target *target = &partner->target;
    enum fab_cause fault = grant(partner, target->wanted);
    struct parked *parked;

    target->wanted = FAB_UNLOCKED;
    fab_list_remove(&target->on_waiting);
    while (fault == FAB_CAUSE_NONE && target->wanted == FAB_UNLOCKED
           && (parked = unpark(target)) != NULL) {
        fault = take(partner, &parked->frame);
        free(parked);
    }
    if (fault != FAB_CAUSE_NONE && fab_partner_is_self(partner)) {
        partner->lost = true;
    } else if (fault != FAB_CAUSE_NONE) {
        fab_channel_fail(partner->channel, fault, 0);
    }
}

void fab_lock_admit(struct fab_win *win)
{
    while (!fab_list_empty(&win->waiting)
           && is_available(win, waiter_at(win->waiting.next)->target.wanted)) {
        let_in(waiter_at(win->waiting.next));
    }
}

enum fab_cause fab_lock_on_step(struct fab_partner *partner, const struct fab_frame *frame)
{
    enum fab_cause fault = partner->target.wanted != FAB_UNLOCKED ? park(&partner->target, frame)
                                                                  : take(partner, frame);

    fab_lock_admit(partner->win);
    return fault;
}

void fab_lock_abandon(struct fab_partner *partner)
{
    struct fab_target *target = &partner->target;

    for (struct parked *parked; (parked = unpark(target)) != NULL;) {
        free(parked);
    }
    target->wanted = FAB_UNLOCKED;
    fab_list_remove(&target->on_waiting);
    /* It may have left the memory half changed, so those who come after it have to hear of that. */
    partner->win->lock_is_lost |= target->held != FAB_UNLOCKED;
    release(partner);
}

void fab_wins_run_timers(struct fab_wins *wins, fab_time now)
{
    FAB_LIST_EACH (entry, &wins->all) {
        struct fab_win *win = FAB_CONTAINER(entry, struct fab_win, on_all);

        FAB_LIST_EACH (place, &win->waiting) {
            const struct fab_target *target = &waiter_at(place)->target;

            if (target->wanted == FAB_SHARED && is_available(win, FAB_SHARED)
                && now - target->wanted_since >= READERS_LONGEST_WAIT) {
                let_in(waiter_at(place));
            }
        }
        fab_lock_admit(win);
    }
}
