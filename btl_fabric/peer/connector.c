/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A round of calls tries the best route alone, and then the others in batches that double, so that
 * dead ends cost little time and a clean network sees one connection. Rounds repeat until a link is
 * up or the watch gives up on the peer.
 */
#include "btl_fabric/peer/connector.h"

#include "btl_fabric/link/connected.h"
#include "btl_fabric/link/connectionless.h"
#include "btl_fabric/peer/handshake.h"
#include "btl_fabric/peer/peer.h"
#include "btl_fabric/peer/route.h"

enum {
    CALLS_AT_ONCE = 8,
    LONGEST_PAUSE_ROUND = 8
};

#define HEAD_START (250 * FAB_MILLISECOND)
#define PAUSE_PER_ROUND (50 * FAB_MILLISECOND)
#define SHM_PATIENCE (10 * FAB_SECOND)
#define WIDENING_INTERVAL (5 * FAB_SECOND)

struct fab_link *fab_link_between(const struct fab_peer *peer, size_t local, size_t remote)
{
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (link->rail->index == local && link->remote_rail == remote) {
            return link;
        }
    }
    return NULL;
}

static void call(struct fab_peer *peer, struct fab_route route)
{
    const struct fab_wire_rail *remote = fab_record_rail(peer->record, route.remote);
    struct fab_rail *rail = &peer->transport->rails[route.local];
    struct fab_link *link;
    int status;

    if (fab_link_between(peer, route.local, route.remote) != NULL) {
        return;
    }
    if (peer->failure.rail == NULL) {
        peer->failure.rail = rail;
    }
    link = fab_link_create(rail, peer, FAB_LINK_CONNECTING);
    if (link == NULL) {
        peer->failure.error = -FI_ENOMEM;
        return;
    }
    link->remote_rail = route.remote;
    link->remote_domain = remote->domain;
    link->remote_interface = remote->interface;
    fab_write_call(link);
    status = rail->domain->connected
                 ? fab_connected_call(link, fab_rail_address(remote), remote->address_length)
                 : fab_connectionless_greet(link, fab_rail_address(remote), remote->address_length);
    if (status != 0) {
        fab_link_break(link, status);
    }
}

static bool should_leave_shm(const struct fab_peer *peer, fab_time now)
{
    struct fab_route routes[FAB_RAILS_MAX];
    bool failed =
        peer->connector.rounds > 0 && fab_list_empty(&peer->links) && peer->failure.error != 0;

    return peer->path == FAB_PATH_SHM && (failed || now - peer->connector.started_at > SHM_PATIENCE)
           && fab_find_routes(peer->transport, peer->record, FAB_PATH_NETWORK, routes) > 0;
}

/* Nobody listens any more. At the end of a job, that is no reason to wait. */
static bool stops_calling(struct fab_peer *peer)
{
    bool draining = peer->transport->draining;
    bool refused = peer->connector.rounds > 0 && fab_list_empty(&peer->links)
                   && peer->failure.error == -FI_ECONNREFUSED;
    bool done = draining && !fab_peer_awaits_data(peer);
    bool has_ended = refused && (peer->departed || draining);

    /* A goodbye may only have ended a session, so a message is still worth a call. */
    if (has_ended || (done && (peer->departed || peer->peer_session == 0))) {
        fab_peer_let_go(peer);
        return true;
    }
    return false;
}

void fab_connect(struct fab_peer *peer)
{
    struct fab_connector *connector = &peer->connector;
    struct fab_route routes[FAB_RAILS_MAX];
    fab_time now = fab_now();
    size_t count;
    size_t end;

    /* Without its record, we can only wait for the peer to call again. */
    if (stops_calling(peer) || peer->record == NULL || now < connector->next_call_at) {
        return;
    }
    if (connector->started_at != 0 && should_leave_shm(peer, now)) {
        fab_peer_set_path(peer, FAB_PATH_NETWORK);
    }
    if (connector->started_at == 0) {
        connector->started_at = now;
        peer->failure.error = 0;
    }
    count = fab_find_routes(peer->transport, peer->record, peer->path, routes);
    end = fab_min(
        count, connector->next_route == 0 ? 1 : 2 * (size_t) connector->next_route + CALLS_AT_ONCE);
    while (connector->next_route < end) {
        call(peer, routes[connector->next_route++]);
    }
    connector->next_call_at = now + HEAD_START;
    if (end == count) {
        connector->rounds += connector->rounds < LONGEST_PAUSE_ROUND;
        connector->next_route = 0;
        connector->next_call_at = now + connector->rounds * PAUSE_PER_ROUND;
    }
}

void fab_connect_failed(struct fab_peer *peer, const struct fab_link *link, int error)
{
    /* The peer's own call is on its way. */
    if (error == -FI_EALREADY) {
        return;
    }
    /* A timeout says less than an earlier refusal or limit does. */
    if (error != -FI_ETIMEDOUT || peer->failure.error == 0) {
        peer->failure.error = error;
        peer->failure.rail = link->rail;
    }
    if (peer->connector.next_route > 0 && fab_list_empty(&peer->links)) {
        peer->connector.next_call_at = 0;
    }
}

static bool shares_an_interface(const struct fab_peer *peer, const struct fab_rail *local,
                                const struct fab_wire_rail *remote)
{
    FAB_LIST_EACH (entry, &peer->links) {
        const struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (link->rail->nic
                    .interface == local->nic.interface || link->remote_interface == remote->interface) {
            return true;
        }
    }
    return false;
}

void fab_connect_more_lanes(struct fab_peer *peer)
{
    const struct fab_transport *transport = peer->transport;
    struct fab_route routes[FAB_RAILS_MAX];
    fab_time now = fab_now();
    size_t lanes = 0;
    size_t count;

    if (peer->path != FAB_PATH_NETWORK || peer->record == NULL
        || (peer->connector.widened_at != 0
            && now - peer->connector.widened_at < WIDENING_INTERVAL)) {
        return;
    }
    peer->connector.widened_at = now;
    FAB_LIST_EACH (entry, &peer->links) {
        lanes += FAB_CONTAINER(entry, struct fab_link, on_peer)->state == FAB_LINK_UP;
    }
    count = fab_find_routes(transport, peer->record, peer->path, routes);
    for (size_t i = 0; i < count && lanes < transport->settings.max_rails; i++) {
        const struct fab_rail *local = &transport->rails[routes[i].local];

        if (local->nic.near
            && !shares_an_interface(peer, local, fab_record_rail(peer->record, routes[i].remote))) {
            call(peer, routes[i]);
            lanes++;
        }
    }
}
