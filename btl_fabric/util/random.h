/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Unguessable numbers, for secrets and registration keys. They are fetched from the kernel in bulk,
 * so that most calls of fab_random_next make no system call.
 */
#ifndef FAB_RANDOM_H
#define FAB_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start with a zeroed struct, and call fab_random_refill once to see whether getrandom works. */
struct fab_random {
    size_t left;
    uint64_t words[32]; /* 256 bytes, the most that getrandom always returns in full */
};

/* Fails where the kernel offers no randomness. */
bool fab_random_refill(struct fab_random *random);

/* Never returns zero. Call it only after fab_random_refill has succeeded once. */
uint64_t fab_random_next(struct fab_random *random);

#endif
