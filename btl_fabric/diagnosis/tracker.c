/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tracks what the rank is doing. Each tick evaluates the last sample (see sampler.h) and opens the
 * next. A sample that was taken at once shows that the rank was inside MPI. Twice a second, a
 * traffic check finds out whether any message has moved.
 */
#include "btl_fabric/diagnosis/tracker.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "btl_fabric/diagnosis/symbols.h"

#define SAMPLE_INTERVAL (250 * FAB_MILLISECOND)
#define PROFILE_INTERVAL (20 * FAB_MILLISECOND)
#define AT_ONCE (50 * FAB_MICROSECOND)
/* A thread that only polls uses less processor time than this between two progress calls. */
#define SOME_WORK (250 * FAB_MICROSECOND)
/* A late sample shows work only if another came less than this before it. */
#define LATE_SAMPLES_APART (2 * FAB_SECOND)
/* A longer gap than this between two ticks means that the whole process was stopped. */
#define LONGEST_GAP (2 * FAB_SECOND)
/*
 * A rank counts as waiting while it calls progress at least once in LONGEST_ABSENCE, and computes
 * for at most WORKING_SHARE of the time.
 */
#define LONGEST_ABSENCE FAB_SECOND
#define WORKING_SHARE 0.25
/* A thread that uses less of a core than this is idle. */
#define IDLE_SHARE 0.005
/*
 * The rank's other threads and MPI's matching queues are inspected for the status only after no
 * data has moved for this long. A shorter wait is never reported, so the work would be wasted.
 */
#define SHORTEST_WAIT (400 * FAB_MILLISECOND)
#define STACK_WANTED_FOR (10 * FAB_SECOND)

enum {
    /*
     * Reading the sequences is slow if there are many communicators, so the periodic reads are
     * spaced to take at most 1/READING_SHARE of the time.
     */
    READING_SHARE = 1000
};

static void forget_sightings(struct fab_tracker *tracker, fab_time now)
{
    tracker->seen = (struct fab_sightings){now, now, now, now, now, 0, now, now};
}

bool fab_tracker_open(struct fab_tracker *tracker, const struct fab_agent_config *config,
                      bool profiles)
{
    /*
     * Lengthen the interval where ranks share a core, so that all their samples together cost that
     * core no more than one rank's would.
     */
    size_t ranks_per_core = fab_max(config->site.local_size / (size_t) get_nprocs(), 1);

    tracker->interval =
        fab_shorter((profiles ? PROFILE_INTERVAL : SAMPLE_INTERVAL) * (fab_time) ranks_per_core,
                    FAB_CHECK_INTERVAL);
    tracker->config = config;
    tracker->began_at = tracker->ticked_at = tracker->checked_at = fab_now();
    tracker->jitter = config->process->name.rank;
    (void) pthread_getcpuclockid(pthread_self(), &tracker->latest.clock);
    forget_sightings(tracker, tracker->began_at);
    tracker->profile = profiles ? calloc(1, sizeof(*tracker->profile)) : NULL;
    return !profiles || tracker->profile != NULL;
}

void fab_tracker_close(struct fab_tracker *tracker)
{
    atomic_store(&tracker->config->sampler->state, FAB_SAMPLE_CLOSED);
    free(tracker->profile);
}

/* Samples */

/*
 * Counts the time that the sample stands for as inside MPI if the sample was taken at once. On a
 * shared core, a thread inside MPI may have to wait for the processor before it can take the
 * sample. A sample therefore also counts as taken at once if the thread has used almost no
 * processor time since it was opened, and has not slept since the previous sample.
 */
