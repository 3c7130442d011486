/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transport's own state.
 *
 * Locking: one mutex guards all of it, and every call into libfabric. The functions of transport.h
 * take it; all others expect it held, unless they say otherwise. It is released around the host's
 * callbacks. It is a sleeping mutex because the ticker shares a core with the rank.
 *
 * Re-entry: code that walks a peer's queues never tears them down. It marks the link broken or the
 * peer failed, and fab_peer_service does the rest from the top of the stack.
 */
#ifndef FAB_STATE_H
#define FAB_STATE_H

#include <stdatomic.h>

#include "btl_fabric/peer/directory.h"
#include "btl_fabric/peer/keepalive.h"
#include "btl_fabric/engine/delivery.h"
#include "btl_fabric/provider/pool.h"
#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/ticker.h"
#include "btl_fabric/provider/domain.h"
#include "btl_fabric/provider/rail.h"
#include "btl_fabric/transport.h"
#include "btl_fabric/util/mutex.h"
#include "btl_fabric/util/random.h"
#include "btl_fabric/util/table.h"
#include "btl_fabric/wire/record.h"

/* For fields that are read without the lock, as hints. */
#define FAB_PEEK(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define FAB_POKE(field, value) atomic_store_explicit(&(field), (value), memory_order_relaxed)

struct fab_transport {
    struct fab_mutex lock;
    atomic_bool engaged; /* there has been a link or an operation, so progress has work */
    atomic_uint burst;   /* rises with each progress call; see message/send.h */
    bool draining;
    bool job_is_over;
    unsigned turns;

    struct fab_list busy_peers;   /* to be serviced by the next progress call */
    struct fab_list owed_peers;   /* may be owed an acknowledgement */
    struct fab_list active_peers; /* in a session, and watched */
    struct fab_list opening_links;
    struct fab_list closed_links; /* whose posts the provider may still hold */
    struct fab_delivery delivery;
    struct fab_pool pool;
    struct fab_queue spare_chunks;
    struct fab_table links;
    struct fab_table regions;

    struct fab_domain *domains[FAB_DOMAINS_MAX]; /* NULL where there is none */
    struct fab_domain *busiest;                  /* had the latest completion */
    unsigned linked_domains;                     /* a bit for each that has a link */
    struct fab_hearing hearing[FAB_DOMAINS_MAX];
    struct fab_counters counters;
    struct fab_ticker ticker;
    struct fab_idle rest;
    fab_time acknowledged_at;
    fab_time watched_at;
    fab_time job_ended_at;
    bool told_of_failover;
    bool told_of_failure;

    struct fab_directory peers;
    struct fab_peer *self;
    struct fab_random random;
    struct fid_mr *trailers[FAB_DOMAINS_MAX]; /* where reads end with one */
    struct fab_rail rails[FAB_RAILS_MAX];     /* in the order of the record */
    size_t rail_count;
    fab_record *record;
    char shm_file[FAB_ADDRESS_MAX];
    struct fab_host host;
    struct fab_settings settings;
};

static inline void fab_lock(struct fab_transport *transport)
{
    fab_mutex_lock(&transport->lock);
}

static inline void fab_unlock(struct fab_transport *transport)
{
    fab_mutex_unlock(&transport->lock);
}

static inline void fab_engage(struct fab_transport *transport)
{
    FAB_POKE(transport->engaged, true);
}

/* There is work that no queue will announce, so a thread that sleeps in the waiter must look. */
static inline void fab_wake_sleepers(struct fab_transport *transport)
{
    if (FAB_UNLIKELY(transport->rest.sleepers > 0)) {
        fab_waiter_wake(transport->rest.waiter);
    }
}

static inline void fab_count_event(struct fab_transport *transport, enum fab_event event)
{
    transport->counters.events[event]++;
}

#endif
