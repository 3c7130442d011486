/* SPDX-License-Identifier: BSD-3-Clause */
/* The ticker's loop. With btl_fabric_progress_thread, it also runs callbacks and waits for data. */
#include "btl_fabric/engine/ticker.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>

#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/tick_state.h"
#include "btl_fabric/engine/progress.h"
#include "btl_fabric/engine/watch.h"
#include "btl_fabric/util/thread.h"

/* Short enough that a held message is sent well within 2 ms. */
#define FAST_TICK (900 * FAB_MICROSECOND)
#define SLOW_TICK (10 * FAB_MILLISECOND)
#define RETRY_TICK (100 * FAB_MICROSECOND)
/*
 * The tick for a process with one core, after callbacks have moved to another application thread
 * (`thread_switched`). A callback on one thread may wake a second thread, which takes the core and
 * spins until that callback has returned. The first thread would then not run until the second has
 * used up its time slice. Each wake-up of the ticker makes the scheduler choose again, so short
 * ticks let the callback finish sooner.
 */
#define SHARED_CORE_TICK (120 * FAB_MICROSECOND)

enum {
    FAST_TICKS = 10,
    SHARED_CORE_TICKS = 150,
    TURNS_PER_TICK = 32
};

/* The ticks of each kind that are still to come. */
struct schedule {
    unsigned fast_ticks;
    unsigned shared_core_ticks;
    bool one_core;
};

static bool has_one_core(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) == 1;
}

static int take_turn(struct fab_transport *transport, bool housekeeping)
{
    struct fab_ticker *ticker = &transport->ticker;
    int events = fab_turn(transport, housekeeping);

    if (ticker->runs_callbacks) {
        ticker->in_callbacks = true;
        events += fab_run_callbacks(transport);
        ticker->in_callbacks = false;
    } else {
        fab_service(transport);
    }
    return events;
}

static bool has_posts(const struct fab_transport *transport)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        const struct fab_domain *domain = transport->providers.domains[i];

        /* A single post may be only a keepalive. */
        if (domain != NULL
            && (domain->posted > 1 || (domain->streams != NULL && domain->streams->posted > 0))) {
            return true;
        }
    }
    return false;
}

/* Returns the number of turns that found work. */
static int do_housekeeping(struct fab_transport *transport)
{
    int turns = 0;

    FAB_POKE(transport->tick_state.housekeeping_due, false);
    fab_channels_note_tick(&transport->channels);
    while (turns < TURNS_PER_TICK && take_turn(transport, turns == 0) > 0) {
        turns++;
    }
    if (fab_callbacks_are_due(transport)) {
        fab_wake_sleepers(transport);
    }
    return turns;
}

/*
 * Returns the length of the next tick. `slow` is set before `hurried` is read, so that either
 * fab_hurry_ticker sees `slow` and wakes the ticker, or this function sees `hurried`.
 */
static fab_time choose_tick(struct fab_tick_state *tick_state, struct schedule *schedule)
{
    if (schedule->fast_ticks == 0) {
        atomic_store(&tick_state->slow, true);
    }
    if (atomic_exchange(&tick_state->hurried, false)) {
        atomic_store(&tick_state->slow, false);
        schedule->fast_ticks = FAST_TICKS;
    }
    if (atomic_exchange(&tick_state->thread_switched, false) && schedule->one_core) {
        schedule->shared_core_ticks = SHARED_CORE_TICKS;
    }
    if (schedule->shared_core_ticks > 0) {
        schedule->shared_core_ticks--;
        return SHARED_CORE_TICK;
    }
    if (schedule->fast_ticks == 0) {
        return SLOW_TICK;
    }
    schedule->fast_ticks--;
    return FAST_TICK;
}

/*
 * Does one tick's work. Returns how long the caller is to sleep, which is 0 if this function has
 * already slept on the providers' queues.
 */
static fab_time tick(struct fab_transport *transport, fab_time length)
{
    struct fab_tick_state *tick_state = &transport->tick_state;
    bool app_is_away = !atomic_exchange(&tick_state->app_polled, false);
    int turns;

    FAB_POKE(tick_state->housekeeping_due, true);
    if (!app_is_away && !FAB_PEEK(tick_state->holding)) {
        return transport->context.settings.progress_thread ? FAST_TICK : length;
    }
    if (!fab_mutex_try(&transport->context.lock)) {
        return FAB_PEEK(tick_state->holding) ? RETRY_TICK : length;
    }
    turns = do_housekeeping(transport);
    if (length > FAST_TICK
        && (fab_has_retries(transport) || turns == TURNS_PER_TICK
            || (turns > 0 && has_posts(transport)))) {
        length = FAST_TICK;
    }
    if (transport->ticker.runs_callbacks && app_is_away) {
        fab_sleep_until_work(transport, turns > 0 ? RETRY_TICK : length);
        length = 0;
    }
    fab_unlock(transport);
    return length;
}

static void *run(void *argument)
{
    struct fab_transport *transport = argument;
    struct schedule schedule = {.fast_ticks = FAST_TICKS, .one_core = has_one_core()};

    (void) prctl(PR_SET_NAME, "btl-fabric-tick");
    fab_thread_ask_for_short_slices();
    while (!atomic_load(&transport->ticker.stopping)) {
        bool app_is_away = !FAB_PEEK(transport->tick_state.app_polled);
        fab_time length;

        if (!fab_descriptors_are_intact(&transport->context.descriptors)) {
            return NULL;
        }
        length = tick(transport, choose_tick(&transport->tick_state, &schedule));
        /*
         * Where ranks share a core, tick less often, so that together they cost it one ticker's
         * time.
         */
        length *= transport->context.crowding;
        if (length > 0 && (length = fab_watch(transport, length, app_is_away)) > 0) {
            fab_sleep(transport, NULL, length);
        }
    }
    fab_watch_close(&transport->watch);
    return NULL;
}

int fab_ticker_start(struct fab_transport *transport)
{
    int status = fab_thread_start(&transport->ticker.thread, run, transport);

    transport->ticker.started = status == 0;
    return status;
}

void fab_ticker_stop(struct fab_transport *transport)
{
    struct fab_ticker *ticker = &transport->ticker;

    FAB_ASSERT(!fab_mutex_is_mine(&transport->context.lock));
    if (ticker->started) {
        atomic_store(&ticker->stopping, true);
        fab_wake_ticker(transport);
        pthread_join(ticker->thread, NULL);
        atomic_store(&transport->tick_state.slow, false);
        ticker->started = false;
    }
}

void fab_run_in_background(struct fab_transport *transport, bool running)
{
    fab_lock(transport);
    transport->ticker.runs_callbacks = running && transport->context.settings.progress_thread;
    while (!running && transport->ticker.in_callbacks) {
        fab_sleep(transport, &transport->context.lock, RETRY_TICK);
    }
    fab_unlock(transport);
}
