/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How deeply to fill a socket. A fast one is bound by the kernel's copies. On some machines these
 * run best with little in flight, which stays in the cache, and on others with a few large chunks,
 * which cost fewer requests. So a link now and then tries the other depth, and keeps the faster.
 */
#ifndef FAB_DEPTH_H
#define FAB_DEPTH_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

/* All zero is a new link, which starts out shallow. */
struct fab_depth {
    bool deep;
    bool can_be_fast;
    unsigned back_off;     /* stretches of bytes to let pass before the next trial */
    unsigned stretches;    /* that have passed */
    fab_time time_to_beat; /* 0 except during a trial */
    size_t bytes;          /* these two are the current stretch's */
    fab_time time;
};

/* A chunk that was cut for the current depth kept the link busy for `time`. */
void fab_depth_measure(struct fab_depth *depth, size_t length, fab_time time);

#endif
