/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transport's services to its client: a protocol above the transport that has frame types of
 * its own (see common/client.h).
 */
#include "btl_fabric/client.h"

#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/progress.h"
#include "btl_fabric/engine/tick_state.h"
#include "btl_fabric/provider/catalog.h"

struct fab_context *fab_context_of(struct fab_transport *transport)
{
    return &transport->context;
}

void fab_attach_client(struct fab_transport *transport, struct fab_client *client)
{
    FAB_ASSERT_LOCKED(&transport->context);
    FAB_ASSERT(transport->context.client == NULL);
    transport->context.client = client;
    FAB_POKE(transport->in_use, true);
}

void fab_watch_descriptor(struct fab_transport *transport, int descriptor)
{
    FAB_ASSERT_LOCKED(&transport->context);
    transport->watch.client_descriptor = descriptor;
    /*
     * A failure is ignored. It only delays the client's work, because a sleeping thread wakes and
     * polls the client whenever its short timeout expires.
     */
    if (transport->idle.waiter != NULL) {
        (void) fab_waiter_add_fd(transport->idle.waiter, descriptor, transport->context.client);
    }
}

void fab_expect_requests(struct fab_transport *transport)
{
    atomic_fetch_add(&transport->watch.reasons, 1);
}

void fab_stop_expecting_requests(struct fab_transport *transport)
{
    atomic_fetch_sub(&transport->watch.reasons, 1);
}

void fab_note_request(struct fab_transport *transport)
{
    transport->watch.has_served = true;
}

/* Sending frames */

/*
 * Frames are kept within FAB_BATCH_LIMIT so that the peer can work on one packet while we fill the
 * next.
 */
size_t fab_frame_limit(const struct fab_peer *peer)
{
    return fab_min(fab_channel_body_limit(&peer->channel), FAB_BATCH_LIMIT - FAB_FRAME_OVERHEAD);
}

void fab_queue_writer(struct fab_peer *peer, struct fab_op *writer)
{
    fab_channel_queue(&peer->channel, writer);
}

void *fab_add_frame(struct fab_peer *peer, uint8_t type, uint8_t tag, size_t length, bool batching)
{
    return fab_channel_add_frame(&peer->channel, type, tag, length, batching);
}

void *fab_add_answer(struct fab_peer *peer, uint8_t type, uint8_t tag, size_t length)
{
    struct fab_channel *channel = &peer->channel;
    void *body = fab_channel_takes_urgent_now(channel) && !channel->closed
                     ? fab_channel_add_frame(channel, type, tag, length, false)
                     : NULL;

    if (body != NULL) {
        fab_channel_mark_busy(channel);
    }
    return body;
}

void fab_send_queued(struct fab_transport *transport)
{
    if (fab_has_retries(transport)) {
        fab_service(transport);
        fab_wake_sleepers(transport);
    }
}

void fab_send_queued_soon(struct fab_transport *transport)
{
    fab_flush_by_next_tick(transport);
    fab_wake_sleepers(transport);
}

/* Peers */

enum fab_path fab_peer_path(const struct fab_peer *peer)
{
    return peer->channel.path;
}

bool fab_peer_is_neighbour(const struct fab_peer *peer)
{
    return peer->record != NULL && peer->record->shm_id == peer->all->providers->record->shm_id;
}

bool fab_peer_has_session(const struct fab_peer *peer)
{
    return peer->state != FAB_PEER_IDLE;
}

bool fab_peer_has_failed(const struct fab_peer *peer)
{
    return fab_channel_has_failed(&peer->channel);
}

void fab_fail_peer(struct fab_peer *peer, enum fab_cause cause)
{
    fab_channel_fail(&peer->channel, cause, 0);
}

bool fab_allows_shared_memory(const struct fab_transport *transport)
{
    return fab_catalog_allows(&transport->context.settings, "shm");
}
