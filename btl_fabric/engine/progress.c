/* SPDX-License-Identifier: BSD-3-Clause */
/* The engine's loop: send, poll, call back, send. */
#include "btl_fabric/engine/progress.h"

#include <sched.h>

#include "btl_fabric/engine/delivery.h"
#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/poll.h"
#include "btl_fabric/engine/tick_state.h"

/*
 * Polling a domain that uses sockets is a system call, so poll_interval sets a least time between
 * two polls of such a domain.
 *
 * COLD_POLL_INTERVAL applies when the latest event came from another domain or from the client. The
 * next event will probably come from there too, and the system call would delay it.
 */
#define COLD_POLL_INTERVAL (4 * FAB_MICROSECOND)
/*
 * Applies after POLLS_OF_A_SILENCE empty polls. It also replaces COLD_POLL_INTERVAL between a TCP
 * domain and its datagrams, because one exchange of messages uses both.
 */
#define SHORT_POLL_INTERVAL FAB_MICROSECOND
#define TRIM_INTERVAL FAB_SECOND
/*
 * A sender that needs an acknowledgement soon asks for one. Other acknowledgements can wait this
 * long for a data packet to carry them.
 */
#define ACK_DELAY (100 * FAB_MILLISECOND)
#define LONGEST_ACK_DELAY (800 * FAB_MILLISECOND)
/* The least time between two polls for handshakes: while we open a link, and otherwise. */
#define OPENING_POLL_INTERVAL (10 * FAB_MICROSECOND)
#define LISTENING_POLL_INTERVAL (100 * FAB_MICROSECOND)

enum {
    /*
     * After this many empty polls in a row, a domain is polled only once per SHORT_POLL_INTERVAL,
     * so that a program that calls MPI_Test between small steps of work does not pay for a system
     * call each time. This many polls last longer than a round trip, so a prompt reply arrives
     * before the polling slows down.
     */
    POLLS_OF_A_SILENCE = 128,
    DATAGRAMS_IN_A_ROW = 2 * FAB_DATAGRAMS_IN_FLIGHT,
    CALLBACK_ROUNDS = 2,
    /* Spares most progress calls a look at the clock. */
    CALLS_PER_LISTENING_POLL = 32
};

FAB_OUT_OF_LINE FAB_FLAT static void service_peers(struct fab_transport *transport)
{
    fab_peers_service(&transport->peers);
    FAB_POKE(transport->tick_state.holding, false);
    if (FAB_UNLIKELY(fab_has_retries(transport))) {
        fab_hurry_ticker(transport);
    }
}

void fab_service(struct fab_transport *transport)
{
    if (!fab_list_empty(&transport->channels.busy) || !fab_list_empty(&transport->links.changed)) {
        service_peers(transport);
    }
}

static fab_time poll_interval(const struct fab_transport *transport,
                              const struct fab_domain *domain)
{
    const struct fab_domain *busiest = transport->busiest;

    if (!fab_domain_uses_sockets(domain)) {
        return 0;
    }
    if (busiest == NULL) {
        if (transport->client_had_events) {
            return COLD_POLL_INTERVAL;
        }
    } else if (FAB_UNLIKELY(domain != busiest) && transport->links.counts[busiest->index] > 0) {
        return busiest->index == domain->index ? SHORT_POLL_INTERVAL : COLD_POLL_INTERVAL;
    }
    return domain->empty_polls >= POLLS_OF_A_SILENCE ? SHORT_POLL_INTERVAL : 0;
}

