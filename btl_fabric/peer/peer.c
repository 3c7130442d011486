/* SPDX-License-Identifier: BSD-3-Clause */
/* A peer's sessions, and the links that carry them. */
#include "btl_fabric/peer/peer.h"

#include <stdlib.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/channel/send.h"

struct fab_peer *fab_peer_find_or_create(struct fab_transport *transport, struct fab_name name)
{
    struct fab_peer *peer = fab_directory_find(&transport->peers, name);

    if (peer != NULL) {
        return peer;
    }
    peer = calloc(1, sizeof(*peer));
    if (peer == NULL) {
        return NULL;
    }
    peer->transport = transport;
    peer->name = name;
    peer->epoch = (uint16_t) fab_random_next(&transport->random);
    peer->session = (uint32_t) fab_random_next(&transport->random) | 1;
    fab_list_init(&peer->links);
    fab_list_init(&peer->on_busy);
    fab_list_init(&peer->on_owed);
    fab_list_init(&peer->on_active);
    fab_list_init(&peer->transfers.chunks);
    if (!fab_directory_add(&transport->peers, peer)) {
        free(peer);
        return NULL;
    }
    return peer;
}

void fab_peer_free(struct fab_peer *peer)
{
    free(peer->inbox.assembly.bytes);
    free(peer->record);
    free(peer);
}

static void log_link(const struct fab_link *link, const char *event, int error)
{
    const struct fab_host *host = &link->domain->transport->host;
    struct fab_text text = {0};

    if (host->verbosity < FAB_LOG_LINKS) {
        return;
    }
    fab_describe_peer(link->peer, &text);
    fab_text_add(&text, " over ");
    fab_nic_describe(&link->rail->nic, &text);
    fab_text_add(&text, " %s", event);
    if (error != 0) {
        fab_text_add(&text, ": ");
        fab_text_add_cause(&text, error);
    }
    fab_log(host, FAB_LOG_LINKS, "the link to %s", text.chars);
}

static void close_links(struct fab_peer *peer)
{
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        log_link(link, "is closed", 0);
        fab_link_close(link);
    }
    peer->link = NULL;
}

void fab_peer_set_path(struct fab_peer *peer, enum fab_path path)
{
    const struct fab_transport *transport = peer->transport;

    close_links(peer);
    fab_outbox_rewind(peer);
    peer->connector = (struct fab_connector){0};
    peer->path = path;
    peer->packet_limit = path == FAB_PATH_SHM ? transport->domains[FAB_SHM_DOMAIN]->packet_limit
                                              : transport->record->packet_limit;
}

void fab_peer_begin_session(struct fab_peer *peer)
{
    struct fab_transport *transport = peer->transport;

    peer->state = FAB_PEER_ACTIVE;
    peer->session += 2; /* stays odd, and so is never 0 */
    peer->connector = (struct fab_connector){0};
    fab_keepalive_start(&peer->keepalive);
    fab_list_append(&transport->active_peers, &peer->on_active);
}

/* A message that a leaving peer did not wait for is one that it does not want. */
static void hang_up(struct fab_peer *peer, enum fab_peer_state state)
{
    int status = state == FAB_PEER_FAILED ? -FI_EHOSTUNREACH : 0;

    close_links(peer);
    fab_outbox_reset(peer, status);
    fab_inbox_reset(peer);
    fab_transfers_abandon(peer, state == FAB_PEER_FAILED ? status : -FI_ESHUTDOWN);
    if (peer->peer_session != 0) {
        peer->former_peer_session = peer->peer_session;
    }
    peer->peer_session = 0;
    peer->closing = false;
    peer->state = state;
    fab_list_remove(&peer->on_active);
}

void fab_peer_end_session(struct fab_peer *peer)
{
    hang_up(peer, FAB_PEER_IDLE);
    fab_peer_wake(peer);
}

void fab_peer_let_go(struct fab_peer *peer)
{
    hang_up(peer, FAB_PEER_IDLE);
    fab_outbox_drop_backlog(peer, 0);
    peer->departed = true;
}

