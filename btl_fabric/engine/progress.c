/* SPDX-License-Identifier: BSD-3-Clause */
/* The engine. */
#include "btl_fabric/engine/progress.h"

#include <sched.h>

#include "btl_fabric/link/connected.h"
#include "btl_fabric/link/connectionless.h"
#include "btl_fabric/peer/peer.h"
#include "btl_fabric/engine/completions.h"

/*
 * A software provider's poll is a system call. A busier domain should seldom wait for one, and
 * after a silence, a program that tests between small steps of work should not pay for one each.
 */
#define COLD_POLL_INTERVAL (4 * FAB_MICROSECOND)
#define SILENT_POLL_INTERVAL FAB_MICROSECOND
#define ACK_DELAY (10 * FAB_MILLISECOND)

enum {
    POLLS_OF_A_SILENCE = 128, /* longer than a round trip, so that an answer is not kept waiting */
    OPENING_POLL_PERIOD = 8,
    CALLBACK_ROUNDS = 2
};

FAB_OUT_OF_LINE static void service_each(struct fab_transport *transport)
{
    struct fab_list peers;

    fab_list_move(&peers, &transport->busy_peers);
    while (!fab_list_empty(&peers)) {
        struct fab_peer *peer = FAB_CONTAINER(peers.next, struct fab_peer, on_busy);

        fab_list_remove(&peer->on_busy);
        fab_peer_service(peer);
    }
    fab_ticker_release(&transport->ticker);
}

void fab_service_peers(struct fab_transport *transport)
{
    if (!fab_list_empty(&transport->busy_peers)) {
        service_each(transport);
    }
}

static void end_burst(struct fab_transport *transport)
{
    FAB_POKE(transport->burst, FAB_PEEK(transport->burst) + 1);
}

static fab_time poll_interval(const struct fab_domain *domain)
{
    const struct fab_domain *busiest = domain->transport->busiest;

    if (domain->traits->shared_memory || domain->traits->hardware) {
        return 0;
    }
    if (FAB_UNLIKELY(domain != busiest) && busiest != NULL && busiest->link_count > 0) {
        return COLD_POLL_INTERVAL;
    }
    return domain->empty_polls >= POLLS_OF_A_SILENCE ? SILENT_POLL_INTERVAL : 0;
}

static bool is_due(struct fab_domain *domain)
{
    fab_time interval = poll_interval(domain);
    fab_time now;

    if (FAB_LIKELY(interval == 0)) {
        return true;
    }
    now = fab_now();
    if (now - domain->polled_at < interval) {
        return false;
    }
    domain->polled_at = now;
    return true;
}

static int poll_domains(struct fab_transport *transport, bool thorough)
{
    unsigned left =
        FAB_UNLIKELY(thorough) ? (1U << FAB_DOMAINS_MAX) - 1 : transport->linked_domains;
    int events = 0;

    for (; left != 0; left &= left - 1) {
        struct fab_domain *domain = transport->domains[__builtin_ctz(left)];
        int count;

        if (thorough ? domain == NULL : !is_due(domain)) {
            continue;
        }
        if (FAB_UNLIKELY(!fab_queue_empty(&domain->idle_buffers))) {
            fab_domain_post_idle_buffers(domain);
        }
        count = fab_poll_completions(domain);
        domain->empty_polls++;
        transport->hearing[domain->index].had_buffers |= domain->posted_buffers > 0;
        if (count > 0) {
            domain->empty_polls = 0;
            transport->busiest = domain;
            events += count;
        }
    }
    return events;
}

FAB_COLD static int poll_connections(struct fab_transport *transport)
{
    int events = 0;

    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = transport->domains[i];

        if (domain != NULL && domain->connected) {
            /* A call takes two reads: one accepts the socket, and the next finds the request. */
            events += fab_connected_poll(domain);
            events += fab_connected_poll(domain);
        }
    }
    fab_retry_hellos(transport);
    return events;
}

FAB_COLD static void keep_deadlines(struct fab_transport *transport)
{
    fab_time now = fab_now();

    if (now - transport->acknowledged_at >= ACK_DELAY) {
        transport->acknowledged_at = now;
        fab_send_owed_acks(transport);
    }
    fab_watch(transport, now);
}

int fab_turn(struct fab_transport *transport, bool thorough)
{
    unsigned turn = transport->turns++;
    int events;

    if (!fab_queue_empty(&transport->delivery.spent)) {
        fab_release_spent(transport);
    }
    fab_service_peers(transport);
    end_burst(transport);
    events = poll_domains(transport, thorough);
    if (FAB_UNLIKELY(
            thorough
            || (!fab_list_empty(&transport->opening_links) && turn % OPENING_POLL_PERIOD == 0))) {
        events += poll_connections(transport);
    }
    if (FAB_UNLIKELY(thorough)) {
        keep_deadlines(transport);
    }
    if (FAB_UNLIKELY(!fab_list_empty(&transport->closed_links))) {
        fab_links_reap(transport);
    }
    return events;
}

int fab_run_callbacks(struct fab_transport *transport)
{
    struct fab_delivery *delivery = &transport->delivery;
    int count = 0;

    /* A nested call may find work that the outer one has taken. */
    if (!fab_delivery_waits(delivery) && delivery->depth == 0) {
        fab_service_peers(transport);
        return 0;
    }
    for (int round = 0; round < CALLBACK_ROUNDS && (round == 0 || fab_delivery_waits(delivery));
         round++) {
        count += fab_dispatch(transport);
        fab_service_peers(transport);
    }
    end_burst(transport);
    return count;
}

FAB_FLAT int fab_progress(struct fab_transport *transport)
{
    bool adaptive = transport->settings.adaptive_wait;
    fab_time called_at;
    int events;

    if (!FAB_PEEK(transport->engaged)) {
        return 0;
    }
    /* A thread that wants to send would never win the lock from one that spins here. */
    if (FAB_UNLIKELY(fab_mutex_is_contended(&transport->lock))) {
        sched_yield();
    }
    fab_lock(transport);
    called_at = FAB_UNLIKELY(adaptive) ? fab_idle_begin_call(&transport->rest) : 0;
    events = fab_turn(transport, fab_ticker_take_turn(&transport->ticker));
    events += fab_run_callbacks(transport);
    if (FAB_UNLIKELY(adaptive) && events > 0) {
        fab_idle_note_events(&transport->rest);
    } else if (FAB_UNLIKELY(called_at != 0)) {
        fab_idle_back_off(transport, called_at);
    }
    fab_unlock(transport);
    return events;
}
