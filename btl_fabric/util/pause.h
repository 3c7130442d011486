/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Exponential back-off for an optimisation that can do harm, such as datagrams. Each time the
 * optimisation does harm, it is paused. A pause that begins soon after the previous one has ended
 * lasts about four times as long.
 */
#ifndef FAB_PAUSE_H
#define FAB_PAUSE_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

#define FAB_SHORT_PAUSE (100 * FAB_MILLISECOND)
#define FAB_LONGEST_PAUSE (100 * FAB_SECOND)
/* This long after a pause has ended, the back-off starts again from the shortest pause. */
#define FAB_PAUSES_FORGOTTEN_AFTER (10 * FAB_SECOND)

/* A zeroed struct means that there has been no pause yet. */
struct fab_pause {
    fab_time until;
    fab_time length;
};

static inline bool fab_is_paused(const struct fab_pause *pause, fab_time now)
{
    return now < pause->until;
}

/* A call during a pause does not extend it, as the harm was done before the pause began. */
static inline void fab_begin_pause(struct fab_pause *pause, fab_time shortest, fab_time now)
{
    if (fab_is_paused(pause, now)) {
        return;
    }
    if (now - pause->until > FAB_PAUSES_FORGOTTEN_AFTER) {
        pause->length = 0;
    }
    pause->length = fab_shorter(4 * pause->length + shortest, FAB_LONGEST_PAUSE);
    pause->until = now + pause->length;
}

#endif
