/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The watch. Each link carries a packet at least once a second, from the ticker if the rank is
 * computing, so silence means that the peer or the way to it is gone.
 */
#include "btl_fabric/peer/keepalive.h"

#include "btl_fabric/peer/peer.h"

#define WATCH_INTERVAL (100 * FAB_MILLISECOND)
#define KEEPALIVE_INTERVAL FAB_SECOND
#define CALL_TIMEOUT (3 * FAB_SECOND)
/* A fresh connection ends an outage sooner than TCP's backed-off retransmission does. */
#define FIRST_PATIENCE (3 * FAB_SECOND)
#define LAST_PATIENCE (48 * FAB_SECOND)
/* An outage just short of the timeout starts between keepalives, and ends between calls. */
#define GRACE (5 * FAB_SECOND / 2)
#define FAREWELL_TIMEOUT (5 * FAB_SECOND)
#define LEAVING_TIMEOUT (2 * FAB_SECOND)
/* Of a longer time in which we were stopped or had no receive buffer, the rest is subtracted. */
#define LONGEST_STEP FAB_SECOND
/* A read or write that takes this long may be waiting for memory that the provider cannot use. */
#define PROBE_AFTER FAB_SECOND

void fab_keepalive_start(struct fab_keepalive *keepalive)
{
    *keepalive = (struct fab_keepalive){.heard = true, .patience = FIRST_PATIENCE};
}

void fab_keepalive_note_loss(struct fab_peer *peer, const struct fab_link *link)
{
    peer->keepalive.since_loss = 0;
    peer->keepalive.dead_rail = link->rail;
    peer->failure.rail = link->rail;
}

static bool is_overdue(const struct fab_peer *peer, fab_time waited)
{
    fab_time timeout = peer->transport->settings.peer_timeout;

    return timeout > 0 && waited > timeout + GRACE;
}

static fab_time step_since(fab_time then, fab_time now)
{
    return now - then < LONGEST_STEP ? now - then : LONGEST_STEP;
}

/* In a flood there is never a buffer to spare, but the provider serves the links in turn. */
static void watch_domain(struct fab_domain *domain, fab_time now, fab_time step)
{
    struct fab_hearing *hearing = &domain->transport->hearing[domain->index];
    bool refuses = domain->posted_buffers == 0 && !fab_queue_empty(&domain->idle_buffers);

    hearing->refused = refuses ? hearing->refused + step : 0;
    hearing->step = 0;
    if (hearing->had_buffers || hearing->receives > 2 * domain->link_count) {
        *hearing = (struct fab_hearing){.listened_at = now,
                                        .step = step_since(hearing->listened_at, now),
                                        .refused = hearing->refused};
    }
    fab_domain_expire(domain, now);
}

static const struct fab_hearing *hearing_of(const struct fab_link *link)
{
    return &link->domain->transport->hearing[link->domain->index];
}

static void watch_link(struct fab_link *link, fab_time now)
{
    struct fab_peer *peer = link->peer;
    struct fab_keepalive *keepalive = &peer->keepalive;

    keepalive->heard |= link->heard;
    link->silence = link->heard ? 0 : link->silence + hearing_of(link)->step;
    link->heard = false;
    if (link->spoke || (now - link->spoke_at >= KEEPALIVE_INTERVAL && fab_send_keepalive(link))) {
        link->spoke = false;
        link->spoke_at = now;
    }
    if (is_overdue(peer, hearing_of(link)->refused)) {
        fab_peer_fail(peer, FAB_CAUSE_REFUSED, 0);
    } else if (!link->domain->connected) {
        if (is_overdue(peer, link->silence) && (!peer->closing || fab_peer_awaits_data(peer))) {
            fab_peer_fail(peer, FAB_CAUSE_SILENT, 0);
        }
    } else if (link->silence > keepalive->patience) {
        /* A link that is merely slow must not be cut again and again. */
        if (keepalive->patience < LAST_PATIENCE) {
            keepalive->patience *= 2;
        }
        fab_link_break(link, -FI_ETIMEDOUT);
    }
}

static void watch_sequence(struct fab_peer *peer, fab_time step)
{
    struct fab_keepalive *keepalive = &peer->keepalive;

    keepalive->missing += step;
    if (!fab_inbox_lacks_packets(&peer->inbox) || keepalive->expected != peer->inbox.expected
        || peer->link == NULL || peer->link->domain->connected) {
        keepalive->expected = peer->inbox.expected;
        keepalive->missing = 0;
    } else if (is_overdue(peer, keepalive->missing)) {
        fab_peer_fail(peer, FAB_CAUSE_PACKETS_LOST, 0);
    }
}

