/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Simulates the transport's threads. The ticker gets no real thread. fab_drain gets one, so that it
 * can pause and resume, but never runs at the same time as the test's thread.
 */
#include "test/unit/sim/threads.h"

#include <errno.h>
#include <semaphore.h>

#include "test/unit/sim/wrap.h"

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument);
int __real_pthread_join(pthread_t thread, void **result);

struct sim_drain {
    pthread_t thread;
    sem_t resumed;
    sem_t paused;
    bool finished;
};

static void *(*ticker_loop)(void *transport);
static struct fab_transport *ticking;
static _Thread_local struct sim_drain *own_drain;

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument))
{
    ticker_loop = run;
    return sim_fault() != 0 ? EAGAIN : 0;
}

WRAP(int, pthread_join, (pthread_t thread, void **result))
{
    return 0;
}

WRAP(int, get_nprocs, (void) )
{
    return SIM_RANKS_MAX;
}

WRAP(int, prctl, (int option, ...))
{
    return 0;
}

void sim_tick(struct sim_rank *rank)
{
    ticking = rank->transport;
    ticker_loop(ticking);
    atomic_store(&ticking->ticker.stopping, false);
    ticking = NULL;
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

WRAP(int, fab_waiter_open, (struct fab_waiter * *waiter))
{
    *waiter = NULL;
    return sim_fault();
}

WRAP(void, fab_waiter_wake, (struct fab_waiter * waiter))
{
}

/*
 * When the ticker sleeps, its loop ends. When fab_drain sleeps, control returns to the test's
 * thread. Nothing else may sleep.
 */
WRAP(int, fab_waiter_wait,
     (struct fab_waiter * waiter, struct fab_mutex *held, fab_time timeout, void **ready,
      size_t capacity))
{
    if (own_drain == NULL) {
        SIM_REQUIRE(ticking != NULL && held == NULL);
        atomic_store(&ticking->ticker.stopping, true);
    } else {
        fab_mutex_unlock(held);
        sem_post(&own_drain->paused);
        await(&own_drain->resumed);
        fab_mutex_lock(held);
    }
    return -FI_ETIMEDOUT;
}

static void *run_drain(void *argument)
{
    struct sim_rank *rank = argument;

    own_drain = rank->drain;
    fab_drain(rank->transport);
    own_drain->finished = true;
    sem_post(&own_drain->paused);
    return NULL;
}

bool sim_continue_drain(struct sim_rank *rank)
{
    if (rank->drain == NULL) {
        rank->drain = sim_allocate(sizeof(*rank->drain));
        sem_init(&rank->drain->resumed, 0, 0);
        sem_init(&rank->drain->paused, 0, 0);
        SIM_REQUIRE(__real_pthread_create(&rank->drain->thread, NULL, run_drain, rank) == 0);
    } else {
        sem_post(&rank->drain->resumed);
    }
    await(&rank->drain->paused);
    if (!rank->drain->finished) {
        return false;
    }
    __real_pthread_join(rank->drain->thread, NULL);
    sim_free(rank->drain);
    rank->drain = NULL;
    return true;
}
