/* SPDX-License-Identifier: BSD-3-Clause */
/* The transport's side of the lookout: since when the rank has done what, and its status. */
#include <string.h>

#include "btl_fabric/engine/state.h"
#include "btl_fabric/lookout/format.h"

/* After a longer gap between pulses, the whole process has been stopped. */
#define LONGEST_GAP (2 * FAB_SECOND)
/* A rank counts as waiting while it calls progress this often, and computes at most this share. */
#define LONGEST_ABSENCE FAB_SECOND
#define WORKING_SHARE 0.25

void fab_begin_pulses(struct fab_transport *transport)
{
    fab_time now = fab_now();

    fab_lock(transport);
    transport->pulse = (struct fab_pulse){
        .began_at = now, .taken_at = now, .moved_at = now, .worked_at = now, .called_at = now};
    transport->tempo.presence.sleeps_inside = transport->context.settings.adaptive_wait;
    atomic_store(&transport->tempo.presence.wanted, true);
    fab_unlock(transport);
}

/* Those from other processes, or else those to them. */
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

static void note_traffic(struct fab_transport *transport, fab_time now, fab_time step)
{
    struct fab_pulse *pulse = &transport->pulse;
    uint64_t sent = count_messages(&transport->context.counters, false);
    uint64_t received = count_messages(&transport->context.counters, true);
    bool moved = sent != pulse->sent || received != pulse->received;

    FAB_LIST_EACH (entry, &transport->peers.active) {
        moved |= fab_peer_update_history(FAB_CONTAINER(entry, struct fab_peer, on_active), step);
    }
    pulse->moved_at = moved ? now : pulse->moved_at;
    /* A send can complete without a progress call. */
    pulse->called_at = sent != pulse->sent ? now : pulse->called_at;
    pulse->sent = sent;
    pulse->received = received;
}

static void note_presence(struct fab_transport *transport, fab_time now, fab_time step)
{
    const struct fab_presence *presence = &transport->tempo.presence;
    struct fab_pulse *pulse = &transport->pulse;
    fab_time working = FAB_PEEK(presence->working);
    double share = (double) fab_shorter(working - pulse->working, step) / (double) step;

    pulse->working = working;
    pulse->working_share = (pulse->working_share + share) / 2;
    pulse->called_at = fab_longer(pulse->called_at, FAB_PEEK(presence->seen_at));
    if (pulse->working_share > WORKING_SHARE || now - pulse->called_at > LONGEST_ABSENCE) {
        pulse->worked_at = now;
    }
}

static void take_pulse(struct fab_transport *transport, fab_time now)
{
    struct fab_pulse *pulse = &transport->pulse;
    fab_time step = fab_longer(now - pulse->taken_at, 1);

    if (step > LONGEST_GAP) {
        pulse->moved_at += step;
        pulse->worked_at += step;
        pulse->called_at += step;
    }
    pulse->taken_at = now;
    note_traffic(transport, now, fab_shorter(step, LONGEST_GAP));
    note_presence(transport, now, step);
}

void fab_take_pulse(struct fab_transport *transport, bool starting)
{
    struct fab_pulse *pulse = &transport->pulse;

    fab_lock(transport);
    take_pulse(transport, fab_now());
    if (starting) {
        pulse->moved_at = pulse->called_at = pulse->taken_at;
    }
    fab_unlock(transport);
}

/* Trouble now comes before the time that the link has taken, and that before its length. */
static double interest_of(const struct fab_link_status *link)
{
    const double now = 1e15;
    const uint64_t keepalive = 2000;
    uint64_t trouble = link->stuck_for + link->congested_for + link->loss_permille
                       + (link->silent_for > keepalive ? link->silent_for : 0);

    return now * (double) trouble + 1e3 * (double) (link->congested + link->retransmitted)
           + (double) link->timed_us + (double) link->round_trip_us;
}

static void offer_link(struct fab_status *status, const struct fab_link_status *link)
{
    size_t place = status->link_count;

    status->link_count = fab_min(place + 1, FAB_LINKS_TOLD);
    for (; place > 0 && interest_of(&status->links[place - 1]) < interest_of(link); place--) {
        if (place < FAB_LINKS_TOLD) {
            status->links[place] = status->links[place - 1];
        }
    }
    if (place < FAB_LINKS_TOLD) {
        status->links[place] = *link;
    }
}