static bool is_due(const struct fab_transport *transport, struct fab_domain *domain)
{
    fab_time interval = poll_interval(transport, domain);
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

/* Data for which no receive is posted can wait in the kernel, so it needs no poll. */
FAB_OUT_OF_LINE static int poll_streams(struct fab_transport *transport, struct fab_domain *streams)
{
    return streams->posted > 0 ? fab_poll_completions(transport, streams) : 0;
}

static int poll_domain(struct fab_transport *transport, struct fab_domain *domain)
{
    int count;

    if (FAB_UNLIKELY(!fab_queue_empty(&domain->idle_buffers))) {
        fab_domain_post_idle_buffers(domain);
    }
    count = fab_poll_completions(transport, domain);
    if (FAB_UNLIKELY(domain->streams != NULL)) {
        count += poll_streams(transport, domain->streams);
    }
    domain->empty_polls++;
    domain->polls_with_room += domain->posted_buffers > 0;
    if (count > 0) {
        domain->empty_polls = 0;
        transport->busiest = domain;
    }
    return count;
}

/* Polls repeatedly, because the provider receives only one datagram for each poll. */
FAB_COLD static int drain_datagrams(struct fab_transport *transport)
{
    int events = 0;

    while (transport->providers.datagrams != NULL
           && events < FAB_DATAGRAM_PEERS * FAB_DATAGRAMS_IN_FLIGHT) {
        int count = poll_domain(transport, transport->providers.datagrams);

        if (count == 0) {
            break;
        }
        events += count;
    }
    return events;
}

FAB_COLD static int poll_all_domains(struct fab_transport *transport)
{
    int events = drain_datagrams(transport);

    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (transport->providers.domains[i] != NULL) {
            events += poll_domain(transport, transport->providers.domains[i]);
        }
    }
    return events;
}

/*
 * When a datagram has come, the other queues are skipped so that it is delivered sooner.
 * DATAGRAMS_IN_A_ROW keeps that from starving them.
 */
static int poll_due_domains(struct fab_transport *transport)
{
    struct fab_domain *datagrams = transport->providers.datagrams;
    int events = 0;

    if (transport->links.datagrams.hot_ticks > 0 && is_due(transport, datagrams)) {
        events = poll_domain(transport, datagrams);
        if (events > 0 && ++transport->datagrams_in_a_row < DATAGRAMS_IN_A_ROW) {
            return events;
        }
    }
    transport->datagrams_in_a_row = 0;
    for (unsigned left = transport->links.domains_in_use; left != 0; left &= left - 1) {
        struct fab_domain *domain = transport->providers.domains[__builtin_ctz(left)];

        if (is_due(transport, domain)) {
            events += poll_domain(transport, domain);
        }
    }
    return events;
}

FAB_COLD static bool handshakes_are_due(struct fab_transport *transport, fab_time interval)
{
    fab_time now = fab_now();

    if (now - FAB_PEEK(transport->handshakes_polled_at) < interval) {
        return false;
    }
    FAB_POKE(transport->handshakes_polled_at, now);
    return true;
}

/*
 * A peer's first send waits until we accept its link. If that were left to housekeeping, a rank
 * that sends to many new peers in turn would wait half a tick for each.
 */
FAB_COLD static void listen_for_links(struct fab_transport *transport)
{
    if (handshakes_are_due(transport, LISTENING_POLL_INTERVAL)) {
        fab_lock(transport);
        (void) fab_poll_link_events(transport);
        fab_unlock(transport);
    }
}

static void tick_datagrams(struct fab_transport *transport, fab_time now)
{
    struct fab_datagram_port *port = &transport->links.datagrams;

    if (fab_links_tick_datagrams(&transport->links, now)) {
        fab_idle_watch(transport, transport->providers.datagrams);
    }
    /* Go backwards, because a link that stops using the port is replaced by the last in `users`. */
    for (unsigned i = port->user_count; i > 0; i--) {
        fab_channel_tick_datagrams(port->users[i - 1], now);
    }
}

