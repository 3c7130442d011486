/* SPDX-License-Identifier: BSD-3-Clause */
/* Unguessable random numbers, from getrandom. */
#include "btl_fabric/util/random.h"

#include <sys/random.h>

#include "btl_fabric/util/list.h"

bool fab_random_refill(struct fab_random *random)
{
    random->left = FAB_COUNT(random->words);
    return getrandom(random->words, sizeof(random->words), 0) == (ssize_t) sizeof(random->words);
}

uint64_t fab_random_next(struct fab_random *random)
{
    uint64_t word;

    if (random->left == 0) {
        /* Once getrandom has succeeded, a later request of this size cannot fail. */
        (void) fab_random_refill(random);
    }
    word = random->words[--random->left];
    return word != 0 ? word : 1;
}
