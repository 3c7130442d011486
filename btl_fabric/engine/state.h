/* SPDX-License-Identifier: BSD-3-Clause */
/* The whole transport: each layer's state, and the engine's own. common/context.h has the rules. */
#ifndef FAB_ENGINE_STATE_H
#define FAB_ENGINE_STATE_H

#include <pthread.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/transport.h"

/* What waits for the host's callbacks; see delivery.h. */
struct fab_delivery {
    struct fab_queue packets;
    struct fab_queue spent; /* packets that the host has seen */
    unsigned depth;         /* of dispatches, as a callback may call progress */
    pthread_t dispatcher;   /* the latest */
    bool printed_failure;

    /* The dispatching thread's, without the lock. A nested call goes on where the outer one is. */
    struct {
        struct fab_queue packets;
        struct fab_queue finished;
        struct fab_queue failed;
        struct fab_queue spent; /* a nested call hands these back too, as it may need the buffers */
        struct fab_frame_reader reader;
        struct fab_peer *sender;
        enum fab_path path;
        struct fab_traffic received[FAB_PATH_COUNT];
    } taken;
};

/* What the ticker thread and the host's threads tell each other; see tick_state.h. */
struct fab_tick_state {
    atomic_bool housekeeping_due;
    atomic_bool app_polled;      /* since the last tick */
    atomic_bool holding;         /* some packet is open */
    atomic_bool hurried;         /* there has been a reason to tick fast since the last tick */
    atomic_bool slow;            /* the ticker sleeps long, and has to be woken for that */
    atomic_bool thread_switched; /* callbacks have moved to another of the host's threads */
    struct fab_waiter *timer;    /* has no sources, so a wait on it needs no lock */
};

struct fab_ticker {
    atomic_bool stopping;
    bool runs_callbacks; /* under the lock, as is the next */
    bool in_callbacks;
    bool started;
    pthread_t thread;
};

/* For sleeping instead of spinning; see idle.h. */
struct fab_idle {
    struct fab_waiter *waiter; /* on the providers' queues; NULL unless the settings ask for it */
    unsigned sleepers;
    unsigned untimed_calls; /* still to come, before idleness is measured again */
    unsigned quick_calls;   /* in a row, since the last sleep */
    bool crowded;           /* the last yield ran another process */
    fab_time returned_at;
    fab_time idleness;
    fab_time step;
};

/* How the ticker learns at once of a request for the client; see watch.h. */
struct fab_watch {
    atomic_uint reasons;   /* to expect requests; see fab_expect_requests */
    int client_descriptor; /* or -1; under the lock, as is the next */
    bool has_served;       /* a request, since the ticker last looked */
    /* The rest is the ticker's. */
    struct fab_waiter *waiter; /* NULL while there is no reason */
    struct fab_client *client; /* once its descriptor is in `sockets` */
    int sockets;               /* an epoll set */
    uint64_t links;            /* that had come up when the set was filled */
    bool misses_links;         /* some have no socket */
    bool sought_datagrams;
    bool misses_datagrams;
    bool was_woken;
    fab_time served_at;
};

/* What status.c remembers between calls. Only the one thread that asks for the status uses it. */
struct fab_last_check {
    uint64_t sent; /* messages */
    uint64_t received;
    bool missed_lock;
};

struct fab_transport {
    atomic_bool in_use; /* there has been a link or an operation, so progress has work */
    fab_time handshakes_polled_at;
    struct fab_domain
        *busiest;           /* had the latest completion; NULL if the client had an event since */
    bool client_had_events; /* at any time */
    unsigned datagrams_in_a_row;
    fab_time acknowledged_at;
    fab_time trimmed_at;
    struct fab_peer *self;
    struct fab_tick_state tick_state;
    struct fab_delivery delivery;
    struct fab_idle idle;
    struct fab_ticker ticker;
    struct fab_watch watch;
    struct fab_last_check last_check;

    struct fab_peers peers;
    struct fab_regions regions;
    struct fab_channels channels;
    struct fab_links links;
    struct fab_providers providers;
    struct fab_context context;
};

static inline struct fab_transport *fab_transport_of(const struct fab_peer *peer)
{
    return FAB_CONTAINER(peer->all, struct fab_transport, peers);
}

static inline void fab_lock(struct fab_transport *transport)
{
    fab_mutex_lock(&transport->context.lock);
}

static inline void fab_unlock(struct fab_transport *transport)
{
    fab_mutex_unlock(&transport->context.lock);
}

static inline bool fab_callbacks_are_due(const struct fab_transport *transport)
{
    return !(fab_queue_empty(&transport->delivery.packets)
             && fab_queue_empty(&transport->context.finished)
             && fab_queue_empty(&transport->peers.failed));
}

/* Whether something has to be tried again, with no completion to prompt it. */
static inline bool fab_has_retries(const struct fab_transport *transport)
{
    return !fab_list_empty(&transport->channels.busy) || !fab_list_empty(&transport->links.changed)
           || !fab_list_empty(&transport->links.opening);
}

#endif