/* A peer that has been silent all the while is about to be reported for that. */
static void check_deadline(struct fab_peer *peer, fab_time waited, bool posted)
{
    int refusal = !posted && peer->link != NULL ? peer->link->refusal : 0;

    if (is_overdue(peer, waited) && peer->keepalive.silence + KEEPALIVE_INTERVAL < waited) {
        fab_peer_fail(peer, refusal != 0 ? FAB_CAUSE_REFUSED : FAB_CAUSE_STALLED, refusal);
    }
}

/* An outage is the silence's business, and neither a busy peer nor a full queue is a fault. */
static bool transfers_can_move(const struct fab_peer *peer)
{
    const struct fab_link *link = peer->link;

    return !peer->keepalive.not_ready
           && (link != NULL ? link->domain->posted < link->domain->post_limit
                            : peer->keepalive.heard);
}

/* Keepalives prove a link, but not that data moves. So the oldest packet and chunk are timed. */
static void watch_transfers(struct fab_peer *peer, fab_time step)
{
    struct fab_keepalive *keepalive = &peer->keepalive;
    struct fab_outbox *outbox = &peer->outbox;
    struct fab_chunk *chunk = fab_oldest_chunk(&peer->transfers);

    step = transfers_can_move(peer) ? step : 0;
    keepalive->unacknowledged += step;
    if (fab_queue_empty(&outbox->sealed) || keepalive->acknowledged != outbox->acknowledged) {
        keepalive->acknowledged = outbox->acknowledged;
        keepalive->unacknowledged = 0;
    }
    check_deadline(peer, keepalive->unacknowledged, outbox->unposted != outbox->sealed.head);
    if (chunk != NULL) {
        chunk->waited += step;
        if (chunk->waited > PROBE_AFTER) {
            fab_probe_chunk(peer, chunk);
        }
        check_deadline(peer, chunk->waited, chunk->post.link != NULL);
    }
}

static void watch_silence(struct fab_peer *peer, fab_time now)
{
    const struct fab_transport *transport = peer->transport;
    fab_time silence = peer->keepalive.silence;
    bool overdue = is_overdue(peer, silence);
    bool too_late = overdue || (transport->draining && silence > FAREWELL_TIMEOUT);

    if (peer->state == FAB_PEER_CLOSING) {
        if (silence > LEAVING_TIMEOUT) {
            peer->departed = true;
            fab_peer_end_session(peer);
        }
    } else if (!fab_peer_may_be_missed(peer)
                   ? now - transport->job_ended_at > FAREWELL_TIMEOUT
                   : too_late
                         && (peer->departed || (peer->closing && !fab_peer_awaits_data(peer)))) {
        fab_peer_let_go(peer);
    } else if (overdue) {
        fab_peer_fail(peer, peer->peer_session != 0 ? FAB_CAUSE_SILENT : FAB_CAUSE_UNANSWERED, 0);
    }
}

static void watch_peer(struct fab_peer *peer, fab_time now, fab_time step)
{
    struct fab_keepalive *keepalive = &peer->keepalive;

    if (peer->link != NULL) {
        step = hearing_of(peer->link)->step;
    } else {
        fab_peer_wake(peer);
    }
    peer->inbox.readiness = step == 0 || peer->inbox.withheld > 0 ? FAB_PACKET_NOT_READY : 0;
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (link->state == FAB_LINK_UP && link->error == 0) {
            watch_link(link, now);
        }
    }
    keepalive->silence = keepalive->heard ? 0 : keepalive->silence + step;
    keepalive->since_loss += step;
    if (keepalive->since_loss > LAST_PATIENCE && keepalive->heard) {
        keepalive->patience = FIRST_PATIENCE;
    }
    watch_sequence(peer, step);
    watch_transfers(peer, step);
    keepalive->heard = false;
    watch_silence(peer, now);
}

void fab_watch(struct fab_transport *transport, fab_time now)
{
    fab_time step = step_since(transport->watched_at, now);

    if (step < WATCH_INTERVAL) {
        return;
    }
    transport->watched_at = now;
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (transport->domains[i] != NULL) {
            watch_domain(transport->domains[i], now, step);
        }
    }
    FAB_LIST_EACH (entry, &transport->active_peers) {
        watch_peer(FAB_CONTAINER(entry, struct fab_peer, on_active), now, step);
    }
    FAB_LIST_EACH (entry, &transport->opening_links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_transport);

        link->silence += step;
        if (link->silence > CALL_TIMEOUT) {
            fab_link_break(link, -FI_ETIMEDOUT);
        }
    }
}
