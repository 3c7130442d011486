/* SPDX-License-Identifier: BSD-3-Clause */
/* What a job's answers add up to. The doctor, the stall report and the report file all use this. */
#ifndef FAB_VERDICT_H
#define FAB_VERDICT_H

#include "btl_fabric/util/text.h"
#include "btl_fabric/lookout/status.h"

enum {
    FAB_NOTABLE_MILLISECONDS = 3000 /* a shorter wait, absence or silence is no finding */
};

enum fab_activity {
    FAB_RANK_DEAD,
    FAB_RANK_UNREACHABLE,
    FAB_RANK_STOPPED,
    FAB_RANK_AWAY,    /* has made no MPI call */
    FAB_RANK_WORKING, /* computes between MPI calls, and moves no message */
    FAB_RANK_WAITING,
    FAB_RANK_COMMUNICATING,
    FAB_RANK_STARTING,
    FAB_RANK_ENDING, /* past the barrier of MPI_Finalize */
    FAB_RANK_UNASKED,
    FAB_ACTIVITY_COUNT
};

/* The gravest first. */
enum fab_condition {
    FAB_DEAD_RANK,
    FAB_UNREACHABLE_HOST,
    FAB_STOPPED_RANK,
    FAB_CUT_LINK,
    FAB_LOSSY_LINK,
    FAB_CONGESTED_LINK,
    FAB_DEADLOCK,
    FAB_COMPUTING_RANK,
    FAB_INCOMPLETE,
    FAB_HEALTHY,
    FAB_CONDITION_COUNT
};

extern const char *const fab_activity_names[FAB_ACTIVITY_COUNT];
extern const char *const fab_condition_names[FAB_CONDITION_COUNT];

struct fab_finding {
    enum fab_condition condition;
    struct fab_text text;
};

/* The ranks that do the same. */
struct fab_group {
    size_t count;
    uint64_t shortest; /* for how long; 0 where that is not known */
    uint64_t longest;
};

struct fab_diagnosis {
    struct fab_group groups[FAB_ACTIVITY_COUNT];
    size_t count; /* at least 1; the first is the verdict */
    struct fab_finding findings[FAB_CONDITION_COUNT];
    const struct fab_job *job;
    uint64_t notable;
};

/* `notable` is for how long a rank must have waited, or stayed away, to be called so. */
void fab_diagnose(const struct fab_job *job, uint64_t notable, struct fab_diagnosis *diagnosis);

enum fab_activity fab_activity_of(const struct fab_status *status, uint64_t notable);

/* Whether some rank waits, for a reason that was found. A slow link that moves data is none. */
bool fab_is_stall(const struct fab_diagnosis *diagnosis);

/* These add "ranks 0-3 and 7" and "h1 and h2", and shorten a long list. */
void fab_add_ranks(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                   enum fab_activity activity);
void fab_add_hosts(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                   enum fab_activity activity);

/* Adds "rank 2 on h3". */
void fab_add_rank(struct fab_text *text, const struct fab_job *job, uint64_t rank);

/* These add such as "41 s" or "2 h 5 min", and "1.5 MB". */
void fab_add_duration(struct fab_text *text, uint64_t milliseconds);
void fab_add_bytes(struct fab_text *text, double bytes);

#endif
