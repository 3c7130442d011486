/* SPDX-License-Identifier: BSD-3-Clause */
/* The provider layer as a whole: shared memory and the best network provider that works. */
#ifndef FAB_PROVIDERS_H
#define FAB_PROVIDERS_H

#include "btl_fabric/provider/pool.h"
#include "btl_fabric/provider/rail.h"
#include "btl_fabric/wire/record.h"

/* The caller zeroes this and sets `context` before fab_providers_open. */
struct fab_providers {
    struct fab_context *context;
    struct fab_domain *domains[FAB_DOMAINS_MAX]; /* NULL where there is none */
    struct fab_domain *datagrams;                /* NULL until fab_providers_open_datagrams */
    uint16_t datagram_port;
    int datagram_socket; /* -1 if it was not found */
    struct fab_pool pool;
    fab_record *record; /* tells peers how to reach the rails */
    size_t rail_count;
    struct fab_rail rails[FAB_RAILS_MAX]; /* in the order of the record */
};

/* For `object_size`, see fab_pool_open. */
int fab_providers_open(struct fab_providers *providers, size_t object_size, struct fab_text *error);

/*
 * Opens an endpoint for datagrams at the address of a TCP rail, on a port that the site allows. The
 * datagrams' domain gets the same index as the rail's domain.
 */
int fab_providers_open_datagrams(struct fab_providers *providers, const struct fab_rail *rail,
                                 struct fab_text *error);

/*
 * Every endpoint and registration that other layers opened must be closed first. Call this after a
 * failed fab_providers_open too.
 */
void fab_providers_close(struct fab_providers *providers);

/* Frees the send pool and the record. Call it last, because posts may point into the pool. */
void fab_providers_free(struct fab_providers *providers);

#endif
