/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A rank that waits in MPI calls progress back to back. So the ticker opens a sample, and the next
 * progress call closes it: if that comes at once, the rank was inside MPI. "At once" goes by the
 * thread's own processor time too, since on a shared core it may have been waiting for its turn.
 */
#include "btl_fabric/engine/presence.h"

#include <sys/resource.h>

#define SAMPLE_INTERVAL (9 * FAB_MILLISECOND)
#define AT_ONCE (50 * FAB_MICROSECOND)
/* After a longer gap between ticks, the whole process has been stopped. */
#define HEAVIEST FAB_SECOND

static fab_time read_clock(clockid_t clock)
{
    struct timespec used = {0};

    (void) clock_gettime(clock, &used);
    return used.tv_sec * FAB_SECOND + used.tv_nsec;
}

void fab_presence_open_sample(struct fab_presence *presence, const struct fab_mutex *lock)
{
    fab_time now = FAB_PEEK(presence->wanted) ? fab_now() : 0;
    fab_time weight = presence->ticked_at != 0 ? now - presence->ticked_at : SAMPLE_INTERVAL;

    if (now == 0 || weight < SAMPLE_INTERVAL) {
        return;
    }
    presence->ticked_at = now;
    if (!fab_presence_has_sample(presence)) {
        FAB_POKE(presence->is_certain, FAB_PEEK(lock->state) != FAB_MUTEX_FREE);
        FAB_POKE(presence->used, read_clock(FAB_PEEK(presence->clock)));
        FAB_POKE(presence->opened_at, fab_now());
    }
    atomic_fetch_add(&presence->weight, fab_shorter(weight, HEAVIEST));
}

/* Reads the sample before it takes the weight, as the ticker may then open the next. */
FAB_COLD void fab_presence_close_sample(struct fab_presence *presence)
{
    struct rusage usage = {0};
    clockid_t clock = 0;
    fab_time now;
    fab_time delay;
    fab_time used;
    fab_time weight;
    bool is_certain;
    bool slept;

    if (atomic_load(&presence->weight) == 0) {
        return;
    }
    now = fab_now();
    delay = now - FAB_PEEK(presence->opened_at);
    used = read_clock(CLOCK_THREAD_CPUTIME_ID) - FAB_PEEK(presence->used);
    is_certain = FAB_PEEK(presence->is_certain);
    weight = atomic_exchange(&presence->weight, 0);

    (void) getrusage(RUSAGE_THREAD, &usage);
    (void) pthread_getcpuclockid(pthread_self(), &clock);
    slept = atomic_exchange(&presence->sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
    if (atomic_exchange(&presence->clock, clock) != clock) {
        used = 0;
    }
    FAB_POKE(presence->seen_at, now);

    if (delay < AT_ONCE || (is_certain && weight < 2 * SAMPLE_INTERVAL)
        || (used < AT_ONCE
            && (!slept || (presence->sleeps_inside && weight < 3 * SAMPLE_INTERVAL)))) {
        atomic_fetch_add(&presence->inside, weight);
    } else if (used >= AT_ONCE) {
        atomic_fetch_add(&presence->working, weight);
    }
}
