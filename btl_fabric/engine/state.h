/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state of the whole transport: each layer's, and the engine's own. common/context.h has the
 * rules for locking and re-entry.
 */
#ifndef FAB_ENGINE_STATE_H
#define FAB_ENGINE_STATE_H

#include <pthread.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/transport.h"

/* What waits for the application's callbacks; see delivery.h. */
struct fab_delivery {
    struct fab_queue packets;
    struct fab_queue spent; /* delivered packets, waiting to be released */
    unsigned depth;         /* of nested dispatches, as a callback may call progress */
    pthread_t dispatcher;   /* the thread that dispatches, or last did */
    bool printed_failure;

    /*
     * The work that the dispatching thread has taken, and uses without the lock. A nested dispatch
     * continues from where the outer one has got to.
     */
    struct {
        struct fab_queue packets;
        struct fab_queue finished;
        struct fab_queue failed;
        /*
         * Delivered packets. Every fab_dispatch, even a nested one, moves them to the outer `spent`
         * when it ends. A callback that waits in progress may need their buffers to receive what it
         * waits for.
         */
        struct fab_queue spent;
        struct fab_frame_reader reader;
        struct fab_peer *sender;
        enum fab_path path;
        struct fab_traffic received[FAB_PATH_COUNT];
    } taken;
};

/* What the ticker thread and the application's threads tell each other; see tick_state.h. */
struct fab_tick_state {
    atomic_bool housekeeping_due;
    atomic_bool app_polled;      /* the application has called progress since the last tick */
    atomic_bool holding;         /* something, such as an open packet, waits to be sent */
    atomic_bool hurried;         /* fast ticks have been requested since the last tick */
    atomic_bool slow;            /* the ticker is in a long sleep, and must be woken to hurry */
    atomic_bool thread_switched; /* callbacks have moved to another application thread */
    struct fab_waiter *timer;    /* watches no queue, so waiting on it needs no lock */
};

struct fab_ticker {
    atomic_bool stopping;
    bool runs_callbacks; /* this and in_callbacks are guarded by the lock */
    bool in_callbacks;
    bool started;
    pthread_t thread;
};

/* For sleeping instead of spinning; see idle.h. */
struct fab_idle {
    struct fab_waiter *waiter; /* on the providers' queues; NULL unless the settings ask for it */
    unsigned sleepers;
    unsigned untimed_calls; /* progress calls left before idleness is measured again */
    unsigned quick_calls;   /* back-to-back progress calls since the last sleep */
    bool crowded;           /* the last yield ran another process */
    fab_time returned_at;
    fab_time idleness;
    fab_time step;
};

/* How the ticker learns at once of a request for the client; see watch.h. */
struct fab_watch {
    atomic_uint reasons;   /* the number of reasons to expect requests; see fab_expect_requests */
    int client_descriptor; /* or -1; this and has_served are guarded by the lock */
    bool has_served;       /* the client has served a request since the ticker last looked */
    /* Only the ticker uses the remaining fields. */
    struct fab_waiter *waiter; /* NULL while no requests are expected */
    struct fab_client *client; /* NULL until client_descriptor is in `sockets` */
    int sockets;               /* an epoll set */
    uint64_t links;            /* links and UDP ports opened when the set was last filled */
    bool misses_links;         /* some links have no socket in the set */
    bool was_woken;
    fab_time served_at;
};

/* What status.c remembers between calls. Only the one thread that asks for the status uses it. */
struct fab_last_check {
    uint64_t sent; /* messages sent, and received, up to the last traffic check */
    uint64_t received;
    bool missed_lock;
};

struct fab_transport {
    atomic_bool in_use;         /* there has been a link or an operation, so progress has work */
    atomic_uint progress_calls; /* threads may lose each other's increments, which is harmless */
    _Atomic fab_time handshakes_polled_at;
    /* The domain with the latest completion, or NULL if the client has had an event since. */
    struct fab_domain *busiest;
    bool client_had_events; /* since the transport was opened */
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
