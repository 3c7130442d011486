/* SPDX-License-Identifier: BSD-3-Clause */
/* Groups a job's ranks by what they are doing, and by where in the program they are doing it. */
#ifndef FAB_ACTIVITY_H
#define FAB_ACTIVITY_H

#include "btl_fabric/diagnosis/words.h"

enum {
    /* The doctor reports no wait, absence from MPI or silent link that is shorter than this. */
    FAB_NOTABLE_MILLISECONDS = 3000,
    FAB_GROUPS_MAX = 64
};

enum fab_activity {
    FAB_RANK_DEAD,
    FAB_RANK_UNREACHABLE,
    FAB_RANK_STOPPED,
    FAB_RANK_STUCK,   /* a thread holds the transport's lock and does not release it */
    FAB_RANK_AWAY,    /* has made no MPI call for a notable time */
    FAB_RANK_WORKING, /* computes between or alongside MPI calls, and moves no message */
    FAB_RANK_WAITING,
    FAB_RANK_COMMUNICATING,
    FAB_RANK_STARTING,
    FAB_RANK_ENDING, /* past the barrier of MPI_Finalize */
    FAB_RANK_UNASKED,
    FAB_ACTIVITY_COUNT
};

extern const char *const fab_activity_names[FAB_ACTIVITY_COUNT];

/* The ranks that have the same activity and, if `site` is set, were last seen at that call site. */
struct fab_group {
    enum fab_activity activity;
    const struct fab_call_site *site; /* NULL for any */
    size_t count;
    size_t first_rank;
    uint64_t shortest; /* time that a member has spent in the activity; 0 if unknown */
    uint64_t longest;
};

struct fab_census {
    const struct fab_job *job;
    uint64_t notable;
    struct fab_group by_activity[FAB_ACTIVITY_COUNT];
    /*
     * `by_site` has the smallest group first, because a user looks for the ranks that differ from
     * the rest. Ranks that would need more than FAB_GROUPS_MAX groups are left out.
     */
    size_t group_count;
    struct fab_group by_site[FAB_GROUPS_MAX];
};

/*
 * A rank counts as waiting, outside MPI or stuck only after `notable` milliseconds in that state.
 */
void fab_take_census(const struct fab_job *job, uint64_t notable, struct fab_census *census);

enum fab_activity fab_activity_of(const struct fab_status *status, uint64_t notable);

struct fab_ranks fab_ranks_of(const struct fab_census *census, const struct fab_group *group);

/* Whether the MPI function can return only once some message has moved. */
bool fab_call_blocks(const struct fab_call_site *site);

/* Whether the MPI function only tests for an event, and returns at once. */
bool fab_call_polls(const struct fab_call_site *site);

#endif
