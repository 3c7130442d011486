/* SPDX-License-Identifier: BSD-3-Clause */
/* Assertions that end the job with a message, and small helpers that every test needs. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t) 1024)
#define MIB (1024 * KIB)

#define CHECK(condition, ...) ((condition) ? (void) 0 : fail(__FILE__, __LINE__, __VA_ARGS__))

_Noreturn void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Says what the calling thread is doing, for the message of a later failure. */
void describe_step(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes one line for the runner in one piece, so that other ranks' lines cannot split it. */
void tell_runner(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns zeroed memory, or fails the test if there is none. */
void *allocate(size_t count, size_t size);

#endif
