/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that looks after the transport while the application is outside MPI: it sends held
 * batches, accepts calls, serves one-sided requests and keeps up the keepalive. While the host
 * calls progress, it only sets a flag that has the host do these chores.
 */
#ifndef FAB_TICKER_H
#define FAB_TICKER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "btl_fabric/transport.h"

struct fab_ticker {
    atomic_bool due;
    atomic_bool host_polled;
    atomic_bool holding; /* some packet is open */
    atomic_bool hurried; /* there has been a reason to tick fast since the last tick */
    atomic_bool slow;    /* it sleeps long, and has to be woken for that */
    atomic_bool
        thread_switched; /* callbacks have moved from one of the host's threads to another */
    atomic_bool stopping;
    bool runs_callbacks; /* under the transport's lock, as is the next */
    bool in_callbacks;
    bool started;
    pthread_t thread;
    sem_t alarm;
    struct fab_transport *transport;
};

int fab_ticker_start(struct fab_transport *transport);

/* Without the lock. Also follows a start that failed or never was. */
void fab_ticker_stop(struct fab_ticker *ticker);

void fab_ticker_wake(struct fab_ticker *ticker);

/* Costs a system call only after a long calm. */
static inline void fab_ticker_hurry(struct fab_ticker *ticker)
{
    if (FAB_UNLIKELY(!atomic_load_explicit(&ticker->hurried, memory_order_relaxed))) {
        fab_ticker_wake(ticker);
    }
}

static inline void fab_ticker_hold(struct fab_ticker *ticker)
{
    atomic_store_explicit(&ticker->holding, true, memory_order_relaxed);
    fab_ticker_hurry(ticker);
}

static inline void fab_ticker_note_thread_switch(struct fab_ticker *ticker)
{
    atomic_store_explicit(&ticker->thread_switched, true, memory_order_relaxed);
    fab_ticker_hurry(ticker);
}

static inline void fab_ticker_release(struct fab_ticker *ticker)
{
    atomic_store_explicit(&ticker->holding, false, memory_order_relaxed);
}

/* For the host's progress call. True if the chores are due. */
static inline bool fab_ticker_take_turn(struct fab_ticker *ticker)
{
    atomic_store_explicit(&ticker->host_polled, true, memory_order_relaxed);
    return FAB_UNLIKELY(atomic_load_explicit(&ticker->due, memory_order_relaxed))
           && atomic_exchange(&ticker->due, false);
}

#endif
