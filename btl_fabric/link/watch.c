/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The watch. Each link carries a packet at least once a second, from the ticker if the rank is
 * computing, so silence means that the peer or the way to it is gone.
 */
#include "btl_fabric/link/watch.h"

#include "btl_fabric/link/peer.h"

#define WATCH_INTERVAL (100 * FAB_MILLISECOND)
#define HEARTBEAT_INTERVAL FAB_SECOND
#define CALL_TIMEOUT (3 * FAB_SECOND)
/* A fresh connection ends an outage sooner than TCP's backed-off retransmission does. */
#define FIRST_PATIENCE (3 * FAB_SECOND)
#define LAST_PATIENCE (48 * FAB_SECOND)
/* An outage just short of the timeout starts between heartbeats, and ends between calls. */
#define GRACE (5 * FAB_SECOND / 2)
#define FAREWELL_TIMEOUT (5 * FAB_SECOND)
#define LEAVING_TIMEOUT (2 * FAB_SECOND)
/* A watch this late means that this process was stopped, and could hear nobody. */
#define ABSENCE FAB_SECOND

enum {
    FRUITLESS_LOSSES = 5
};

void fab_vigil_start(struct fab_vigil *vigil, fab_time now)
{
    *vigil = (struct fab_vigil){.heard_at = now, .complete_at = now, .patience = FIRST_PATIENCE};
}

void fab_vigil_note_loss(struct fab_peer *peer, const struct fab_link *link)
{
    struct fab_vigil *vigil = &peer->vigil;

    if (vigil->losses == 0 || vigil->acknowledged != peer->outbox.acknowledged) {
        vigil->losses = 0;
        vigil->acknowledged = peer->outbox.acknowledged;
        vigil->first_loss_at = fab_now();
    }
    vigil->losses++;
    vigil->dead_rail = link->rail;
    peer->failure.rail = link->rail;
}

static bool is_overdue(const struct fab_peer *peer, fab_time since, fab_time now)
{
    fab_time timeout = peer->transport->settings.peer_timeout;

    return timeout > 0 && now - since > timeout + GRACE;
}

/* With every receive buffer waiting for the application, a heartbeat has nowhere to land. */
static bool is_deaf(const struct fab_domain *domain)
{
    return domain->ran_dry || domain->posted_buffers == 0;
}

static void watch_link(struct fab_link *link, fab_time now, bool absent)
{
    struct fab_peer *peer = link->peer;
    struct fab_vigil *vigil = &peer->vigil;

    if (link->heard || absent || is_deaf(link->domain)) {
        link->heard = false;
        link->heard_at = now;
        vigil->heard_at = now;
    }
    if (link->spoke || (now - link->spoke_at >= HEARTBEAT_INTERVAL && fab_send_heartbeat(link))) {
        link->spoke = false;
        link->spoke_at = now;
    }
    if (!link->domain->connected) {
        if (is_overdue(peer, link->heard_at, now)) {
            fab_peer_fail(peer, FAB_CAUSE_SILENT, 0);
        }
    } else if (now - link->heard_at > vigil->patience) {
        /* A link that is merely slow must not be cut again and again. */
        if (vigil->patience < LAST_PATIENCE) {
            vigil->patience *= 2;
        }
        fab_link_break(link, -FI_ETIMEDOUT);
    }
}

static void watch_sequence(struct fab_peer *peer, fab_time now)
{
    struct fab_vigil *vigil = &peer->vigil;

    if (!fab_inbox_lacks_packets(&peer->inbox) || vigil->expected != peer->inbox.expected
        || peer->link == NULL || peer->link->domain->connected) {
        vigil->expected = peer->inbox.expected;
        vigil->complete_at = now;
    } else if (is_overdue(peer, vigil->complete_at, now)) {
        fab_peer_fail(peer, FAB_CAUSE_PACKETS_LOST, 0);
    }
}

static void watch_losses(struct fab_peer *peer, fab_time now)
{
    struct fab_vigil *vigil = &peer->vigil;

    if (vigil->acknowledged == peer->outbox.acknowledged) {
        if (vigil->losses >= FRUITLESS_LOSSES && is_overdue(peer, vigil->first_loss_at, now)) {
            fab_peer_fail(peer, FAB_CAUSE_FLAPPING, 0);
        }
    } else if (now - vigil->first_loss_at > LAST_PATIENCE) {
        vigil->patience = FIRST_PATIENCE;
    }
}

static void watch_silence(struct fab_peer *peer, fab_time now)
{
    fab_time silence = now - peer->vigil.heard_at;
    bool overdue = is_overdue(peer, peer->vigil.heard_at, now);
    bool too_late = overdue || (peer->transport->draining && silence > FAREWELL_TIMEOUT);

    if (peer->state == FAB_PEER_LEAVING) {
        if (silence > LEAVING_TIMEOUT) {
            peer->departed = true;
            fab_peer_end_conversation(peer);
        }
    } else if (too_late && peer->departed) {
        fab_peer_let_go(peer);
    } else if (too_late && peer->parting && fab_outbox_holds_no_data(&peer->outbox)) {
        fab_peer_fail(peer, FAB_CAUSE_NO_FAREWELL, 0);
    } else if (overdue) {
        fab_peer_fail(peer, peer->peer_conversation != 0 ? FAB_CAUSE_SILENT : FAB_CAUSE_UNANSWERED,
                      0);
    }
}

static void watch_peer(struct fab_peer *peer, fab_time now, bool absent)
{
    if (absent) {
        peer->vigil.heard_at = now;
        peer->vigil.complete_at = now;
    }
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (link->state == FAB_LINK_UP && link->error == 0) {
            watch_link(link, now, absent);
        }
    }
    if (peer->link == NULL) {
        fab_peer_wake(peer);
    }
    watch_sequence(peer, now);
    watch_losses(peer, now);
    fab_transfers_watch(peer, now);
    watch_silence(peer, now);
}

void fab_watch(struct fab_transport *transport, fab_time now)
{
    bool absent = now - transport->watched_at > ABSENCE;

    if (now - transport->watched_at < WATCH_INTERVAL) {
        return;
    }
    transport->watched_at = now;
    FAB_LIST_EACH (entry, &transport->talking_peers) {
        watch_peer(FAB_CONTAINER(entry, struct fab_peer, on_talking), now, absent);
    }
    FAB_LIST_EACH (entry, &transport->opening_links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_transport);

        if (absent) {
            link->heard_at = now;
        } else if (now - link->heard_at > CALL_TIMEOUT) {
            fab_link_break(link, -FI_ETIMEDOUT);
        }
    }
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (transport->domains[i] != NULL) {
            transport->domains[i]->ran_dry = false;
            fab_domain_expire(transport->domains[i], now);
        }
    }
}
