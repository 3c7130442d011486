/* SPDX-License-Identifier: BSD-3-Clause */
/* Sizes, time and hints to the compiler. */
#ifndef FAB_BASICS_H
#define FAB_BASICS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define FAB_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define FAB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FAB_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/*
 * The instruction cache is cold after each system call, so the code that handles a small message is
 * laid out in one block. A FAB_FLAT function inlines everything that it calls, except functions
 * that are marked FAB_OUT_OF_LINE or FAB_COLD.
 */
#define FAB_FLAT __attribute__((flatten))
#define FAB_OUT_OF_LINE __attribute__((noinline))
#define FAB_COLD __attribute__((noinline, cold))

/* For atomic fields that other threads read without the lock, as hints. */
#define FAB_PEEK(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define FAB_POKE(field, value) atomic_store_explicit(&(field), (value), memory_order_relaxed)

#define FAB_KIB ((size_t) 1024)
#define FAB_MIB (1024 * FAB_KIB)

/* Nanoseconds on the monotonic clock. */
typedef int64_t fab_time;

#define FAB_MICROSECOND ((fab_time) 1000)
#define FAB_MILLISECOND (1000 * FAB_MICROSECOND)
#define FAB_SECOND (1000 * FAB_MILLISECOND)

static inline fab_time fab_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * FAB_SECOND + now.tv_nsec;
}

/* Reads the CPU-time clock of a thread or process. Returns 0 if the thread has ended. */
static inline fab_time fab_read_clock(clockid_t clock)
{
    struct timespec used = {0};

    (void) clock_gettime(clock, &used);
    return used.tv_sec * FAB_SECOND + used.tv_nsec;
}

static inline uint64_t fab_milliseconds(fab_time time)
{
    return time > 0 ? (uint64_t) (time / FAB_MILLISECOND) : 0;
}

static inline struct timespec fab_timespec(fab_time time)
{
    return (struct timespec){.tv_sec = time / FAB_SECOND, .tv_nsec = time % FAB_SECOND};
}

static inline size_t fab_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Returns value * numerator / denominator without intermediate overflow, at most UINT64_MAX. */
static inline uint64_t fab_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    __extension__ unsigned __int128 scaled = (unsigned __int128) value * numerator / denominator;

    return scaled < UINT64_MAX ? (uint64_t) scaled : UINT64_MAX;
}

static inline fab_time fab_shorter(fab_time a, fab_time b)
{
    return a < b ? a : b;
}

static inline fab_time fab_longer(fab_time a, fab_time b)
{
    return a > b ? a : b;
}

static inline size_t fab_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

#endif
