/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts a job's ranks by what they do, and by where in the program they do it. */
#ifndef FAB_ACTIVITY_H
#define FAB_ACTIVITY_H

#include "btl_fabric/diagnosis/words.h"

enum {
    FAB_NOTABLE_MILLISECONDS = 3000, /* a shorter wait, absence or silence is no finding */
    FAB_GROUPS_MAX = 64
};

enum fab_activity {
    FAB_RANK_DEAD,
    FAB_RANK_UNREACHABLE,
    FAB_RANK_STOPPED,
    FAB_RANK_STUCK,   /* inside the transport, with its lock */
    FAB_RANK_AWAY,    /* has made no MPI call */
    FAB_RANK_WORKING, /* computes between MPI calls or beside one, and moves no message */
    FAB_RANK_WAITING,
    FAB_RANK_COMMUNICATING,
    FAB_RANK_STARTING,
    FAB_RANK_ENDING, /* past the barrier of MPI_Finalize */
    FAB_RANK_UNASKED,
    FAB_ACTIVITY_COUNT
};

extern const char *const fab_activity_names[FAB_ACTIVITY_COUNT];

/* The ranks that do the same, and with a `site`, also were last seen at the same call. */
struct fab_group {
    enum fab_activity activity;
    const struct fab_call_site *site; /* NULL for any */
    size_t count;
    size_t first_rank;
    uint64_t shortest; /* for how long; 0 where that is not known */
    uint64_t longest;
};

struct fab_census {
    const struct fab_job *job;
    uint64_t notable;
    struct fab_group by_activity[FAB_ACTIVITY_COUNT];
    /* The smallest first, as the odd ones are what a user looks for. Further ones are left out. */
    size_t group_count;
    struct fab_group by_site[FAB_GROUPS_MAX];
};

/* `notable` is for how long a rank must have waited, or stayed away, to be called so. */
void fab_take_census(const struct fab_job *job, uint64_t notable, struct fab_census *census);

enum fab_activity fab_activity_of(const struct fab_status *status, uint64_t notable);

struct fab_ranks fab_ranks_of(const struct fab_census *census, const struct fab_group *group);

/* Whether the MPI function can return only once some message has moved. */
bool fab_call_blocks(const struct fab_call_site *site);

/* Whether it only tests, and returns at once. */
bool fab_call_polls(const struct fab_call_site *site);

#endif
