/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each tick weighs the last sample (sampler.h) and opens the next. A sample that was taken at once
 * shows that the rank was inside MPI. Twice a second, a pulse checks whether any message has moved.
 */
#include "btl_fabric/diagnosis/presence.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "btl_fabric/diagnosis/symbols.h"

#define SAMPLE_INTERVAL (250 * FAB_MILLISECOND)
#define PROFILE_INTERVAL (20 * FAB_MILLISECOND)
#define AT_ONCE (50 * FAB_MICROSECOND)
/* No thread that only polls takes this much processor time from one progress call to the next. */
#define SOME_WORK (250 * FAB_MICROSECOND)
/* After a longer gap between ticks, the whole process has been stopped. */
#define LONGEST_GAP (2 * FAB_SECOND)
/* A rank counts as waiting while it calls progress this often, and computes at most this share. */
#define LONGEST_ABSENCE FAB_SECOND
#define WORKING_SHARE 0.25
/* A thread that uses less of a core than this is idle. */
#define IDLE_SHARE 0.005
/* A shorter wait is in no verdict, so the rank's threads and queues are not looked at for it. */
#define SHORTEST_WAIT (400 * FAB_MILLISECOND)
#define STACK_WANTED_FOR (10 * FAB_SECOND)

enum {
    /* With many communicators the sequences take long to read. That gets 1 / this of the time. */
    READING_SHARE = 1000
};

static void forget_sightings(struct fab_presence *presence, fab_time now)
{
    presence->seen = (struct fab_sightings){now, now, now, now, now, 0, now, now};
}

bool fab_presence_open(struct fab_presence *presence, const struct fab_subject *subject,
                       bool profiles)
{
    /* Where ranks share a core, all their samples together take no more of it than one rank's. */
    size_t ranks_per_core = fab_max(subject->site.local_size / (size_t) get_nprocs(), 1);

    presence->interval =
        fab_shorter((profiles ? PROFILE_INTERVAL : SAMPLE_INTERVAL) * (fab_time) ranks_per_core,
                    FAB_PULSE_INTERVAL);
    presence->subject = subject;
    presence->began_at = presence->ticked_at = presence->pulsed_at = fab_now();
    presence->jitter = subject->process->name.rank;
    (void) pthread_getcpuclockid(pthread_self(), &presence->latest.clock);
    forget_sightings(presence, presence->began_at);
    presence->profile = profiles ? calloc(1, sizeof(*presence->profile)) : NULL;
    return !profiles || presence->profile != NULL;
}

void fab_presence_close(struct fab_presence *presence)
{
    atomic_store(&presence->subject->sampler->state, FAB_SAMPLE_CLOSED);
    free(presence->profile);
}

/* Samples */

/*
 * On a shared core, a thread that is inside MPI may have to wait for its turn before it can take
 * the sample. So "at once" goes by its own processor time too, unless it has slept meanwhile.
 */
static void weigh_sample(struct fab_presence *presence, const struct fab_sample *sample)
{
    const struct fab_sample *previous = &presence->latest;
    bool is_same_thread = sample->thread == previous->thread;
    bool has_slept = sample->sleeps != previous->sleeps;
    fab_time used = is_same_thread ? sample->processor - presence->processor_at_opening : 0;
    uintptr_t caller = sample->depth > 0 ? sample->callers[0] : 0;

    if (sample->was_in_progress || sample->taken_at - presence->opened_at < AT_ONCE
        || (used < AT_ONCE && !has_slept)) {
        presence->inside += presence->weight;
        if (presence->profile != NULL) {
            fab_profile_add(presence->profile,
                            (struct fab_timed_site){sample->call, caller, presence->weight});
        }
    } else if (used >= SOME_WORK) {
        presence->working += presence->weight;
    }
    if (!is_same_thread || sample->call != previous->call || caller != previous->callers[0]) {
        presence->seen.in_another_call = sample->taken_at;
    }
    presence->seen.in_mpi = fab_longer(presence->seen.in_mpi, sample->taken_at);
    presence->weight = 0;
    presence->latest = *sample;
    presence->latest.callers[0] = caller;
    fab_threads_note_sample(&presence->threads, sample->thread);
}

static void collect_sample(struct fab_presence *presence)
{
    struct fab_sampler *sampler = presence->subject->sampler;

    if (atomic_load(&sampler->state) == FAB_SAMPLE_TAKEN) {
        weigh_sample(presence, &sampler->sample);
        atomic_store(&sampler->state, FAB_SAMPLE_CLOSED);
    }
}

static void open_sample(struct fab_presence *presence, fab_time step)
{
    struct fab_sampler *sampler = presence->subject->sampler;

    presence->weight += fab_shorter(step, LONGEST_GAP);
    FAB_POKE(sampler->wants_stack, presence->ticked_at < presence->stack_wanted_until);
    if (atomic_load(&sampler->state) == FAB_SAMPLE_CLOSED) {
        presence->processor_at_opening = fab_read_clock(presence->latest.clock);
        presence->opened_at = fab_now();
        atomic_store(&sampler->state, FAB_SAMPLE_OPEN);
    }
}

void fab_presence_want_stacks(struct fab_presence *presence)
{
    presence->stack_wanted_until = fab_now() + STACK_WANTED_FOR;
    open_sample(presence, 0);
}

/* Pulses */

