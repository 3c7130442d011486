/* SPDX-License-Identifier: BSD-3-Clause */
/* Unguessable numbers, fetched from the kernel in bulk so that a key costs no system call. */
#ifndef FAB_RANDOM_H
#define FAB_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed struct needs no further initialisation. */
struct fab_random {
    size_t left;
    uint64_t words[32]; /* 256 bytes, the most that getrandom always returns in full */
};

/* Fails where the kernel offers no randomness. */
bool fab_random_refill(struct fab_random *random);

/* Never returns zero. Call it only after fab_random_refill has succeeded once. */
uint64_t fab_random_next(struct fab_random *random);

#endif
