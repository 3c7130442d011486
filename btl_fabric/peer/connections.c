/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Opens and closes extra connections and streams.
 *
 * Clouds and bonded links cap the rate of each flow, which can only be detected by trying. A search
 * therefore measures a large transfer's rate, and multiplies the connections for as long as that
 * doubles the rate. A smaller gain may only be bandwidth taken from the job's other flows. One
 * search runs at a time, and each search that gains nothing lengthens the wait before the next.
 *
 * A pause or a burst of other traffic can slow the measurement of one connection, and so look like
 * a cap. A search that gains is therefore repeated, and the cap is confirmed only if both find it.
 *
 * On a path that loses packets, a measurement is mostly chance, and more connections only overrun
 * the switch further. So there a search does not start, and what an earlier one found is dropped.
 */
#include "btl_fabric/peer/connections.h"

#include "btl_fabric/peer/connector.h"
#include "btl_fabric/peer/report.h"
#include "btl_fabric/peer/session.h"

/*
 * Rates are in bytes a millisecond. A flow above this rate is limited by the core that copies the
 * data, and not by a cap.
 */
#define FASTEST_CAPPED_FLOW 1300000
/* Below this rate, more connections would only starve each other. */
#define SLOWEST_CAPPED_FLOW 2500
#define SHORTEST_MEASUREMENT (15 * FAB_MILLISECOND)
/*
 * A search ends when no chunk has moved for this long. While it keeps extra connections open, the
 * peer pushes no long message.
 */
#define SEARCH_TIMEOUT (500 * FAB_MILLISECOND)
#define PAUSE_AFTER_NO_GAIN (2 * FAB_SECOND)
#define IDLE_TIMEOUT (10 * FAB_SECOND)

enum {
    STEP = 4,
    ROUND_TRIPS_MEASURED = 3,
};

static_assert(FAB_CONNECTIONS_MAX == STEP * STEP, "a search's last step reaches the limit");

static bool is_ours(const struct fab_link *link)
{
    return link->role == FAB_LINK_EXTRA && link->requested;
}

static bool may_have_extras(const struct fab_peer *peer)
{
    const struct fab_link *link = peer->channel.bundle.primary;

    return link != NULL && link->kind->replaceable && fab_domain_uses_sockets(link->domain)
           && peer->record != NULL && !peer->channel.closed;
}

static bool has_lossy_link(const struct fab_peer *peer)
{
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        if (link->socket.report.lossy) {
            return true;
        }
    }
    return false;
}

/* Opens extra connections beside `first`, or marks them as surplus, to have `count` in all. */
static void set_count_beside(struct fab_peer *peer, const struct fab_link *first, unsigned count)
{
    unsigned found = 1;

    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        if (is_ours(link) && link->rail == first->rail && link->remote_rail == first->remote_rail) {
            fab_lane_of(link)->is_surplus = ++found > count;
        }
    }
    for (; found < count && fab_peers_can_afford(peer->all, FAB_LINK_EXTRA); found++) {
        fab_connect_beside(first, FAB_LINK_EXTRA);
    }
}

static void set_count(struct fab_peer *peer, unsigned count)
{
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        if (fab_link_is_main_on_its_nic(link)) {
            set_count_beside(peer, link, count);
        }
    }
}

static void start_step(struct fab_search *search, unsigned connections, uint64_t rate_to_beat)
{
    search->connections = connections;
    search->rate_to_beat = rate_to_beat;
    search->measuring = false;
    set_count(search->peer, connections);
}

/* Acts on a finding that `count` connections are best for the peer, and ends its search, if any. */
static void conclude(struct fab_peer *peer, unsigned count)
{
    struct fab_search *search = &peer->all->search;

    peer->cap_is_confirmed = count > 1 && peer->connections > 1;
    peer->connections = (uint8_t) count;
    if (peer->cap_is_confirmed || count == 1) {
        search->last_confirmed = count > 1 ? count : 0;
    }
    if (count == 1) {
        fab_begin_pause(&search->pause, PAUSE_AFTER_NO_GAIN, fab_now());
    }
    if (may_have_extras(peer)) {
        set_count(peer, count);
    }
    if (search->peer == peer) {
        search->peer = NULL;
    }
}

static void keep_previous_step(struct fab_search *search)
{
    conclude(search->peer, (unsigned) fab_max(search->connections / STEP, 1));
}

/*
 * Pushes cannot be measured, and where ranks share cores, a rate says little about the network. A
 * search whose peer has left its session is stale, and may be replaced.
 */