static void weigh_sample(struct fab_tracker *tracker, const struct fab_sample *sample)
{
    const struct fab_sample *previous = &tracker->latest;
    bool is_same_thread = sample->thread == previous->thread;
    bool has_slept = !is_same_thread || sample->sleeps != previous->sleeps;
    fab_time used = is_same_thread ? sample->processor - tracker->processor_at_opening : 0;
    uintptr_t caller = sample->depth > 0 ? sample->callers[0] : 0;

    if (sample->was_in_progress || sample->taken_at - tracker->opened_at < AT_ONCE
        || (used < AT_ONCE && !has_slept)) {
        tracker->inside += tracker->weight;
        if (tracker->profile != NULL) {
            fab_profile_add(tracker->profile,
                            (struct fab_timed_site){sample->call, caller, tracker->weight});
        }
    } else if (used >= SOME_WORK) {
        /*
         * One late sample alone proves no work, because the thread's clock also counts interrupts,
         * and runs on if this thread is preempted while it opens the sample.
         */
        if (sample->taken_at - tracker->late_sample_at < LATE_SAMPLES_APART) {
            tracker->working += tracker->weight;
        }
        tracker->late_sample_at = sample->taken_at;
    }
    if (!is_same_thread || sample->call != previous->call || caller != previous->callers[0]) {
        tracker->seen.in_another_call = sample->taken_at;
    }
    tracker->seen.in_mpi = fab_longer(tracker->seen.in_mpi, sample->taken_at);
    tracker->weight = 0;
    tracker->latest = *sample;
    tracker->latest.callers[0] = caller;
    fab_threads_note_sample(&tracker->threads, sample->thread);
}

static void collect_sample(struct fab_tracker *tracker)
{
    struct fab_sampler *sampler = tracker->config->sampler;

    if (atomic_load(&sampler->state) == FAB_SAMPLE_TAKEN) {
        weigh_sample(tracker, &sampler->sample);
        atomic_store(&sampler->state, FAB_SAMPLE_CLOSED);
    }
}

static void open_sample(struct fab_tracker *tracker, fab_time step)
{
    struct fab_sampler *sampler = tracker->config->sampler;

    tracker->weight += fab_shorter(step, LONGEST_GAP);
    FAB_POKE(sampler->wants_stack, tracker->ticked_at < tracker->stack_wanted_until);
    if (atomic_load(&sampler->state) == FAB_SAMPLE_CLOSED) {
        tracker->processor_at_opening = fab_read_clock(tracker->latest.clock);
        tracker->opened_at = fab_now();
        atomic_store(&sampler->state, FAB_SAMPLE_OPEN);
    }
}

void fab_tracker_want_stacks(struct fab_tracker *tracker)
{
    tracker->stack_wanted_until = fab_now() + STACK_WANTED_FOR;
    open_sample(tracker, 0);
}

/* Traffic checks */

/*
 * The sequence numbers also reveal messages that the transport does not carry, such as those that
 * go over MPI's own shared memory.
 */
static void read_queues(struct fab_tracker *tracker, struct fab_queues *queues, fab_time now)
{
    fab_time cost = -fab_read_clock(CLOCK_THREAD_CPUTIME_ID);
    struct fab_sequences sequences = tracker->config->read_queues(queues);

    cost += fab_read_clock(CLOCK_THREAD_CPUTIME_ID);
    tracker->sequences_due_at = now + READING_SHARE * cost;
    tracker->seen.with_known_sequences = now;
    if (sequences.messages != tracker->sequences.messages) {
        tracker->seen.moving_data = tracker->seen.in_mpi = now;
    }
    if (sequences.receives != tracker->sequences.receives) {
        tracker->seen.in_another_call = now;
    }
    tracker->sequences = sequences;
}

static void note_traffic(struct fab_tracker *tracker, fab_time now, fab_time step)
{
    struct fab_sightings *seen = &tracker->seen;
    struct fab_traffic_check check = tracker->config->check_traffic(step);

    seen->releasing_lock = check.is_stuck ? seen->releasing_lock : now;
    /*
     * A send that completes at once makes no progress call, and so takes no sample. That the
     * program has sent something still proves that it has been in MPI.
     */
    seen->in_mpi = check.has_sent ? now : seen->in_mpi;
    if (check.has_moved) {
        seen->moving_data = seen->with_known_sequences = now;
    } else if (now >= tracker->sequences_due_at) {
        read_queues(tracker, &(struct fab_queues){0}, now);
    }
    atomic_fetch_add(&tracker->moves, seen->moving_data == now);
    atomic_store(&tracker->quiet_for, seen->with_known_sequences - seen->moving_data);
}

