/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells another thread, such as the agent's, whether data moves and what state the links are in. */
#include "btl_fabric/engine/state.h"
#include "btl_fabric/provider/identity.h"

/* On a crowded host, the thread that holds the lock may have to wait long for a core. */
#define FIRST_LOCK_TIMEOUT FAB_SECOND
#define LATER_LOCK_TIMEOUT (10 * FAB_MILLISECOND)

/*
 * Waits only a limited time for the lock. The calling thread answers questions about this rank, and
 * must keep doing so even if the lock's holder is stuck.
 */
static bool try_to_lock(struct fab_transport *transport)
{
    bool *missed = &transport->last_check.missed_lock;

    *missed = !fab_mutex_lock_within(&transport->context.lock,
                                     *missed ? LATER_LOCK_TIMEOUT : FIRST_LOCK_TIMEOUT);
    return !*missed;
}

/* Counts the messages received from other processes if `received`, and else those sent to them. */
static uint64_t count_messages(const struct fab_counters *counters, bool received)
{
    uint64_t count = 0;

    for (enum fab_path path = FAB_PATH_SHM; path < FAB_PATH_COUNT; path++) {
        for (enum fab_method method = 0; method < FAB_METHOD_COUNT; method++) {
            count +=
                (method == FAB_RECEIVED) == received ? counters->traffic[path][method].messages : 0;
        }
    }
    return count;
}

struct fab_traffic_check fab_check_traffic(struct fab_transport *transport, fab_time step)
{
    struct fab_last_check *last = &transport->last_check;
    struct fab_traffic_check check = {.is_stuck = !try_to_lock(transport)};
    uint64_t sent;
    uint64_t received;

    if (check.is_stuck) {
        return check;
    }
    sent = count_messages(&transport->context.counters, false);
    received = count_messages(&transport->context.counters, true);
    check.has_sent = sent != last->sent;
    check.has_moved = check.has_sent || received != last->received;
    FAB_LIST_EACH (entry, &transport->peers.active) {
        check.has_moved |=
            fab_peer_update_history(FAB_CONTAINER(entry, struct fab_peer, on_active), step);
    }
    last->sent = sent;
    last->received = received;
    fab_unlock(transport);
    return check;
}

/*
 * A score by which the FAB_LINKS_REPORTED most interesting links are chosen. Current trouble
 * outweighs everything else. The rest is a sum of past congestion and retransmissions, weighted by
 * 1000, the time spent on transfers, and the round trip.
 */
static double interest_of(const struct fab_link_status *link)
{
    const double now = 1e15;
    const uint64_t keepalive = 2000;
    uint64_t trouble = link->stuck_for + link->congested_for + link->loss_permille
                       + (link->silent_for > keepalive ? link->silent_for : 0);

    return now * (double) trouble + 1e3 * (double) (link->congested + link->retransmitted)
           + (double) link->timed_us + (double) link->round_trip_us;
}

static void offer_link(struct fab_transport_status *status, const struct fab_link_status *link)
{
    size_t place = status->link_count;

    status->link_count = fab_min(place + 1, FAB_LINKS_REPORTED);
    for (; place > 0 && interest_of(&status->links[place - 1]) < interest_of(link); place--) {
        if (place < FAB_LINKS_REPORTED) {
            status->links[place] = status->links[place - 1];
        }
    }
    if (place < FAB_LINKS_REPORTED) {
        status->links[place] = *link;
    }
}

static void describe_peers(struct fab_transport *transport, uint32_t job_size,
                           struct fab_transport_status *status)
{
    const struct fab_directory *directory = &transport->peers.directory;

    for (size_t i = 0; i < directory->size; i++) {
        const struct fab_peer *peer = directory->slots[i];
        struct fab_link_status link;

        if (peer == NULL || peer->work == NULL || peer == transport->self) {
            continue;
        }
        fab_peer_describe_links(peer, &link);
        status->in_flight += fab_peer_has_data_in_flight(peer);
        status->bytes += link.bytes;
        status->segments += link.segments;
        status->retransmitted += link.retransmitted;
        if (peer->name.job == transport->context.process.name.job && peer->name.rank < job_size) {
            status->sent[peer->name.rank / fab_block_size(job_size)] += peer->channel.bytes_sent;
            status->read[peer->name.rank / fab_block_size(job_size)] += peer->channel.bytes_read;
            offer_link(status, &link);
        }
    }
}

static void describe_rails(const struct fab_providers *providers,
                           struct fab_transport_status *status)
{
    for (size_t i = 0; i < providers->rail_count && status->rail_count < FAB_RAILS_REPORTED; i++) {
        const struct fab_rail *rail = &providers->rails[i];
        const char *provider = fab_domain_provider(rail->domain);
        const char *name =
            fab_domain_path(rail->domain) == FAB_PATH_SHM ? provider : rail->nic.name;

        FAB_COPY_NAME(status->provider, provider);
        if (rail->bytes > 0) {
            FAB_COPY_NAME(status->rails[status->rail_count].name, name);
            status->rails[status->rail_count++].bytes = rail->bytes;
        }
    }
}

void fab_describe_transport(struct fab_transport *transport, uint32_t job_size,
                            struct fab_transport_status *status)
{
    const struct fab_context *context = &transport->context;

    if (!try_to_lock(transport)) {
        return;
    }
    *status = (struct fab_transport_status){
        .crowding = context->crowding,
        .spins = !context->settings.adaptive_wait,
        .fixed_window = context->settings.window,
        .messages = count_messages(&context->counters, false),
        .packets = context->counters.events[FAB_PACKETS_SENT],
        .resent = context->counters.events[FAB_PACKETS_RESENT],
        .links_lost = context->counters.events[FAB_LINKS_LOST],
        .credit_stalls = context->counters.events[FAB_CREDIT_STALLS],
    };
    describe_peers(transport, job_size, status);
    describe_rails(&transport->providers, status);
    fab_unlock(transport);
}

uint64_t fab_own_network(void)
{
    return fab_network_identity();
}

/*
 * Lists the IP addresses of the rails. The agent's questions need IP, so if the network rails have
 * none, or there is no transport, this lists the host's addresses that the settings allow.
 */
size_t fab_list_addresses(const struct fab_transport *transport,
                          const struct fab_settings *settings, struct fab_ip *ips, size_t most)
{
    bool needs_network = transport == NULL;
    size_t count = 0;

    for (size_t i = 0; transport != NULL && i < transport->providers.rail_count; i++) {
        const struct fab_rail *rail = &transport->providers.rails[i];

        needs_network |= fab_domain_path(rail->domain) == FAB_PATH_NETWORK;
        if (rail->nic.subnet.address.family != AF_UNSPEC && count < most) {
            ips[count++] = rail->nic.subnet.address;
        }
    }
    return count == 0 && needs_network ? fab_list_allowed_ips(settings, ips, most) : count;
}
