/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The entries of a connectionless domain's address vector. All users of an address share one entry,
 * because not every provider counts references. An unused entry is kept for a while, because
 * injected data that has not left yet may still need the address.
 */
#ifndef FAB_ADDRESSES_H
#define FAB_ADDRESSES_H

#include <rdma/fi_domain.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "btl_fabric/wire/wire.h"

struct fab_addresses {
    struct fid_av *vector;
    void *tree;             /* of all entries, for tsearch */
    struct fab_list unused; /* the longest unused first */
};

struct fab_address {
    struct fab_list on_unused;
    fi_addr_t handle;
    unsigned users;
    fab_time released_at;
    /*
     * The address, padded with zeroes. The type aligns it for the provider, and the extra word
     * terminates an address that is a string.
     */
    uint64_t bytes[FAB_ADDRESS_MAX / sizeof(uint64_t) + 1];
};

int fab_address_acquire(struct fab_addresses *addresses, const void *bytes, size_t length,
                        struct fab_address **address);
void fab_address_release(struct fab_addresses *addresses, struct fab_address *address);

/* Removes the entries that have long been unused. */
void fab_addresses_expire(struct fab_addresses *addresses, fab_time now);

/* Every entry must have been released. */
void fab_addresses_free(struct fab_addresses *addresses);

#endif
