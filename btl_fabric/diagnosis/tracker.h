/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps track of what the rank is doing, and since when. The tracker runs on the answering thread.
 */
#ifndef FAB_TRACKER_H
#define FAB_TRACKER_H

#include "btl_fabric/diagnosis/profile.h"
#include "btl_fabric/diagnosis/agent_config.h"
#include "btl_fabric/diagnosis/threads.h"

#define FAB_CHECK_INTERVAL (500 * FAB_MILLISECOND)

/* When the rank was last seen to do each thing. */
struct fab_sightings {
    fab_time in_mpi;
    fab_time in_another_call; /* in a call other than that of the latest sample */
    fab_time working;         /* computing, or out of MPI for too long to count as waiting */
    fab_time using_processor;
    fab_time moving_data;
    fab_time with_lively_threads;
    fab_time releasing_lock; /* the transport's lock */
    fab_time with_known_sequences;
};

struct fab_tracker {
    const struct fab_agent_config *config;
    struct fab_profile *profile; /* NULL unless a report is kept */
    fab_time began_at;
    struct fab_sightings seen;

    /* The samples */
    fab_time interval;
    fab_time ticked_at;
    fab_time opened_at;
    fab_time processor_at_opening; /* processor time of the latest sample's thread */
    /*
     * The time that has passed since the last sample was collected. It is added to `inside`, to
     * `working` or to neither, depending on what the next sample shows.
     */
    fab_time weight;
    fab_time late_sample_at; /* when a sample last seemed to follow some work */
    fab_time stack_wanted_until;
    struct fab_sample latest;
    unsigned jitter;
    fab_time inside;
    fab_time working; /* time spent computing outside MPI since the last traffic check */

    /* The traffic checks */
    fab_time checked_at;
    fab_time processor_at_check;
    double working_share;
    struct fab_sequences sequences;
    fab_time sequences_due_at;
    struct fab_threads threads;

    /* The reporter thread also reads these two fields, for the stall report. */
    _Atomic fab_time quiet_for;
    atomic_ullong moves; /* the number of traffic checks that have seen data move */
};

/*
 * With `profiles`, the tracker keeps a profile and samples more often. Returns false if out of
 * memory.
 */
bool fab_tracker_open(struct fab_tracker *tracker, const struct fab_agent_config *config,
                      bool profiles);
void fab_tracker_close(struct fab_tracker *tracker);

/* Returns the time of the next tick. Takes no samples until the rank `has_started`. */
fab_time fab_tracker_tick(struct fab_tracker *tracker, bool has_started);

void fab_tracker_want_stacks(struct fab_tracker *tracker);
void fab_tracker_describe(struct fab_tracker *tracker, struct fab_status *status);

#endif
