/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks, orders and acknowledges incoming packets. */
#include "btl_fabric/channel/inbox.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/link/connectionless.h"
#include "btl_fabric/peer/peer.h"
#include "btl_fabric/rma/serve.h"

/* More than the send pool holds, so no honest peer is this far ahead. */
enum {
    EARLY_MAX = 4096
};

static const struct fab_wire_packet *header_of(const struct fab_buffer *buffer)
{
    return (const void *) buffer->bytes;
}

static struct fab_buffer *buffer_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_buffer, node);
}

/* Frees the provider's buffer for more. NULL for want of memory, which fails the peer. */
FAB_OUT_OF_LINE static struct fab_buffer *move_to_heap(struct fab_buffer *buffer)
{
    struct fab_buffer *copy = malloc(sizeof(*copy) + buffer->length);

    if (copy != NULL) {
        *copy = (struct fab_buffer){
            .peer = buffer->peer, .bytes = (uint8_t *) (copy + 1), .length = buffer->length};
        memcpy(copy->bytes, buffer->bytes, buffer->length);
    } else {
        fab_peer_fail(buffer->peer, FAB_CAUSE_MEMORY, 0);
    }
    fab_buffer_release(buffer);
    return copy;
}

static void ack_now(struct fab_peer *peer)
{
    peer->inbox.ack_now = true;
    fab_peer_wake(peer);
}

static void retire_link(struct fab_peer *peer, const struct fab_wire_link *name)
{
    struct fab_link *link = fab_link_find(peer->transport, name->slot, name->epoch);

    /* Now, and not when the peer is serviced: our acknowledgement promises that it is closed. */
    if (link != NULL && link->peer == peer) {
        fab_peer_lose_link(peer, link, -FI_ECONNRESET);
    }
}

FAB_OUT_OF_LINE static void serve_requests(struct fab_buffer *buffer)
{
    struct fab_frame_reader reader = fab_frames_of(buffer->bytes, buffer->length);
    struct fab_peer *peer = buffer->peer;
    struct fab_frame frame;

    while (peer->failure.cause == FAB_CAUSE_NONE && fab_frame_next(&reader, &frame)) {
        if (frame.type == FAB_FRAME_RETIRE) {
            retire_link(peer, (const void *) frame.body);
        } else if (frame.type == FAB_FRAME_GOODBYE) {
            peer->state = FAB_PEER_CLOSING;
            peer->outbox.closed = true;
        } else if (frame.type > FAB_FRAME_FRAGMENT) {
            fab_serve(peer, &frame);
        }
    }
    if (reader.malformed) {
        fab_peer_fail(peer, FAB_CAUSE_MALFORMED, 0);
    }
}

/*
 * A connected provider pushes back when our buffers run out. A connectionless one would hoard
 * packets without limit, hellos and keepalives among them. So there we keep buffers free by
 * copying, and push back ourselves by not acknowledging the copies.
 */
static bool is_short_of_buffers(const struct fab_domain *domain)
{
    return domain != NULL && !domain->connected
           && domain->posted_buffers < domain->buffer_count / 4;
}

static void hand_over(struct fab_buffer *buffer)
{
    struct fab_peer *peer = buffer->peer;

    if (FAB_UNLIKELY(is_short_of_buffers(buffer->domain))) {
        buffer = move_to_heap(buffer);
        if (buffer == NULL) {
            return;
        }
    }
    buffer->path = peer->path;
    buffer->withholds_ack = buffer->domain == NULL;
    peer->inbox.withheld += buffer->withholds_ack;
    fab_queue_push(&peer->transport->delivery.packets, &buffer->node);
}

static void take_in_order(struct fab_buffer *buffer)
{
    struct fab_peer *peer = buffer->peer;
    struct fab_inbox *inbox = &peer->inbox;
    uint8_t flags = header_of(buffer)->flags;

    inbox->expected++;
    /* Ahead of any reply, so that the reply can carry it. */
    if (FAB_LIKELY(inbox->withheld == 0 && (flags & FAB_PACKET_MESSAGES) == 0)) {
        inbox->ack = inbox->expected;
    }
    if ((flags & FAB_PACKET_REQUESTS) != 0) {
        serve_requests(buffer);
    }
    if ((flags & FAB_PACKET_MESSAGES) != 0) {
        hand_over(buffer);
    } else {
        fab_buffer_release(buffer);
    }
    if (FAB_LIKELY(inbox->withheld == 0 || peer->state == FAB_PEER_CLOSING)) {
        inbox->ack = inbox->expected;
    }
    if ((flags & FAB_PACKET_ACK_NOW) != 0) {
        ack_now(peer);
    }
    fab_list_ensure(&peer->transport->owed_peers, &peer->on_owed);
}

FAB_COLD static void keep_early(struct fab_buffer *buffer)
{
    struct fab_inbox *inbox = &buffer->peer->inbox;
    uint32_t sequence = header_of(buffer)->sequence;
    struct fab_node **place = &inbox->early.head;

    while (*place != NULL && (int32_t) (header_of(buffer_at(*place))->sequence - sequence) < 0) {
        place = &(*place)->next;
    }
    if (*place != NULL && header_of(buffer_at(*place))->sequence == sequence) {
        fab_buffer_release(buffer);
        return;
    }
    buffer = move_to_heap(buffer);
    if (buffer != NULL) {
        buffer->node.next = *place;
        *place = &buffer->node;
    }
}

