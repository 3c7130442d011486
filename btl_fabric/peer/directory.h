/* SPDX-License-Identifier: BSD-3-Clause */
/* Peers by name. A peer stays until the transport closes, so a pointer to one is always good. */
#ifndef FAB_DIRECTORY_H
#define FAB_DIRECTORY_H

#include "btl_fabric/transport.h"

/* All zeroes is an empty directory. */
struct fab_directory {
    struct fab_peer **slots; /* open addressing; NULL where empty */
    size_t size;             /* a power of two */
    size_t count;
};

struct fab_peer *fab_directory_find(const struct fab_directory *directory, struct fab_name name);

/* Fails only for want of memory. */
bool fab_directory_add(struct fab_directory *directory, struct fab_peer *peer);

static inline bool fab_name_equal(struct fab_name a, struct fab_name b)
{
    return a.job == b.job && a.rank == b.rank;
}

static inline bool fab_name_before(struct fab_name a, struct fab_name b)
{
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

#endif