/* The sequences show the messages that the transport does not carry, as over shared memory. */
static void read_queues(struct fab_presence *presence, struct fab_queues *queues, fab_time now)
{
    fab_time cost = -fab_read_clock(CLOCK_THREAD_CPUTIME_ID);
    struct fab_sequences sequences = presence->subject->read_queues(queues);

    cost += fab_read_clock(CLOCK_THREAD_CPUTIME_ID);
    presence->sequences_due_at = now + READING_SHARE * cost;
    presence->seen.with_known_sequences = now;
    if (sequences.messages != presence->sequences.messages) {
        presence->seen.moving_data = presence->seen.in_mpi = now;
    }
    if (sequences.receives != presence->sequences.receives) {
        presence->seen.in_another_call = now;
    }
    presence->sequences = sequences;
}

static void note_traffic(struct fab_presence *presence, fab_time now, fab_time step)
{
    struct fab_sightings *seen = &presence->seen;
    struct fab_pulse pulse = presence->subject->take_pulse(step);

    seen->releasing_lock = pulse.is_stuck ? seen->releasing_lock : now;
    /* A send can complete without a progress call. */
    seen->in_mpi = pulse.has_sent ? now : seen->in_mpi;
    if (pulse.has_moved) {
        seen->moving_data = seen->with_known_sequences = now;
    } else if (now >= presence->sequences_due_at) {
        read_queues(presence, &(struct fab_queues){0}, now);
    }
    atomic_fetch_add(&presence->moves, seen->moving_data == now);
    atomic_store(&presence->quiet_for, seen->with_known_sequences - seen->moving_data);
}

static void note_work(struct fab_presence *presence, fab_time now, fab_time step)
{
    struct fab_sightings *seen = &presence->seen;
    fab_time processor = fab_read_clock(presence->latest.clock);
    double share = (double) fab_shorter(presence->working, step) / (double) step;

    presence->working = 0;
    presence->working_share = (presence->working_share + share) / 2;
    if ((double) (processor - presence->processor_at_pulse) > IDLE_SHARE * (double) step) {
        seen->using_processor = now;
    }
    presence->processor_at_pulse = processor;
    if (presence->working_share > WORKING_SHARE || now - seen->in_mpi > LONGEST_ABSENCE) {
        seen->working = now;
    } else if (presence->subject->thread_multiple && now - seen->moving_data > SHORTEST_WAIT) {
        enum fab_other_threads others = fab_threads_look(&presence->threads);

        seen->working = others == FAB_THREADS_COMPUTE ? now : seen->working;
        seen->with_lively_threads = others != FAB_THREADS_PARKED ? now : seen->with_lively_threads;
    }
}

fab_time fab_presence_tick(struct fab_presence *presence, bool has_started)
{
    fab_time interval = presence->interval;
    fab_time now = fab_now();
    fab_time step = now - presence->ticked_at;

    presence->ticked_at = now;
    if (!has_started || step > LONGEST_GAP) {
        forget_sightings(presence, now);
    }
    if (!has_started) {
        return now + interval;
    }
    collect_sample(presence);
    if (now - presence->pulsed_at >= FAB_PULSE_INTERVAL - interval / 2) {
        fab_time since = fab_shorter(now - presence->pulsed_at, LONGEST_GAP);

        presence->pulsed_at = now;
        note_traffic(presence, now, since);
        note_work(presence, now, since);
    }
    open_sample(presence, step);
    /* At a fixed interval, the samples could keep meeting the same phase of the program's loop. */
    return now + interval / 2 + interval * (rand_r(&presence->jitter) % 256) / 256;
}

/* The status */

static void describe_places(struct fab_presence *presence, struct fab_status *status)
{
    const struct fab_sample *latest = &presence->latest;

    if (latest->call != 0) {
        status->last_seen = fab_name_call_site(latest->call, latest->callers[0], status);
    }
    if (presence->profile != NULL) {
        fab_profile_describe(presence->profile, status);
    }
    for (size_t i = 0; latest->depth > 1 && i < latest->depth; i++) {
        status->stack[status->frame_count++] = fab_name_caller(latest->callers[i], status);
    }
}

void fab_presence_describe(struct fab_presence *presence, struct fab_status *status)
{
    const struct fab_sightings *seen = &presence->seen;
    fab_time now = fab_now();

    if (now - presence->ticked_at > LONGEST_GAP) {
        forget_sightings(presence, now);
    }
    collect_sample(presence);
    if (seen->with_known_sequences - seen->moving_data > SHORTEST_WAIT) {
        read_queues(presence, &status->queues, now);
    }
    status->elapsed = fab_milliseconds(now - presence->began_at);
    status->inside = fab_min(fab_milliseconds(presence->inside), status->elapsed);
    status->away_for = fab_milliseconds(presence->ticked_at - seen->in_mpi);
    status->quiet_for = fab_milliseconds(seen->with_known_sequences - seen->moving_data);
    status->waiting_for =
        fab_milliseconds(seen->in_mpi - fab_longer(seen->working, seen->moving_data));
    status->idle_for = fab_milliseconds(presence->pulsed_at - seen->using_processor);
    status->in_call_for = fab_milliseconds(seen->in_mpi - seen->in_another_call);
    status->locked_for = fab_milliseconds(presence->pulsed_at - seen->releasing_lock);
    status->threads_may_wake = presence->pulsed_at - seen->with_lively_threads < FAB_SECOND;
    status->moves = atomic_load(&presence->moves);
    describe_places(presence, status);
}
