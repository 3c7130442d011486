/* SPDX-License-Identifier: BSD-3-Clause */
/* What each simulated provider demands and withholds, and the settings of this run. */

/*
 * Preload libstrict.so, and set FABRIC_STRICT_PROFILE to efa, cxi, psm3 or opx. libfabric then
 * lists a connectionless provider of that name, with a domain for each interface, and the real shm.
 * A breach of the provider's rules prints "strict: RULE: detail" and aborts.
 */

#ifndef STRICT_PROFILE_H
#define STRICT_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Limits that every profile shares: the least that any of the real providers offers. */
enum {
    STRICT_INJECT_SIZE = 16,
    STRICT_IOV_LIMIT = 1,
    STRICT_QUEUE_SIZE = 256
};

/* libfabric 2 deprecates the name FI_MR_SCALABLE, but opx still reports the value. */
#define STRICT_MR_SCALABLE (1 << 1)

struct strict_profile {
    const char *name;
    const char *fabric; /* NULL for the same as the name */
    uint32_t addr_format;
    size_t address_size;
    uint64_t mode_required; /* hints must offer these */
    uint64_t mode_imposed;  /* reported, offered or not */
    int mr_required;
    int mr_if_offered;
    int mr_imposed;
    size_t key_size;
    size_t max_message;
    uint64_t order;
    bool peeks; /* a read of no entries tells whether there are some */
    bool av_map_only;
    bool lacks_trywait;
};

/* The profile that FABRIC_STRICT_PROFILE names. Exits if a setting is not valid. */
const struct strict_profile *strict_profile(void);

/* FABRIC_STRICT_MEMLOCK: how many bytes the process may have registered at once. */
uint64_t strict_memlock_limit(void);

/* Draws from the one sequence that FABRIC_STRICT_SEED starts. */
uint64_t strict_random(void);
bool strict_one_in(unsigned odds);

#endif
