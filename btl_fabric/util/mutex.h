/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A sleeping mutex whose uncontended path is inline. A small message locks the mutex three times,
 * and glibc's mutex would cost some 50 more instructions each time.
 */
#ifndef FAB_MUTEX_H
#define FAB_MUTEX_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/basics.h"

enum fab_mutex_state {
    FAB_MUTEX_FREE,
    FAB_MUTEX_HELD,
    FAB_MUTEX_WANTED, /* held, and some thread may be asleep on it */
};

/* A zeroed struct is an unlocked mutex. */
struct fab_mutex {
    atomic_uint state;
    atomic_uint contenders; /* threads that wait, or have been woken and have not yet run */
    atomic_uintptr_t owner; /* kept only with FAB_ASSERTIONS */
};

void fab_mutex_wait(struct fab_mutex *mutex);
/* Locks the mutex, or returns false if another thread holds it for all of `timeout`. */
bool fab_mutex_lock_within(struct fab_mutex *mutex, fab_time timeout);
void fab_mutex_wake(struct fab_mutex *mutex);

/*
 * If the program was built with ThreadSanitizer, the sanitizer sees the plugin's calls to libc but
 * not its atomics, and reports false races unless it is told about this lock. In any other program,
 * these two weak symbols are NULL.
 */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
void __tsan_acquire(void *address) __attribute__((weak, visibility("default")));
void __tsan_release(void *address) __attribute__((weak, visibility("default")));
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

static inline void fab_mutex_note_owner(struct fab_mutex *mutex, bool is_this_thread)
{
    void (*tell_sanitizer)(void *) = is_this_thread ? __tsan_acquire : __tsan_release;

    if (FAB_UNLIKELY(tell_sanitizer != NULL)) {
        tell_sanitizer(mutex);
    }
#ifdef FAB_ASSERTIONS
    atomic_store_explicit(&mutex->owner, is_this_thread ? (uintptr_t) pthread_self() : 0,
                          memory_order_relaxed);
#endif
}

/*
 * Tells ThreadSanitizer that the caller runs after the mutex's earlier holders, where that is
 * ensured by atomics that it cannot see. This does not lock the mutex.
 */
static inline void fab_mutex_follow(struct fab_mutex *mutex)
{
    if (FAB_UNLIKELY(__tsan_acquire != NULL)) {
        __tsan_acquire(mutex);
    }
}

/* Only for use inside FAB_ASSERT. */
static inline bool fab_mutex_is_mine(const struct fab_mutex *mutex)
{
    return atomic_load_explicit(&mutex->owner, memory_order_relaxed) == (uintptr_t) pthread_self();
}

static inline bool fab_mutex_try(struct fab_mutex *mutex)
{
    unsigned expected = FAB_MUTEX_FREE;

    if (!atomic_compare_exchange_strong_explicit(&mutex->state, &expected, FAB_MUTEX_HELD,
                                                 memory_order_acquire, memory_order_relaxed)) {
        return false;
    }
    fab_mutex_note_owner(mutex, true);
    return true;
}

static inline void fab_mutex_lock(struct fab_mutex *mutex)
{
    FAB_ASSERT(!fab_mutex_is_mine(mutex));
    if (FAB_UNLIKELY(!fab_mutex_try(mutex))) {
        fab_mutex_wait(mutex);
    }
}

static inline void fab_mutex_unlock(struct fab_mutex *mutex)
{
    FAB_ASSERT(fab_mutex_is_mine(mutex));
    fab_mutex_note_owner(mutex, false);
    if (FAB_UNLIKELY(atomic_exchange_explicit(&mutex->state, FAB_MUTEX_FREE, memory_order_release)
                     == FAB_MUTEX_WANTED)) {
        fab_mutex_wake(mutex);
    }
}

static inline bool fab_mutex_is_contended(const struct fab_mutex *mutex)
{
    return atomic_load_explicit(&mutex->contenders, memory_order_relaxed) > 0;
}

#endif
