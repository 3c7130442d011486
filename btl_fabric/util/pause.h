/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Exponential back-off for a shortcut that can do harm, such as datagrams. Each time it does, it
 * rests, and four times as long if that was soon after the last rest.
 */
#ifndef FAB_PAUSE_H
#define FAB_PAUSE_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

#define FAB_SHORT_PAUSE (100 * FAB_MILLISECOND)
#define FAB_LONGEST_PAUSE (100 * FAB_SECOND)
/* After this long without harm, the next pause is a first one again. */
#define FAB_PAUSES_FORGOTTEN_AFTER (10 * FAB_SECOND)

/* All zeroes is a shortcut that has never been paused. */
struct fab_pause {
    fab_time until;
    fab_time length;
};

static inline bool fab_is_paused(const struct fab_pause *pause, fab_time now)
{
    return now < pause->until;
}

/* Harm that shows during a pause was done before it, and so does not make it longer. */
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