static bool may_search(const struct fab_peer *peer)
{
    const struct fab_search *search = &peer->all->search;

    return !peer->cap_is_confirmed && fab_rma_has_chunks_to_post(&peer->work->rma)
           && peer->all->context->crowding == 1 && !has_lossy_link(peer)
           && !fab_is_paused(&search->pause, fab_now())
           && (search->peer == NULL || search->peer->state != FAB_PEER_ACTIVE);
}

FAB_OUT_OF_LINE void fab_connections_prepare(struct fab_peer *peer)
{
    struct fab_search *search = &peer->all->search;
    unsigned setting = peer->all->context->settings.connections;

    if (!may_have_extras(peer) || search->peer == peer) {
        return;
    }
    peer->work->extras_wanted_at = fab_now();
    if (setting != 0 || peer->connections == 0) {
        peer->connections = (uint8_t) (setting != 0 ? setting : search->last_confirmed);
    }
    if (setting == 0 && may_search(peer)) {
        search->peer = peer;
        start_step(search, 1, 0);
    } else if (peer->connections > 1) {
        set_count(peer, peer->connections);
    }
}

/* Whether the connections that are to be measured are up, and no others still carry chunks. */
static bool is_ready_to_measure(const struct fab_peer *peer)
{
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        if (link->state != FAB_LINK_UP
            || (fab_lane_of(link)->is_surplus && fab_lane_of(link)->in_flight > 0)) {
            return false;
        }
    }
    return true;
}

FAB_OUT_OF_LINE void fab_connections_measure(struct fab_peer *peer)
{
    struct fab_search *search = &peer->all->search;
    struct fab_throughput moved = peer->work->rma.moved;
    fab_time time = moved.time - search->start.time;
    uint64_t rate;

    FAB_ASSERT(search->peer == peer);
    if (!may_have_extras(peer)) {
        keep_previous_step(search);
        return;
    }
    if (!search->measuring) {
        search->measuring = is_ready_to_measure(peer);
        search->start = moved;
        return;
    }
    if (time < SHORTEST_MEASUREMENT
        || time < ROUND_TRIPS_MEASURED * fab_lane_of(peer->channel.bundle.primary)->round_trip) {
        return;
    }
    rate = 1000 * (moved.bytes - search->start.bytes) / (uint64_t) (time / FAB_MICROSECOND);
    if (rate <= search->rate_to_beat) {
        keep_previous_step(search);
    } else if (search->connections == FAB_CONNECTIONS_MAX
               || rate / search->connections > FASTEST_CAPPED_FLOW || rate < SLOWEST_CAPPED_FLOW) {
        conclude(peer, search->connections);
    } else {
        start_step(search, STEP * search->connections, 2 * rate);
    }
}

void fab_peer_prepare_stream(struct fab_peer *peer, size_t length)
{
    if (!fab_rma_wants_stream(&peer->work->rma, length)) {
        return;
    }
    if (peer->record != NULL && fab_peers_can_afford(peer->all, FAB_LINK_STREAM)) {
        fab_connect_beside(peer->channel.bundle.primary, FAB_LINK_STREAM);
    } else {
        fab_rma_pause_pushes(&peer->work->rma);
    }
}

static bool is_needless_stream(const struct fab_peer *peer, const struct fab_link *link,
                               fab_time now)
{
    return link->role == FAB_LINK_STREAM
           && ((link->requested && now - fab_rma_pushed_at(&peer->work->rma, now) > IDLE_TIMEOUT)
               || fab_descriptors_are_scarce(&peer->all->context->descriptors));
}

void fab_connections_expire(struct fab_peer *peer, fab_time now)
{
    struct fab_search *search = &peer->all->search;
    struct fab_bundle *bundle = &peer->channel.bundle;
    fab_time idle_for = now - fab_longer(peer->work->rma.moved_at, peer->work->extras_wanted_at);
    struct fab_link *next;

    if (peer->all->context->settings.connections == 0
        && (peer->connections > 1 || search->peer == peer) && has_lossy_link(peer)) {
        conclude(peer, 1);
    } else if (search->peer == peer && idle_for > SEARCH_TIMEOUT) {
        keep_previous_step(search);
    }
    for (struct fab_link *link = fab_bundle_first(bundle); link != NULL; link = next) {
        next = fab_bundle_next(bundle, &link->on_bundle);
        if (is_needless_stream(peer, link, now)) {
            fab_link_break(link, -FI_ECANCELED);
        }
        if (is_ours(link) && fab_descriptors_are_scarce(&peer->all->context->descriptors)) {
            fab_lane_of(link)->is_surplus = true;
        }
        if (is_ours(link) && (fab_lane_of(link)->is_surplus || idle_for > IDLE_TIMEOUT)
            && search->peer != peer && fab_lane_of(link)->in_flight == 0 && link->error == 0) {
            fab_log_link(link, "is closed", 0);
            fab_link_close(link);
        }
    }
}
