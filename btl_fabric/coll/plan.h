/* SPDX-License-Identifier: BSD-3-Clause */
/* A plan is a call with its algorithm and its segments, as one rank sees it. */
#ifndef FAB_COLL_PLAN_H
#define FAB_COLL_PLAN_H

#include "btl_fabric/coll/schedule.h"
#include "btl_fabric/util/basics.h"

struct fab_range {
    size_t start;
    size_t length;
};

struct fab_plan;

/* An algorithm is a pure function: it only writes the steps of one segment into the schedule. */
typedef void fab_algorithm(const struct fab_plan *plan, size_t segment,
                           struct fab_schedule *schedule);

struct fab_plan {
    const struct fab_coll_call *call;
    const struct fab_placement *placement;
    fab_algorithm *algorithm;
    size_t segments;
    uint32_t host; /* `host` and `position` are this rank's */
    uint32_t position;
    enum fab_buffer_name input; /* FAB_OUTPUT in a call that is in place */
    /* A part of the output that must be moved to the start of the buffer after the last segment. */
    struct fab_range misplaced;
};

static inline bool fab_is_rooted(const struct fab_coll_call *call)
{
    return call->kind == FAB_BCAST || call->kind == FAB_REDUCE;
}

static inline uint32_t fab_ranks_on(const struct fab_plan *plan, uint32_t host)
{
    return plan->placement->first[host + 1] - plan->placement->first[host];
}

/* The host that is `distance` places after `host` in the ring of all hosts. */
static inline uint32_t fab_host_after(const struct fab_plan *plan, uint32_t host, int64_t distance)
{
    int64_t hosts = plan->placement->hosts;

    return (uint32_t) (((host + distance) % hosts + hosts) % hosts);
}

/* Cuts `whole` into `count` parts of nearly equal length, and returns one. It may be empty. */
static inline struct fab_range fab_part(struct fab_range whole, size_t index, size_t count)
{
    size_t start = fab_scale(whole.length, index, count);

    return (struct fab_range){whole.start + start,
                              fab_scale(whole.length, index + 1, count) - start};
}

/* The part of `whole` that belongs to a segment. */
static inline struct fab_range fab_slice(const struct fab_plan *plan, struct fab_range whole,
                                         size_t segment)
{
    return fab_part(whole, segment, plan->segments);
}

/* What two ranges have in common. It may be empty. */
static inline struct fab_range fab_overlap(struct fab_range a, struct fab_range b)
{
    size_t start = fab_max(a.start, b.start);
    size_t end = fab_min(a.start + a.length, b.start + b.length);

    return (struct fab_range){start, end > start ? end - start : 0};
}

#endif
