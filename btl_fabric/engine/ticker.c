/* SPDX-License-Identifier: BSD-3-Clause */
/* The ticker's loop. With btl_fabric_progress_thread, it also runs callbacks and waits for data. */
#include "btl_fabric/engine/ticker.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/engine/progress.h"

/* Keeps a held message well within 2 ms. */
#define FAST_TICK (900 * FAB_MICROSECOND)
#define SLOW_TICK (10 * FAB_MILLISECOND)
#define RETRY_TICK (100 * FAB_MICROSECOND)
/*
 * A thread that a callback wakes can preempt it, and then spins in Open MPI until the callback
 * returns. Where the two share one core, a tick lets the scheduler switch back.
 */
#define CROWDED_TICK (120 * FAB_MICROSECOND)
#define TIME_SLICE (100 * FAB_MICROSECOND)

enum {
    FAST_TICKS = 10,
    CROWDED_TICKS = 150,
    TURNS_PER_TICK = 8
};

struct tempo {
    unsigned fast_ticks;    /* still to come */
    unsigned crowded_ticks; /* likewise */
    bool one_core;
};

/* Linux 6.12 and later let a thread with a short slice preempt a computing one when it wakes. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0
        && attributes.policy == SCHED_OTHER) {
        attributes.runtime = TIME_SLICE;
        (void) syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static bool has_one_core(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) == 1;
}

static void count_flushes(struct fab_transport *transport)
{
    FAB_LIST_EACH (entry, &transport->busy_peers) {
        struct fab_outbox *outbox = &FAB_CONTAINER(entry, struct fab_peer, on_busy)->outbox;

        if (outbox->open != NULL) {
            fab_count_event(transport, FAB_TIMER_FLUSHES);
            /* Nobody waited for this burst, so the next is not to be held from its start. */
            FAB_POKE(outbox->burst_length, 1);
        }
    }
}

static int take_turn(struct fab_transport *transport, bool thorough)
{
    struct fab_ticker *ticker = &transport->ticker;
    int events = fab_turn(transport, thorough);

    if (ticker->runs_callbacks) {
        ticker->in_callbacks = true;
        events += fab_run_callbacks(transport);
        ticker->in_callbacks = false;
    } else {
        fab_service_peers(transport);
    }
    return events;
}

static bool has_posts(const struct fab_transport *transport)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (transport->domains[i] != NULL && transport->domains[i]->posted > 1) {
            return true;
        }
    }
    return false;
}

/* Returns whether it did anything. */
static bool do_chores(struct fab_transport *transport)
{
    int turns = 0;

    FAB_POKE(transport->ticker.due, false);
    count_flushes(transport);
    while (turns < TURNS_PER_TICK && take_turn(transport, turns == 0) > 0) {
        turns++;
    }
    if (fab_delivery_waits(&transport->delivery)) {
        fab_wake_sleepers(transport);
    }
    return turns > 0;
}

static void nap(struct fab_ticker *ticker, fab_time length)
{
    struct timespec until = fab_timespec(fab_now() + length);

    (void) sem_clockwait(&ticker->alarm, CLOCK_MONOTONIC, &until);
}

/* Either fab_ticker_wake sees `slow`, or this sees `hurried`. */
static fab_time choose_tick(struct fab_ticker *ticker, struct tempo *tempo)
{
    if (tempo->fast_ticks == 0) {
        atomic_store(&ticker->slow, true);
    }
    if (atomic_exchange(&ticker->hurried, false)) {
        atomic_store(&ticker->slow, false);
        tempo->fast_ticks = FAST_TICKS;
    }
    if (atomic_exchange(&ticker->thread_switched, false) && tempo->one_core) {
        tempo->crowded_ticks = CROWDED_TICKS;
    }
    if (tempo->crowded_ticks > 0) {
        tempo->crowded_ticks--;
        return CROWDED_TICK;
    }
    if (tempo->fast_ticks == 0) {
        return SLOW_TICK;
    }
    tempo->fast_ticks--;
    return FAST_TICK;
}

/* Returns how long to nap: not at all, if it has slept in the waiter. */
static fab_time tick(struct fab_transport *transport, fab_time length)
{
    struct fab_ticker *ticker = &transport->ticker;
    bool host_is_away = !atomic_exchange(&ticker->host_polled, false);
    bool background = transport->settings.progress_thread;
    bool worked;

    FAB_POKE(ticker->due, true);
    if (!host_is_away && !FAB_PEEK(ticker->holding)) {
        return background ? FAST_TICK : length;
    }
    if (!fab_mutex_try(&transport->lock)) {
        return FAB_PEEK(ticker->holding) ? RETRY_TICK : length;
    }
    worked = do_chores(transport);
    if (length > FAST_TICK && (fab_has_retries(transport) || (worked && has_posts(transport)))) {
        length = FAST_TICK;
    }
    if (ticker->runs_callbacks && host_is_away) {
        fab_sleep_until_work(transport, worked ? RETRY_TICK : length);
        length = 0;
    }
    fab_unlock(transport);
    return length;
}

static void *run(void *argument)
{
    struct fab_ticker *ticker = argument;
    struct tempo tempo = {.fast_ticks = FAST_TICKS, .one_core = has_one_core()};

    (void) prctl(PR_SET_NAME, "btl-fabric-tick");
    ask_for_short_slices();
    while (!atomic_load(&ticker->stopping)) {
        fab_time length = tick(ticker->transport, choose_tick(ticker, &tempo));

        if (length > 0) {
            nap(ticker, length);
        }
    }
    return NULL;
}

static void end_sleep(struct fab_ticker *ticker)
{
    sem_post(&ticker->alarm);
    if (ticker->transport->settings.progress_thread) {
        fab_waiter_wake(ticker->transport->rest.waiter);
    }
}

FAB_COLD void fab_ticker_wake(struct fab_ticker *ticker)
{
    atomic_store(&ticker->hurried, true);
    if (atomic_exchange(&ticker->slow, false)) {
        end_sleep(ticker);
    }
}

int fab_ticker_start(struct fab_transport *transport)
{
    struct fab_ticker *ticker = &transport->ticker;
    sigset_t all;
    sigset_t before;
    int error;

    ticker->transport = transport;
    sem_init(&ticker->alarm, 0, 0);
    sigfillset(&all);
    /* Blocked, a fault in the application's memory would end the process without a report. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(&ticker->thread, NULL, run, ticker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ticker->started = error == 0;
    return -error;
}

void fab_ticker_stop(struct fab_ticker *ticker)
{
    if (ticker->started) {
        atomic_store(&ticker->stopping, true);
        end_sleep(ticker);
        pthread_join(ticker->thread, NULL);
        atomic_store(&ticker->slow, false);
        ticker->started = false;
    }
}

void fab_run_in_background(struct fab_transport *transport, bool running)
{
    const struct timespec pause = fab_timespec(RETRY_TICK);

    fab_lock(transport);
    transport->ticker.runs_callbacks = running && transport->settings.progress_thread;
    while (!running && transport->ticker.in_callbacks) {
        fab_unlock(transport);
        nanosleep(&pause, NULL);
        fab_lock(transport);
    }
    fab_unlock(transport);
}
