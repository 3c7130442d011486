/* SPDX-License-Identifier: BSD-3-Clause */
/* Sleeping instead of spinning, for btl_fabric_wait=adaptive and for the progress thread. */
#ifndef FAB_IDLE_H
#define FAB_IDLE_H

#include "btl_fabric/engine/state.h"

/*
 * Resets the idleness after a progress call that found work. The next calls are not timed, unless
 * the core is shared, because reading the clock would slow a rapid exchange of messages.
 */
static inline void fab_idle_note_events(struct fab_idle *idle)
{
    const unsigned untimed_calls = 64;

    idle->untimed_calls = idle->crowded ? 0 : untimed_calls;
    idle->idleness = 0;
    idle->step = 0;
}

/* Returns when the progress call began, or 0 for one that is not timed. */
static inline fab_time fab_idle_begin_call(struct fab_idle *idle)
{
    if (idle->untimed_calls == 0) {
        return fab_now();
    }
    idle->untimed_calls--;
    return 0;
}

/* Call it after the domains have been opened. */
int fab_idle_open(struct fab_transport *transport);
void fab_idle_close(struct fab_transport *transport);

/* Adds a domain that was opened after fab_idle_open, for datagrams or for streams. */
void fab_idle_watch(struct fab_transport *transport, struct fab_domain *domain);

/* Sleeps, with the lock released, until a queue has work or `timeout` has passed. */
void fab_sleep_until_work(struct fab_transport *transport, fab_time timeout);

/*
 * Ends a progress call that began at `called_at` and found nothing. It returns at once, yields or
 * sleeps, and releases the lock for the last two.
 */
void fab_idle_back_off(struct fab_transport *transport, fab_time called_at);

/* Wakes the threads that sleep on the providers' queues, for work that no queue will signal. */
static inline void fab_wake_sleepers(struct fab_transport *transport)
{
    if (FAB_UNLIKELY(transport->idle.sleepers > 0)) {
        fab_waiter_wake(transport->idle.waiter);
    }
}

#endif
