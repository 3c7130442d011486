/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Does the deferred work for changed links and busy channels. Other code only marks those, because
 * it may be walking a queue that this work would tear down.
 */
#include "btl_fabric/peer/connections.h"
#include "btl_fabric/peer/connector.h"
#include "btl_fabric/peer/failover.h"
#include "btl_fabric/peer/session.h"

static void post_chunks(struct fab_peer *peer)
{
    if (FAB_UNLIKELY(fab_rma_claim_lane_request(&peer->work->rma))) {
        fab_connect_more_lanes(peer);
        fab_connections_prepare(peer);
    }
    if (FAB_UNLIKELY(peer->all->search.peer == peer)) {
        fab_connections_measure(peer);
    }
    if (fab_rma_has_chunks_to_post(&peer->work->rma)) {
        fab_rma_post_chunks(&peer->work->rma);
    }
}

/* Ends the session if the channel has failed, and otherwise opens one or connects as needed. */
FAB_OUT_OF_LINE static void fail_or_connect(struct fab_peer *peer)
{
    struct fab_channel *channel = &peer->channel;

    if (peer->state != FAB_PEER_FAILED && !fab_peer_prepare(peer)) {
        fab_channel_fail(channel, FAB_CAUSE_MEMORY, 0);
    }
    if (fab_channel_has_failed(channel) && peer->state != FAB_PEER_FAILED) {
        fab_peer_move(peer, FAB_SESSION_FAILS);
    }
    if (peer->state == FAB_PEER_IDLE
        && (fab_channel_has_backlog(channel) || fab_rma_has_chunks_to_post(&peer->work->rma))) {
        fab_peer_move(peer, FAB_SESSION_OPENS);
    }
    if (peer->state == FAB_PEER_ACTIVE && channel->bundle.primary == NULL) {
        fab_connect(peer);
    }
}

/*
 * Whether a session in which a goodbye has been said can end. The side that said goodbye closes the
 * links once the goodbye is acknowledged. The other side waits for that close if its kind of link
 * reports one.
 */
FAB_OUT_OF_LINE static bool session_is_over(const struct fab_peer *peer)
{
    const struct fab_channel *channel = &peer->channel;
    const struct fab_link *primary = channel->bundle.primary;
    const struct fab_link *first = fab_bundle_first(&channel->bundle);

    if (primary != NULL && fab_channel_owes_ack(channel)) {
        return false;
    }
    if (peer->state == FAB_PEER_CLOSING && primary == NULL) {
        /*
         * No link is up. On an unordered link, the peer's goodbye can arrive before its answer to
         * our request for that link. Keep the session while such a link is still opening, so that
         * the goodbye can be acknowledged on it.
         */
        return first == NULL || first->kind->ordered;
    }
    return fab_channel_goodbye_arrived(channel)
           || (peer->state == FAB_PEER_CLOSING && !primary->kind->reports_close);
}

static void service(struct fab_peer *peer)
{
    struct fab_channel *channel = &peer->channel;

    if (FAB_UNLIKELY(channel->bundle.primary == NULL || fab_channel_has_failed(channel))) {
        fail_or_connect(peer);
    }
    if (FAB_LIKELY(channel->bundle.primary != NULL)) {
        if (fab_rma_has_arrivals(&peer->work->rma)) {
            fab_rma_post_push_receives(&peer->work->rma);
        }
        post_chunks(peer);
        fab_channel_flush(channel);
    }
    if (FAB_UNLIKELY(channel->closed) && session_is_over(peer)) {
        fab_peer_move(peer, FAB_SESSION_ENDS);
    }
}

void fab_peers_service(struct fab_peers *peers)
{
    struct fab_list busy;

    FAB_ASSERT_LOCKED(peers->context);
    for (struct fab_link *link; (link = fab_links_next_change(peers->links)) != NULL;) {
        fab_peer_on_link_change(link);
    }
    /* A channel that stays busy waits for the next call. */
    fab_list_move(&busy, &peers->channels->busy);
    while (!fab_list_empty(&busy)) {
        struct fab_channel *channel = FAB_CONTAINER(busy.next, struct fab_channel, on_busy);

        fab_list_remove(&channel->on_busy);
        service(fab_peer_of_channel(channel));
    }
}

FAB_OUT_OF_LINE void fab_peer_start_work(struct fab_peer *peer)
{
    struct fab_channel *channel = &peer->channel;

    if (peer->state == FAB_PEER_IDLE) {
        fail_or_connect(peer);
    }
    if (peer->state == FAB_PEER_FAILED) {
        return;
    }
    if (channel->bundle.primary != NULL) {
        post_chunks(peer);
    } else if (fab_rma_has_chunks_to_post(&peer->work->rma)) {
        fab_channel_mark_busy(channel);
    }
}