static void choose_link(struct fab_peer *peer)
{
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (peer->link == NULL && link->state == FAB_LINK_UP && link->error == 0) {
            peer->link = link;
        }
    }
}

void fab_peer_link_up(struct fab_peer *peer, struct fab_link *link)
{
    log_link(link, "is up", 0);
    peer->departed = false;
    peer->keepalive.heard = true;
    choose_link(peer);
    fab_tell_of_failover(peer);
    fab_peer_wake(peer);
}

void fab_peer_lose_link(struct fab_peer *peer, struct fab_link *link, int error)
{
    bool was_up = link->state == FAB_LINK_UP;
    bool expected = peer->state == FAB_PEER_CLOSING || peer->outbox.closed;

    log_link(link, was_up ? "is lost" : "did not open", error);
    fab_link_close(link);
    fab_peer_wake(peer);
    if (!was_up) {
        fab_connect_failed(peer, link, error);
        return;
    }
    if (link == peer->link) {
        peer->link = NULL;
        peer->connector = (struct fab_connector){0};
        fab_outbox_rewind(peer);
        choose_link(peer);
    }
    if (!expected) {
        fab_count_event(peer->transport, FAB_LINKS_LOST);
        fab_keepalive_note_loss(peer, link);
        fab_send_retire(peer, link->remote);
        fab_tell_of_failover(peer);
    }
}

static void lose_broken_links(struct fab_peer *peer)
{
    peer->has_broken_link = false;
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (link->error != 0) {
            fab_peer_lose_link(peer, link, link->error);
        }
    }
}

static void wind_up_failure(struct fab_peer *peer)
{
    fab_deliver_failure(peer);
    hang_up(peer, FAB_PEER_FAILED);
    fab_outbox_drop_backlog(peer, -FI_EHOSTUNREACH);
}

/* Whoever says goodbye closes a connected link, having read the acknowledgement. */
static bool session_is_over(const struct fab_peer *peer)
{
    if (peer->state == FAB_PEER_CLOSING && peer->link == NULL) {
        /* A connectionless goodbye can overtake the answer to our call. */
        return fab_list_empty(&peer->links)
               || FAB_CONTAINER(peer->links.next, struct fab_link, on_peer)->domain->connected;
    }
    if (peer->inbox.ack_now && peer->link != NULL) {
        return false;
    }
    return fab_outbox_goodbye_arrived(&peer->outbox)
           || (peer->state == FAB_PEER_CLOSING && !peer->link->domain->connected);
}

static void mend(struct fab_peer *peer)
{
    if (peer->has_broken_link) {
        lose_broken_links(peer);
    }
    if (peer->failure.cause != FAB_CAUSE_NONE && peer->state != FAB_PEER_FAILED) {
        wind_up_failure(peer);
    }
    if (peer->state == FAB_PEER_IDLE
        && !(fab_queue_empty(&peer->outbox.backlog) && fab_queue_empty(&peer->transfers.waiting))) {
        fab_peer_begin_session(peer);
        peer->closing = peer->transport->draining;
    }
    if (peer->state == FAB_PEER_ACTIVE && peer->link == NULL) {
        fab_connect(peer);
    }
}

void fab_peer_service(struct fab_peer *peer)
{
    if (FAB_UNLIKELY(peer->link == NULL || peer->has_broken_link
                     || peer->failure.cause != FAB_CAUSE_NONE)) {
        mend(peer);
    }
    if (FAB_LIKELY(peer->link != NULL)) {
        if (fab_transfers_pending(&peer->transfers)) {
            fab_transfers_pump(peer);
        }
        fab_send_queued(peer);
        if (peer->inbox.ack_now) {
            fab_send_ack(peer);
        }
    }
    if (FAB_UNLIKELY(peer->outbox.closed) && session_is_over(peer)) {
        peer->departed = true;
        fab_peer_end_session(peer);
    }
}
