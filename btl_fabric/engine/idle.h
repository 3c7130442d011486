/* SPDX-License-Identifier: BSD-3-Clause */
/* Sleeping instead of spinning, for btl_fabric_wait=adaptive and for the progress thread. */
#ifndef FAB_IDLE_H
#define FAB_IDLE_H

#include "btl_fabric/provider/waiter.h"
#include "btl_fabric/transport.h"

struct fab_idle {
    struct fab_waiter *waiter; /* NULL unless the settings ask for sleep */
    unsigned sleepers;
    unsigned untimed_calls; /* still to come, before idleness is measured again */
    unsigned quick_calls;   /* in a row, since the last sleep */
    bool crowded;           /* the last yield ran another process */
    fab_time returned_at;
    fab_time idleness;
    fab_time step;
};

static inline bool fab_settings_sleep(const struct fab_settings *settings)
{
    return settings->adaptive_wait || settings->progress_thread;
}

/* Reading the clock would slow a lively exchange, so the first calls after an event do without. */
static inline void fab_idle_note_events(struct fab_idle *rest)
{
    const unsigned untimed_calls = 64;

    rest->untimed_calls = rest->crowded ? 0 : untimed_calls;
    rest->idleness = 0;
    rest->step = 0;
}

/* Returns when the progress call began, or 0 for one that is not timed. */
static inline fab_time fab_idle_begin_call(struct fab_idle *rest)
{
    if (rest->untimed_calls == 0) {
        return fab_now();
    }
    rest->untimed_calls--;
    return 0;
}

/* Follows the opening of the domains. */
int fab_idle_open(struct fab_transport *transport);
void fab_idle_close(struct fab_transport *transport);

/* These two release the lock while they sleep. */
void fab_sleep_until_work(struct fab_transport *transport, fab_time timeout);

/* Ends a fruitless progress call that began at `called_at`: by returning, yielding or sleeping. */
void fab_idle_back_off(struct fab_transport *transport, fab_time called_at);

#endif