FAB_COLD static void run_timers(struct fab_transport *transport)
{
    fab_time now = fab_now();
    /* Where ranks share a core, data that could carry an acknowledgement takes longer to come. */
    fab_time delay = fab_shorter(ACK_DELAY * transport->context.crowding, LONGEST_ACK_DELAY);

    if (now - transport->acknowledged_at >= delay || transport->peers.draining) {
        transport->acknowledged_at = now;
        fab_channels_acknowledge_all(&transport->channels);
    }
    if (now - transport->trimmed_at >= TRIM_INTERVAL) {
        transport->trimmed_at = now;
        fab_pool_trim(&transport->providers.pool);
    }
    tick_datagrams(transport, now);
    fab_channels_probe_tails(&transport->links);
    fab_peers_run_timers(&transport->peers, now);
}

FAB_OUT_OF_LINE static int poll_client(struct fab_transport *transport, bool housekeeping)
{
    int events = transport->context.client->poll(transport->context.client, housekeeping);

    if (events > 0) {
        transport->busiest = NULL;
        transport->client_had_events = true;
    }
    return events;
}

int fab_turn(struct fab_transport *transport, bool housekeeping)
{
    int events = 0;

    FAB_ASSERT_LOCKED(&transport->context);
    if (!fab_queue_empty(&transport->delivery.spent)) {
        fab_release_spent(transport);
    }
    if (FAB_UNLIKELY(transport->context.client != NULL)) {
        events = poll_client(transport, housekeeping);
    }
    fab_service(transport);
    events +=
        FAB_UNLIKELY(housekeeping) ? poll_all_domains(transport) : poll_due_domains(transport);
    if (FAB_UNLIKELY(housekeeping
                     || (!fab_list_empty(&transport->links.opening)
                         && handshakes_are_due(transport, OPENING_POLL_INTERVAL)))) {
        events += fab_poll_link_events(transport);
    }
    if (FAB_UNLIKELY(housekeeping)) {
        run_timers(transport);
    }
    if (FAB_UNLIKELY(!fab_list_empty(&transport->links.closed))) {
        fab_reap_links(transport, false);
    }
    return events;
}

int fab_run_callbacks(struct fab_transport *transport)
{
    int rounds = 0;
    int count = 0;

    /* A nested call always dispatches, as work that the outer call has taken may be unfinished. */
    if (!fab_callbacks_are_due(transport) && transport->delivery.depth == 0) {
        fab_service(transport);
        return 0;
    }
    do {
        count += fab_dispatch(transport);
        fab_service(transport);
    } while (++rounds < CALLBACK_ROUNDS && fab_callbacks_are_due(transport));
    fab_channels_end_burst(&transport->channels);
    return count;
}

FAB_FLAT int fab_progress(struct fab_transport *transport)
{
    bool adaptive = transport->context.settings.adaptive_wait;
    unsigned calls = FAB_PEEK(transport->progress_calls) + 1;
    fab_time called_at;
    int events;

    FAB_POKE(transport->progress_calls, calls);
    if (FAB_UNLIKELY(calls % CALLS_PER_LISTENING_POLL == 0)) {
        listen_for_links(transport);
    }
    if (!FAB_PEEK(transport->in_use)) {
        return 0;
    }
    /* Yield, or a thread that wants to send would never win the lock from one that spins here. */
    if (FAB_UNLIKELY(fab_mutex_is_contended(&transport->context.lock))) {
        sched_yield();
    }
    fab_lock(transport);
    called_at = FAB_UNLIKELY(adaptive) ? fab_idle_begin_call(&transport->idle) : 0;
    fab_channels_end_burst(&transport->channels);
    transport->channels.delivery_follows = transport->delivery.depth == 0;
    events = fab_turn(transport, fab_claim_housekeeping(&transport->tick_state));
    transport->channels.delivery_follows = false;
    events += fab_run_callbacks(transport);
    if (FAB_UNLIKELY(adaptive) && events > 0) {
        fab_idle_note_events(&transport->idle);
    } else if (FAB_UNLIKELY(called_at != 0)) {
        fab_idle_back_off(transport, called_at);
    }
    fab_unlock(transport);
    return events;
}
