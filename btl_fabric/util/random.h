/* SPDX-License-Identifier: BSD-3-Clause */
/* Unguessable numbers, fetched from the kernel in bulk so that a key costs no system call. */
#ifndef FAB_RANDOM_H
#define FAB_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is ready for use. */
struct fab_random {
    size_t left;
    uint64_t words[32]; /* getrandom never returns less than 256 bytes */
};

/* Fails where the kernel offers no randomness. */
bool fab_random_refill(struct fab_random *random);

/* Never zero. Call it only after one refill has succeeded. */
uint64_t fab_random_next(struct fab_random *random);

#endif