static void note_work(struct fab_tracker *tracker, fab_time now, fab_time step)
{
    struct fab_sightings *seen = &tracker->seen;
    fab_time processor = fab_read_clock(tracker->latest.clock);
    double share = (double) fab_shorter(tracker->working, step) / (double) step;

    tracker->working = 0;
    tracker->working_share = (tracker->working_share + share) / 2;
    if ((double) (processor - tracker->processor_at_check) > IDLE_SHARE * (double) step) {
        seen->using_processor = now;
    }
    tracker->processor_at_check = processor;
    if (tracker->working_share > WORKING_SHARE || now - seen->in_mpi > LONGEST_ABSENCE) {
        seen->working = now;
    } else if (tracker->config->thread_multiple && now - seen->moving_data > SHORTEST_WAIT) {
        enum fab_other_threads others = fab_threads_look(&tracker->threads);

        seen->working = others == FAB_THREADS_COMPUTE ? now : seen->working;
        seen->with_lively_threads = others != FAB_THREADS_PARKED ? now : seen->with_lively_threads;
    }
}

fab_time fab_tracker_tick(struct fab_tracker *tracker, bool has_started)
{
    fab_time interval = tracker->interval;
    fab_time now = fab_now();
    fab_time step = now - tracker->ticked_at;

    tracker->ticked_at = now;
    if (!has_started || step > LONGEST_GAP) {
        forget_sightings(tracker, now);
    }
    if (!has_started) {
        return now + interval;
    }
    collect_sample(tracker);
    if (now - tracker->checked_at >= FAB_CHECK_INTERVAL - interval / 2) {
        fab_time since = fab_shorter(now - tracker->checked_at, LONGEST_GAP);

        tracker->checked_at = now;
        note_traffic(tracker, now, since);
        note_work(tracker, now, since);
    }
    open_sample(tracker, step);
    /* Randomise the interval, so that the samples do not fall into step with the program's loop. */
    return now + interval / 2 + interval * (rand_r(&tracker->jitter) % 256) / 256;
}

/* The status */

static void describe_places(struct fab_tracker *tracker, struct fab_status *status)
{
    const struct fab_sample *latest = &tracker->latest;

    if (latest->call != 0) {
        status->last_seen = fab_name_call_site(latest->call, latest->callers[0], status);
    }
    if (tracker->profile != NULL) {
        fab_profile_describe(tracker->profile, status);
    }
    for (size_t i = 0; latest->depth > 1 && i < latest->depth; i++) {
        status->stack[status->frame_count++] = fab_name_caller(latest->callers[i], status);
    }
}

void fab_tracker_describe(struct fab_tracker *tracker, struct fab_status *status)
{
    const struct fab_sightings *seen = &tracker->seen;
    fab_time now = fab_now();

    if (now - tracker->ticked_at > LONGEST_GAP) {
        forget_sightings(tracker, now);
    }
    collect_sample(tracker);
    if (seen->with_known_sequences - seen->moving_data > SHORTEST_WAIT) {
        read_queues(tracker, &status->queues, now);
    }
    status->elapsed = fab_milliseconds(now - tracker->began_at);
    status->inside = fab_min(fab_milliseconds(tracker->inside), status->elapsed);
    status->away_for = fab_milliseconds(tracker->ticked_at - seen->in_mpi);
    status->quiet_for = fab_milliseconds(seen->with_known_sequences - seen->moving_data);
    status->waiting_for =
        fab_milliseconds(seen->in_mpi - fab_longer(seen->working, seen->moving_data));
    status->idle_for = fab_milliseconds(tracker->checked_at - seen->using_processor);
    status->in_call_for = fab_milliseconds(seen->in_mpi - seen->in_another_call);
    status->locked_for = fab_milliseconds(tracker->checked_at - seen->releasing_lock);
    status->threads_may_wake = tracker->checked_at - seen->with_lively_threads < FAB_SECOND;
    status->moves = atomic_load(&tracker->moves);
    describe_places(tracker, status);
}
