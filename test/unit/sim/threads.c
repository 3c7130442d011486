/* SPDX-License-Identifier: BSD-3-Clause */
/* The ticker gets no thread. A drain does, to keep its place, but never runs beside its caller. */
#include "test/unit/sim/threads.h"

#include <errno.h>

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

static void *(*ticker_loop)(void *ticker);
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

WRAP(int, prctl, (int option, ...))
{
    return 0;
}

WRAP(long, syscall, (long number, ...))
{
    errno = ENOSYS;
    return -1;
}

WRAP(int, sem_clockwait, (sem_t * alarm, clockid_t clock, const struct timespec *until))
{
    atomic_store(&FAB_CONTAINER(alarm, struct fab_ticker, alarm)->stopping, true);
    return 0;
}

void sim_tick(struct sim_rank *rank)
{
    struct fab_ticker *ticker = &rank->transport->ticker;

    ticker_loop(ticker);
    atomic_store(&ticker->stopping, false);
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

WRAP(int, nanosleep, (const struct timespec *length, struct timespec *left))
{
    SIM_REQUIRE(own_drain != NULL);
    sem_post(&own_drain->paused);
    await(&own_drain->resumed);
    return 0;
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
