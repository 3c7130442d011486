/* SPDX-License-Identifier: BSD-3-Clause */
/* Sleeping instead of spinning, for btl_fabric_wait=adaptive and for the progress thread. */
#ifndef FAB_REST_H
#define FAB_REST_H

#include "btl_fabric/progress/waiter.h"
#include "btl_fabric/transport.h"

struct fab_rest {
    struct fab_waiter *waiter; /* NULL unless the settings ask for sleep */
    unsigned sleepers;
    unsigned quick_calls; /* in a row, since the last sleep */
    bool crowded;         /* the last yield ran another process */
    fab_time returned_at;
    fab_time idleness;
    fab_time step;
};

static inline bool fab_settings_sleep(const struct fab_settings *settings)
{
    return settings->adaptive_wait || settings->progress_thread;
}

/* Follows the opening of the domains. */
int fab_rest_open(struct fab_transport *transport);
void fab_rest_close(struct fab_transport *transport);

/* These two release the lock while they sleep. */
void fab_sleep_until_work(struct fab_transport *transport, fab_time timeout);

/* Ends a progress call that began at `called_at`: by returning, yielding or sleeping. */
void fab_rest(struct fab_transport *transport, fab_time called_at, int events);

#endif
