/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Draws a verdict from the statuses of a job's ranks. The doctor uses it for a running job and for
 * a report file, and the agent for the stall report.
 */
#ifndef FAB_VERDICT_H
#define FAB_VERDICT_H

#include "btl_fabric/diagnosis/activity.h"

/* The gravest first. */
enum fab_condition {
    FAB_DEAD_RANK,
    FAB_UNREACHABLE_HOST,
    FAB_STOPPED_RANK,
    FAB_STUCK_RANK,
    FAB_CUT_LINK,
    FAB_LOSSY_LINK,
    FAB_CONGESTED_LINK,
    FAB_DEADLOCK,
    FAB_UNCLEAR, /* it looks like a deadlock, but need not be one */
    FAB_COMPUTING_RANK,
    FAB_INCOMPLETE,
    FAB_HEALTHY,
    FAB_CONDITION_COUNT
};

extern const char *const fab_condition_names[FAB_CONDITION_COUNT];

struct fab_finding {
    enum fab_condition condition;
    struct fab_text text;
};

struct fab_diagnosis {
    struct fab_census census;
    size_t count; /* at least 1; the first is the verdict */
    struct fab_finding findings[FAB_CONDITION_COUNT];
};

/*
 * A rank counts as waiting, outside MPI or stuck only after `notable` milliseconds in that state.
 */
void fab_diagnose(const struct fab_job *job, uint64_t notable, struct fab_diagnosis *diagnosis);

/*
 * Whether some rank is waiting and a finding accounts for that. A lossy or congested link does not
 * count, because it still moves data.
 */
bool fab_is_stall(const struct fab_diagnosis *diagnosis);

#endif