static void take_data(struct fab_buffer *buffer)
{
    struct fab_peer *peer = buffer->peer;
    struct fab_inbox *inbox = &peer->inbox;
    int32_t lead = (int32_t) (header_of(buffer)->sequence - inbox->expected);

    if (FAB_LIKELY(lead == 0)) {
        take_in_order(buffer);
        while (FAB_UNLIKELY(!fab_queue_empty(&inbox->early))
               && peer->failure.cause == FAB_CAUSE_NONE
               && header_of(buffer_at(inbox->early.head))->sequence == inbox->expected) {
            take_in_order(buffer_at(fab_queue_pop(&inbox->early)));
        }
    } else if (lead < 0) {
        /* It was sent again because our acknowledgement was lost. */
        ack_now(peer);
        fab_buffer_release(buffer);
    } else if (lead <= EARLY_MAX) {
        keep_early(buffer);
    } else {
        fab_peer_fail(peer, FAB_CAUSE_MALFORMED, 0);
        fab_buffer_release(buffer);
    }
}

/* NULL for a packet of a link that has closed, or of none. */
static struct fab_link *link_of(const struct fab_buffer *buffer)
{
    const struct fab_wire_packet *header = header_of(buffer);
    struct fab_domain *domain = buffer->domain;
    struct fab_link *link;

    if (FAB_UNLIKELY(buffer->length < sizeof(*header) || header->version != FAB_WIRE_VERSION)) {
        return NULL;
    }
    if (FAB_UNLIKELY((header->flags & FAB_PACKET_HELLO) != 0)) {
        if (!domain->connected) {
            fab_connectionless_hear(domain, buffer->bytes, buffer->length);
        }
        return NULL;
    }
    link = fab_link_find(domain->transport, header->link_slot, header->link_epoch);
    return link != NULL && link->domain == domain && link->peer != NULL
                   && link->local_secret == header->secret
               ? link
               : NULL;
}

FAB_OUT_OF_LINE static bool strip_trailer(struct fab_buffer *buffer)
{
    uint64_t trailer = fab_trailer(header_of(buffer)->sequence);

    buffer->length -= sizeof(trailer);
    return buffer->length >= sizeof(struct fab_wire_packet)
           && memcmp(buffer->bytes + buffer->length, &trailer, sizeof(trailer)) == 0;
}

void fab_receive(struct fab_buffer *buffer, size_t length)
{
    const struct fab_wire_packet *header = header_of(buffer);
    struct fab_link *link;

    buffer->length = length;
    link = link_of(buffer);
    if (FAB_UNLIKELY(link == NULL || link->peer->failure.cause != FAB_CAUSE_NONE)) {
        fab_buffer_release(buffer);
        return;
    }
    if (FAB_UNLIKELY((header->flags & FAB_PACKET_TRAILER) != 0) && !strip_trailer(buffer)) {
        fab_link_lost_data(link);
        fab_buffer_release(buffer);
        return;
    }
    link->heard = true;
    link->peer->keepalive.not_ready = (header->flags & FAB_PACKET_NOT_READY) != 0;
    buffer->peer = link->peer;
    if (FAB_UNLIKELY(!fab_outbox_acknowledge(link->peer, header->ack))) {
        fab_peer_fail(link->peer, FAB_CAUSE_MALFORMED, 0);
    } else if (FAB_LIKELY((header->flags & FAB_PACKET_DATA) != 0)) {
        take_data(buffer);
        return;
    }
    link->peer->inbox.announced = header->sequence;
    fab_buffer_release(buffer);
}

void fab_receive_done(struct fab_buffer *buffer)
{
    struct fab_inbox *inbox = &buffer->peer->inbox;

    if (FAB_UNLIKELY(buffer->withholds_ack)) {
        uint32_t ack = --inbox->withheld == 0 ? inbox->expected : header_of(buffer)->sequence + 1;

        /* The copy may be left from an earlier session. */
        if (ack - inbox->ack <= inbox->expected - inbox->ack) {
            inbox->ack = ack;
            ack_now(buffer->peer);
        }
    }
    fab_buffer_release(buffer);
}

void fab_send_owed_acks(struct fab_transport *transport)
{
    FAB_LIST_EACH (entry, &transport->owed_peers) {
        struct fab_peer *peer = FAB_CONTAINER(entry, struct fab_peer, on_owed);

        fab_list_remove(entry);
        if (peer->inbox.ack != peer->inbox.ack_sent) {
            ack_now(peer);
        }
    }
}

void fab_inbox_reset(struct fab_peer *peer)
{
    struct fab_inbox *inbox = &peer->inbox;

    for (struct fab_node *node; (node = fab_queue_pop(&inbox->early)) != NULL;) {
        fab_buffer_release(buffer_at(node));
    }
    inbox->expected = inbox->ack = inbox->ack_sent = inbox->announced = 0;
    inbox->ack_now = false;
}
