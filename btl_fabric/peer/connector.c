/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Requests links from a peer.
 *
 * A round of attempts tries the best route alone, and then the others in batches that double. That
 * way, routes that do not work cost little time, and a healthy network sees only one connection.
 * Rounds repeat until a link is up or the peer times out.
 */
#include "btl_fabric/peer/connector.h"

#include "btl_fabric/peer/handshake.h"
#include "btl_fabric/peer/route.h"
#include "btl_fabric/peer/session.h"

enum {
    ATTEMPTS_AT_ONCE = 8,
    LONGEST_BACK_OFF_ROUND = 8
};

#define HEAD_START (250 * FAB_MILLISECOND)
#define BACK_OFF_PER_ROUND (50 * FAB_MILLISECOND)
#define SHM_TIMEOUT (10 * FAB_SECOND)
#define LANE_RETRY_INTERVAL (5 * FAB_SECOND)

static size_t find_routes(const struct fab_peer *peer, enum fab_path path, struct fab_route *routes)
{
    return fab_find_routes(peer->all->providers, peer->record, path, routes);
}

static void request_link(struct fab_peer *peer, struct fab_route route, enum fab_link_role role)
{
    const struct fab_wire_rail *remote = fab_record_rail(peer->record, route.remote);
    struct fab_rail *rail = &peer->all->providers->rails[route.local];
    struct fab_bundle *bundle = &peer->channel.bundle;
    struct fab_link *link;
    int status;

    if (role == FAB_LINK_MAIN && fab_bundle_find(bundle, route.local, route.remote) != NULL) {
        return;
    }
    if (peer->last_rail == NULL) {
        peer->last_rail = rail;
    }
    link = fab_link_create(peer->all->links, rail, bundle, FAB_LINK_CONNECTING, role);
    if (link == NULL) {
        peer->last_error = -FI_ENOMEM;
        return;
    }
    link->remote_rail = route.remote;
    link->remote_domain = remote->domain;
    link->remote_interface = remote->interface;
    fab_write_request(link);
    status = link->kind->connect(link, fab_rail_address(remote), remote->address_length);
    if (status != 0) {
        fab_link_break(link, status);
    }
}

static bool a_round_has_failed(const struct fab_peer *peer)
{
    return peer->work->connector.rounds > 0 && fab_bundle_first(&peer->channel.bundle) == NULL
           && peer->last_error != 0;
}

static bool should_leave_shm(const struct fab_peer *peer, fab_time now)
{
    struct fab_route routes[FAB_RAILS_MAX];

    return peer->channel.path == FAB_PATH_SHM
           && (a_round_has_failed(peer) || now - peer->work->connector.started_at > SHM_TIMEOUT)
           && find_routes(peer, FAB_PATH_NETWORK, routes) > 0;
}

/*
 * Whether to keep trying to connect. A peer that has said goodbye may only have ended a session and
 * still be running, so a message to it is still worth one round of attempts.
 */
static bool is_worth_reaching(const struct fab_peer *peer)
{
    bool draining = peer->all->draining;
    bool nobody_listens = a_round_has_failed(peer) && peer->last_error == -FI_ECONNREFUSED;
    bool needs_goodbye = !peer->departed && peer->remote_session != 0;

    if (nobody_listens && (peer->departed || draining || peer->all->exiting)) {
        return false;
    }
    return !draining || needs_goodbye || fab_peer_awaits_messages(peer);
}

FAB_OUT_OF_LINE void fab_connect(struct fab_peer *peer)
{
    struct fab_connector *connector = &peer->work->connector;
    struct fab_route routes[FAB_RAILS_MAX];
    fab_time now = fab_now();
    size_t count;
    size_t end;

    FAB_ASSERT(peer->state == FAB_PEER_ACTIVE && peer->channel.bundle.primary == NULL);
    if (!is_worth_reaching(peer)) {
        fab_peer_move(peer, FAB_SESSION_ABANDONED);
        return;
    }
    /* Without the peer's record we have no address, and must wait for the peer to connect again. */
    if (peer->record == NULL || now < connector->next_attempt_at) {
        return;
    }
    if (connector->started_at != 0 && should_leave_shm(peer, now)) {
        fab_peer_set_path(peer, FAB_PATH_NETWORK);
    }
    if (connector->started_at == 0) {
        connector->started_at = now;
        peer->last_error = 0;
    }
    count = find_routes(peer, peer->channel.path, routes);
    end = fab_min(count, connector->next_route == 0
                             ? 1
                             : 2 * (size_t) connector->next_route + ATTEMPTS_AT_ONCE);
    while (connector->next_route < end) {
        request_link(peer, routes[connector->next_route++], FAB_LINK_MAIN);
    }
    connector->next_attempt_at = now + HEAD_START;
    if (end == count) {
        connector->rounds += connector->rounds < LONGEST_BACK_OFF_ROUND;
        connector->next_route = 0;
        connector->next_attempt_at = now + connector->rounds * BACK_OFF_PER_ROUND;
    }
}

static bool shares_an_interface(const struct fab_peer *peer, const struct fab_nic *local,
                                const struct fab_wire_rail *remote)
{
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        const struct fab_nic *nic = &link->rail->nic;

        if (nic->interface == local->interface || link->remote_interface == remote->interface) {
            return true;
        }
    }
    return false;
}

FAB_OUT_OF_LINE void fab_connect_more_lanes(struct fab_peer *peer)
{
    fab_time added_at = peer->work->connector.lanes_added_at;
    struct fab_route routes[FAB_RAILS_MAX];
    fab_time now = fab_now();
    size_t lanes = 0;
    size_t count;

    if (peer->channel.path != FAB_PATH_NETWORK || peer->record == NULL
        || (added_at != 0 && now - added_at < LANE_RETRY_INTERVAL)) {
        return;
    }
    peer->work->connector.lanes_added_at = now;
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        lanes += link->state == FAB_LINK_UP && link->role == FAB_LINK_MAIN;
    }
    count = find_routes(peer, FAB_PATH_NETWORK, routes);
    for (size_t i = 0; i < count && lanes < peer->all->context->settings.max_rails; i++) {
        const struct fab_nic *local = &peer->all->providers->rails[routes[i].local].nic;

        if (local->near
            && !shares_an_interface(peer, local, fab_record_rail(peer->record, routes[i].remote))) {
            request_link(peer, routes[i], FAB_LINK_MAIN);
            lanes++;
        }
    }
}

void fab_connect_beside(const struct fab_link *link, enum fab_link_role role)
{
    request_link(fab_peer_of_link(link), (struct fab_route){link->rail->index, link->remote_rail},
                 role);
}