static void describe_peers(struct fab_transport *transport, uint32_t job_size,
                           struct fab_status *status)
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
        if (peer->name.job == transport->context.host.name.job && peer->name.rank < job_size) {
            status->sent[peer->name.rank / fab_block_size(job_size)] += peer->channel.bytes_sent;
            status->read[peer->name.rank / fab_block_size(job_size)] += peer->channel.bytes_read;
            offer_link(status, &link);
        }
    }
}

static void describe_rails(const struct fab_providers *providers, struct fab_status *status)
{
    for (size_t i = 0; i < providers->rail_count && status->rail_count < FAB_RAILS_TOLD; i++) {
        const struct fab_rail *rail = &providers->rails[i];
        const char *provider = fab_domain_provider(rail->domain);
        const char *name =
            fab_domain_path(rail->domain) == FAB_PATH_SHM ? provider : rail->nic.name;

        fab_copy_name(status->provider, provider, strlen(provider));
        if (rail->bytes > 0) {
            fab_copy_name(status->rails[status->rail_count].name, name, strlen(name));
            status->rails[status->rail_count++].bytes = rail->bytes;
        }
    }
}

void fab_describe_rank(struct fab_transport *transport, uint32_t job_size,
                       struct fab_status *status)
{
    const struct fab_context *context = &transport->context;
    const struct fab_pulse *pulse = &transport->pulse;
    fab_time now;

    fab_lock(transport);
    now = fab_now();
    if (now - pulse->taken_at > LONGEST_GAP) {
        take_pulse(transport, now);
    }
    status->crowding = context->crowding;
    status->spins = !context->settings.adaptive_wait;
    status->fixed_window = context->settings.window;
    status->unseen_peers = context->host.needs_shm ? 0 : context->host.local_size - 1;
    status->elapsed = fab_milliseconds(now - pulse->began_at);
    status->inside =
        fab_min(fab_milliseconds(FAB_PEEK(transport->tempo.presence.inside)), status->elapsed);
    status->away_for = fab_milliseconds(pulse->taken_at - pulse->called_at);
    status->waiting_for =
        fab_milliseconds(pulse->called_at - fab_longer(pulse->worked_at, pulse->moved_at));
    status->quiet_for = fab_milliseconds(pulse->taken_at - pulse->moved_at);
    status->messages = count_messages(&context->counters, false);
    status->packets = context->counters.events[FAB_PACKETS_SENT];
    status->resent = context->counters.events[FAB_PACKETS_RESENT];
    status->links_lost = context->counters.events[FAB_LINKS_LOST];
    status->credit_stalls = context->counters.events[FAB_CREDIT_STALLS];
    describe_peers(transport, job_size, status);
    describe_rails(&transport->providers, status);
    fab_unlock(transport);
}

size_t fab_list_silent_peers(struct fab_transport *transport, struct fab_name *names, size_t most)
{
    size_t count = 0;

    fab_lock(transport);
    FAB_LIST_EACH (entry, &transport->peers.active) {
        const struct fab_peer *peer = FAB_CONTAINER(entry, struct fab_peer, on_active);

        if (count < most && fab_peer_is_falling_silent(peer)) {
            names[count++] = peer->name;
        }
    }
    fab_unlock(transport);
    return count;
}

void fab_hold_peer(struct fab_transport *transport, struct fab_name name, bool held)
{
    struct fab_peer *peer;

    fab_lock(transport);
    peer = fab_peer_find_or_create(&transport->peers, name);
    if (peer != NULL && peer->work != NULL) {
        peer->work->timers.held = held;
    }
    fab_unlock(transport);
}

uint64_t fab_own_network(const struct fab_transport *transport)
{
    return transport->providers.record->network_host;
}

/* A NIC without IP cannot carry a question, which then takes an interface that btl/tcp might. */
size_t fab_list_addresses(const struct fab_transport *transport, struct fab_ip *ips, size_t most)
{
    const struct fab_providers *providers = &transport->providers;
    bool has_network = false;
    size_t count = 0;

    for (size_t i = 0; i < providers->rail_count && count < most; i++) {
        const struct fab_ip *ip = &providers->rails[i].nic.subnet.address;

        has_network |= fab_domain_path(providers->rails[i].domain) == FAB_PATH_NETWORK;
        if (ip->family != AF_UNSPEC) {
            ips[count++] = *ip;
        }
    }
    return count == 0 && has_network ? fab_list_allowed_ips(&transport->context.settings, ips, most)
                                     : count;
}
