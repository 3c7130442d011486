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
 * A measurement may end before SHORTEST_MEASUREMENT once this many bytes have moved. During a
 * search, transfers are cut into short chunks, whose overhead costs a fast link the most, so the
 * search on such a link should end early.
 */
#define ENOUGH_TO_MEASURE (8 * FAB_MIB)
#define STEP_TIMEOUT (5 * FAB_SECOND)
#define LONGEST_DISTANT_GAP (100 * FAB_MILLISECOND)
#define FIRST_BACK_OFF (2 * FAB_SECOND)
#define LAST_BACK_OFF (512 * FAB_SECOND)
#define IDLE_TIMEOUT (10 * FAB_SECOND)

enum {
    STEP = 4,
    ROUND_TRIPS_MEASURED = 3,
};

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
        if (link->socket.is_lossy) {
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
    search->deadline = fab_now() + STEP_TIMEOUT;
    set_count(search->peer, connections);
}

static void end_search(struct fab_search *search)
{
    struct fab_peer *peer = search->peer;

    peer->cap_is_confirmed = search->best > 1 && peer->connections > 1;
    peer->connections = (uint8_t) search->best;
    if (peer->cap_is_confirmed) {
        search->last_confirmed = search->best;
    }
    if (may_have_extras(peer)) {
        set_count(peer, peer->connections);
    }
    search->back_off = peer->cap_is_confirmed ? 0 : search->back_off;
    if (search->best == 1) {
        search->back_off = fab_shorter(STEP * search->back_off + FIRST_BACK_OFF, LAST_BACK_OFF);
        search->next_at = fab_now() + search->back_off;
    }
    search->peer = NULL;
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
           && fab_now() >= search->next_at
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
        search->best = 1;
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
        end_search(search);
        return;
    }
    if (!search->measuring) {
        search->measuring = is_ready_to_measure(peer);
        search->start = moved;
        return;
    }
    if ((time < SHORTEST_MEASUREMENT && moved.bytes - search->start.bytes < ENOUGH_TO_MEASURE)
        || time < FAB_MICROSECOND
        || time < ROUND_TRIPS_MEASURED * fab_lane_of(peer->channel.bundle.primary)->round_trip) {
        return;
    }
    rate = 1000 * (moved.bytes - search->start.bytes) / (uint64_t) (time / FAB_MICROSECOND);
    if (rate <= search->rate_to_beat) {
        end_search(search);
        return;
    }
    search->best = search->connections;
    if (search->connections == FAB_CONNECTIONS_MAX
        || rate / search->connections > FASTEST_CAPPED_FLOW || rate < SLOWEST_CAPPED_FLOW) {
        end_search(search);
    } else {
        start_step(search, (unsigned) fab_min(STEP * search->connections, FAB_CONNECTIONS_MAX),
                   2 * rate);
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

/* This counts as a search that has gained nothing, so the next one has to wait. */
static void return_to_one(struct fab_peer *peer)
{
    struct fab_search *search = &peer->all->search;

    peer->connections = 1;
    peer->cap_is_confirmed = false;
    if (search->peer == NULL || search->peer == peer) {
        search->peer = peer;
        search->best = 1;
        end_search(search);
    } else if (may_have_extras(peer)) {
        set_count(peer, 1);
    }
}

/*
 * While extra connections are open, a distant peer sends in packets what it would otherwise push.
 * That is slower, and leaves nothing to measure, so there a search does not wait long for more.
 */
static bool is_overdue(const struct fab_search *search, fab_time idle_for, fab_time now)
{
    const struct fab_link *link = search->peer->channel.bundle.primary;

    return now > search->deadline
           || (link != NULL && fab_link_is_distant(link) && idle_for > LONGEST_DISTANT_GAP);
}

void fab_connections_expire(struct fab_peer *peer, fab_time now)
{
    struct fab_search *search = &peer->all->search;
    struct fab_bundle *bundle = &peer->channel.bundle;
    fab_time used_at = fab_longer(peer->work->rma.moved_at, peer->work->extras_wanted_at);
    fab_time idle_for = fab_rma_is_idle(&peer->work->rma) ? now - used_at : 0;
    struct fab_link *next;

    if (peer->all->context->settings.connections == 0
        && (peer->connections > 1 || search->peer == peer) && has_lossy_link(peer)) {
        return_to_one(peer);
    } else if (search->peer == peer && is_overdue(search, idle_for, now)) {
        end_search(search);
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
