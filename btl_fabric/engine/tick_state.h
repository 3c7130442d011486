/* SPDX-License-Identifier: BSD-3-Clause */
/* How the application's threads and the ticker thread signal to each other, without the lock. */
#ifndef FAB_TICK_STATE_H
#define FAB_TICK_STATE_H

#include "btl_fabric/engine/state.h"

/* Wakes the ticker, whether it sleeps on its timer or on the providers' queues. */
static inline void fab_wake_ticker(struct fab_transport *transport)
{
    fab_waiter_wake(transport->tick_state.timer);
    if (transport->context.settings.progress_thread) {
        fab_waiter_wake(transport->idle.waiter);
    }
}

/* Has the ticker tick fast for a while. That costs a system call only if it was ticking slowly. */
static inline void fab_hurry_ticker(struct fab_transport *transport)
{
    struct fab_tick_state *tick_state = &transport->tick_state;

    if (FAB_UNLIKELY(!FAB_PEEK(tick_state->hurried))) {
        /*
         * No wake-up is lost: either this thread sees `slow`, or choose_tick sees `hurried` before
         * the ticker sleeps.
         */
        atomic_store(&tick_state->hurried, true);
        if (atomic_exchange(&tick_state->slow, false)) {
            fab_wake_ticker(transport);
        }
    }
}

/* Notes that something waits to be sent. The next tick sends it, unless progress does so first. */
static inline void fab_flush_by_next_tick(struct fab_transport *transport)
{
    FAB_POKE(transport->tick_state.holding, true);
    fab_hurry_ticker(transport);
}

/*
 * Notes that the application has called progress. Returns true if housekeeping is due, which the
 * caller must then do.
 */
static inline bool fab_claim_housekeeping(struct fab_tick_state *tick_state)
{
    FAB_POKE(tick_state->app_polled, true);
    if (FAB_LIKELY(!FAB_PEEK(tick_state->housekeeping_due))) {
        return false;
    }
    return atomic_exchange(&tick_state->housekeeping_due, false);
}

#endif
