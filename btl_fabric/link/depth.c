/* SPDX-License-Identifier: BSD-3-Clause */
/* A trial is one stretch of bytes, which has to take less time than the stretch before it. */
#include "btl_fabric/link/depth.h"

#define STRETCH (8 * FAB_MIB)
/* On a slower link the network is the limit, and a deep queue would only hold up the packets. */
#define SLOWEST_STRETCH (16 * FAB_MILLISECOND)

enum {
    WORTHWHILE_PERCENT = 97,
    BACK_OFF_MAX = 16
};

static void start_stretch(struct fab_depth *depth, fab_time time_to_beat)
{
    depth->bytes = 0;
    depth->time = 0;
    depth->time_to_beat = time_to_beat;
}

/* A win may have been luck, so the loser soon gets another try. */
static void end_trial(struct fab_depth *depth, bool won)
{
    depth->deep = won ? depth->deep : !depth->deep;
    depth->back_off = won ? 1 : (unsigned) fab_min(4 * depth->back_off + 1, BACK_OFF_MAX);
    depth->stretches = 0;
    start_stretch(depth, 0);
}

static void end_stretch(struct fab_depth *depth)
{
    depth->can_be_fast |= depth->time < SLOWEST_STRETCH;
    if (depth->can_be_fast && depth->stretches++ == depth->back_off) {
        depth->deep = !depth->deep;
        start_stretch(depth, 1 + depth->time * WORTHWHILE_PERCENT / 100);
    } else {
        start_stretch(depth, 0);
    }
}

void fab_depth_measure(struct fab_depth *depth, size_t length, fab_time time)
{
    size_t within = fab_min(length, STRETCH - depth->bytes);
    bool whole = depth->bytes + within == STRETCH;

    depth->bytes += within;
    depth->time += (fab_time) fab_scale((uint64_t) time, within, length);
    if (depth->time_to_beat > 0 && (whole || depth->time >= depth->time_to_beat)) {
        end_trial(depth, depth->time < depth->time_to_beat);
    } else if (whole) {
        end_stretch(depth);
    }
}
