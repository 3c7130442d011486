/* SPDX-License-Identifier: BSD-3-Clause */
/* The slow paths of struct fab_mutex, which run when the mutex is contended. */
#include "btl_fabric/util/mutex.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * A thread that acquires the mutex here cannot tell whether other threads are still asleep on it,
 * so it leaves the state at FAB_MUTEX_WANTED to make the unlock wake one.
 */
FAB_COLD void fab_mutex_wait(struct fab_mutex *mutex)
{
    atomic_fetch_add_explicit(&mutex->contenders, 1, memory_order_relaxed);
    while (atomic_exchange_explicit(&mutex->state, FAB_MUTEX_WANTED, memory_order_acquire)
           != FAB_MUTEX_FREE) {
        (void) syscall(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, FAB_MUTEX_WANTED, NULL);
    }
    atomic_fetch_sub_explicit(&mutex->contenders, 1, memory_order_relaxed);
    fab_mutex_note_owner(mutex, true);
}

bool fab_mutex_lock_within(struct fab_mutex *mutex, fab_time timeout)
{
    struct timespec deadline = fab_timespec(fab_now() + timeout);
    bool is_locked = fab_mutex_try(mutex);

    atomic_fetch_add_explicit(&mutex->contenders, 1, memory_order_relaxed);
    for (bool has_time = true; !is_locked && has_time;) {
        is_locked = atomic_exchange_explicit(&mutex->state, FAB_MUTEX_WANTED, memory_order_acquire)
                    == FAB_MUTEX_FREE;
        has_time = is_locked
                   || syscall(SYS_futex, &mutex->state, FUTEX_WAIT_BITSET_PRIVATE, FAB_MUTEX_WANTED,
                              &deadline, NULL, FUTEX_BITSET_MATCH_ANY)
                          == 0
                   || errno != ETIMEDOUT;
    }
    atomic_fetch_sub_explicit(&mutex->contenders, 1, memory_order_relaxed);
    if (is_locked) {
        fab_mutex_note_owner(mutex, true);
    }
    return is_locked;
}

FAB_COLD void fab_mutex_wake(struct fab_mutex *mutex)
{
    (void) syscall(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}
