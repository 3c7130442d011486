/* SPDX-License-Identifier: BSD-3-Clause */
/* Sequence numbers, credits and resending. */
#include "btl_fabric/channel/outbox.h"

#include <string.h>

#include "btl_fabric/peer/peer.h"

/* A tiny packet still takes one of the receiver's buffers. */
enum {
    LEAST_CHARGE = 2048
};

static struct fab_packet *packet_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_packet, node);
}

static size_t charge_of(const struct fab_packet *packet)
{
    size_t room = fab_max(packet->length, packet->capacity / 2);

    return fab_max(room, LEAST_CHARGE) + packet->parts[1].iov_len;
}

static void finish_all(struct fab_transport *transport, struct fab_queue *ops, int status)
{
    for (struct fab_node *node; (node = fab_queue_pop(ops)) != NULL;) {
        fab_op_finish(transport, FAB_CONTAINER(node, struct fab_op, node), status);
    }
}

/* Filling */

static struct fab_packet *take_packet(struct fab_peer *peer, size_t length)
{
    struct fab_pool *pool = &peer->transport->pool;
    enum fab_packet_class class = fab_packet_class_for(length);
    bool needy = fab_queue_empty(&peer->outbox.sealed);
    struct fab_packet *packet = fab_pool_take(pool, class, needy);

    if (FAB_UNLIKELY(packet == NULL) && class == FAB_PACKET_SMALL) {
        packet = fab_pool_take(pool, FAB_PACKET_MEDIUM, needy);
    }
    if (FAB_LIKELY(packet != NULL)) {
        packet->length = sizeof(struct fab_wire_packet);
        packet->limit = (uint32_t) fab_min(packet->capacity, peer->packet_limit);
    }
    return packet;
}

FAB_OUT_OF_LINE static bool grow(struct fab_peer *peer, size_t length)
{
    struct fab_packet *small = peer->outbox.open;
    struct fab_packet *large;

    if (length > fab_min(peer->packet_limit, FAB_BATCH_LIMIT)) {
        return false;
    }
    large = take_packet(peer, length);
    if (large == NULL) {
        return false;
    }
    memcpy(large->bytes, small->bytes, small->length);
    large->length = small->length;
    large->limit = (uint32_t) fab_min(large->limit, FAB_BATCH_LIMIT);
    large->flags = small->flags;
    fab_queue_splice(&large->done_on_ack, &small->done_on_ack);
    fab_pool_give(&peer->transport->pool, small);
    peer->outbox.open = large;
    return true;
}

bool fab_outbox_make_room(struct fab_peer *peer, size_t body_length, bool batching)
{
    struct fab_outbox *outbox = &peer->outbox;
    size_t length = FAB_FRAME_OVERHEAD + body_length;

    if (outbox->open != NULL) {
        if (grow(peer, fab_frame_end(outbox->open->length, body_length))) {
            return true;
        }
        fab_outbox_seal(peer);
    }
    if (FAB_UNLIKELY(outbox->charged >= peer->transport->settings.window)) {
        if (!outbox->stalled) {
            fab_count_event(peer->transport, FAB_CREDIT_STALLS);
        }
        outbox->stalled = true;
        return false;
    }
    if (batching) {
        outbox->open =
            take_packet(peer, fab_max(2 * length, FAB_MEDIUM_PACKET) <= peer->packet_limit
                                  ? fab_max(2 * length, FAB_MEDIUM_PACKET)
                                  : peer->packet_limit);
    }
    if (outbox->open == NULL) {
        outbox->open = take_packet(peer, length);
    }
    if (FAB_UNLIKELY(outbox->open == NULL)) {
        return false;
    }
    if (length <= FAB_BATCH_LIMIT / 2) {
        outbox->open->limit = (uint32_t) fab_min(outbox->open->limit, FAB_BATCH_LIMIT);
    }
    return true;
}

/* Posting */

static struct fab_wire_packet header_for(const struct fab_link *link, uint8_t flags,
                                         uint32_t sequence)
{
    return (struct fab_wire_packet){.version = FAB_WIRE_VERSION,
                                    .flags = flags | link->peer->inbox.readiness,
                                    .link_epoch = link->remote.epoch,
                                    .link_slot = link->remote.slot,
                                    .sequence = sequence,
                                    .ack = link->peer->inbox.ack,
                                    .secret = link->remote_secret};
}

static void note_sent(struct fab_link *link)
{
    struct fab_inbox *inbox = &link->peer->inbox;

    link->spoke = true;
    link->domain->empty_polls = 0;
    if (FAB_LIKELY(link == link->peer->link)) {
        inbox->ack_sent = inbox->ack;
        inbox->ack_now = false;
    }
}

static bool post_packet(struct fab_peer *peer, struct fab_packet *packet)
{
    struct fab_link *link = peer->link;
    int status;

    /* A lost link's endpoint may not have given it back yet. */
    if (FAB_UNLIKELY(packet->post.link != NULL || link->error != 0)) {
        return false;
    }
    *(struct fab_wire_packet *) (void *) packet->bytes =
        header_for(link, packet->flags, packet->sequence);
    if (packet->length <= link->domain->inject_limit && packet->parts[1].iov_len == 0) {
        status = (int) fi_inject(link->endpoint, packet->bytes, packet->length, link->destination);
    } else {
        status = fab_link_send(link, packet);
    }
    if (FAB_UNLIKELY(status != 0)) {
        fab_link_post_failed(link, status);
        return false;
    }
    note_sent(link);
    link->rail->bytes += packet->length + packet->parts[1].iov_len;
    if (FAB_LIKELY(packet->sequence == peer->outbox.posted_sequence)) {
        peer->outbox.posted_sequence++;
        fab_count_event(peer->transport, FAB_PACKETS_SENT);
    } else {
        fab_count_event(peer->transport, FAB_PACKETS_RESENT);
    }
    return true;
}

bool fab_outbox_post(struct fab_peer *peer)
{
    struct fab_outbox *outbox = &peer->outbox;

    for (; outbox->unposted != NULL; outbox->unposted = outbox->unposted->next) {
        if (FAB_UNLIKELY(!post_packet(peer, packet_at(outbox->unposted)))) {
            fab_peer_wake(peer);
            fab_ticker_hurry(&peer->transport->ticker);
            return false;
        }
    }
    return true;
}

static void enqueue_open(struct fab_peer *peer)
{
    struct fab_transport *transport = peer->transport;
    struct fab_outbox *outbox = &peer->outbox;
    struct fab_packet *packet = outbox->open;
    size_t charge = charge_of(packet);

    outbox->open = NULL;
    outbox->unasked = fab_min(outbox->unasked, outbox->charged) + charge;
    outbox->charged += charge;
    if (outbox->unasked >= transport->settings.window / 4
        || fab_pool_is_low(&transport->pool, packet->class)) {
        packet->flags |= FAB_PACKET_ACK_NOW;
    }
    if ((packet->flags & FAB_PACKET_ACK_NOW) != 0) {
        outbox->unasked = 0;
    }
    packet->flags |= FAB_PACKET_DATA;
    packet->sequence = outbox->next_sequence++;
    packet->retained = true;
    fab_queue_push(&outbox->sealed, &packet->node);
    fab_queue_splice(&transport->delivery.finished, &outbox->held);
}

void fab_outbox_seal(struct fab_peer *peer)
{
    struct fab_outbox *outbox = &peer->outbox;

    enqueue_open(peer);
    if (FAB_LIKELY(outbox->unposted == NULL)) {
        outbox->unposted = outbox->sealed.tail;
        (void) fab_outbox_post(peer);
    }
}

static bool send_control(struct fab_link *link, bool may_inject)
{
    struct fab_pool *pool = &link->domain->transport->pool;
    struct fab_wire_packet header = header_for(link, 0, link->peer->outbox.posted_sequence);
    struct fab_packet *packet;
    int status = -FI_EAGAIN;

    if (may_inject && sizeof(header) <= link->domain->inject_limit) {
        status = (int) fi_inject(link->endpoint, &header, sizeof(header), link->destination);
    } else if (!link->control_posted
               && (packet = fab_pool_take(pool, FAB_PACKET_CONTROL, true)) != NULL) {
        memcpy(packet->bytes, &header, sizeof(header));
        packet->length = sizeof(header);
        status = fab_link_send(link, packet);
        link->control_posted = status == 0;
        if (status != 0) {
            fab_pool_give(pool, packet);
        }
    }
    if (status != 0) {
        fab_link_post_failed(link, status);
        return false;
    }
    note_sent(link);
    return true;
}

void fab_send_ack(struct fab_peer *peer)
{
    /* Only a completion tells that the last word has left before the endpoint closes. */
    if (send_control(peer->link, !peer->outbox.closed)) {
        fab_count_event(peer->transport, FAB_ACKS_SENT);
    } else {
        fab_peer_wake(peer);
    }
}

/* Injected keepalives would pile up without limit in front of a peer that is not reading. */
bool fab_send_keepalive(struct fab_link *link)
{
    return send_control(link, false);
}

/* Releasing */

static void release_if_unused(struct fab_transport *transport, struct fab_packet *packet)
{
    if (!packet->retained && packet->post.link == NULL) {
        finish_all(transport, &packet->done_on_ack, 0);
        fab_pool_give(&transport->pool, packet);
    }
}

bool fab_outbox_acknowledge(struct fab_peer *peer, uint32_t ack)
{
    struct fab_outbox *outbox = &peer->outbox;

    if ((int32_t) (ack - outbox->posted_sequence) > 0) {
        return false;
    }
    for (; (int32_t) (ack - outbox->acknowledged) > 0; outbox->acknowledged++) {
        struct fab_node *node = fab_queue_pop(&outbox->sealed);
        struct fab_packet *packet = packet_at(node);

        if (FAB_UNLIKELY(outbox->unposted == node)) {
            outbox->unposted = node->next;
        }
        outbox->charged -= charge_of(packet);
        packet->retained = false;
        release_if_unused(peer->transport, packet);
    }
    if (FAB_UNLIKELY(outbox->stalled || outbox->closed || peer->closing)) {
        outbox->stalled = outbox->charged >= peer->transport->settings.window;
        fab_peer_wake(peer);
    }
    return true;
}

void fab_packet_returned(struct fab_packet *packet, struct fab_link *link)
{
    if (packet->flags == 0) {
        link->control_posted = false;
    }
    release_if_unused(link->domain->transport, packet);
}

void fab_outbox_rewind(struct fab_peer *peer)
{
    struct fab_outbox *outbox = &peer->outbox;

    if (outbox->open != NULL) {
        enqueue_open(peer);
    }
    outbox->unposted = outbox->sealed.head;
    /* Acknowledgements may have been lost as well, in either direction. */
    if (outbox->unposted != NULL) {
        packet_at(outbox->sealed.tail)->flags |= FAB_PACKET_ACK_NOW;
    }
    peer->inbox.ack_now |= peer->inbox.expected != 0;
}

/* The peer's goodbye excuses a send, but not an access to its memory. */
static void abandon(struct fab_transport *transport, struct fab_node *node, int status)
{
    struct fab_op *op = FAB_CONTAINER(node, struct fab_op, node);

    fab_op_finish(transport, op, status == 0 && op->kind != FAB_OP_SEND ? -FI_ESHUTDOWN : status);
}

static void abandon_all(struct fab_transport *transport, struct fab_queue *ops, int status)
{
    for (struct fab_node *node; (node = fab_queue_pop(ops)) != NULL;) {
        abandon(transport, node, status);
    }
}

void fab_outbox_drop_backlog(struct fab_peer *peer, int status)
{
    abandon_all(peer->transport, &peer->outbox.backlog, status);
}

void fab_outbox_reset(struct fab_peer *peer, int status)
{
    struct fab_transport *transport = peer->transport;
    struct fab_outbox *outbox = &peer->outbox;
    struct fab_node *node = outbox->backlog.head;

    if (node != NULL && FAB_CONTAINER(node, struct fab_op, node)->started > 0) {
        abandon(transport, fab_queue_pop(&outbox->backlog), status);
    }
    abandon_all(transport, &outbox->held, status);
    abandon_all(transport, &outbox->urgent, status);
    abandon_all(transport, &outbox->awaiting, status);
    if (outbox->open != NULL) {
        enqueue_open(peer);
    }
    while ((node = fab_queue_pop(&outbox->sealed)) != NULL) {
        /* Borrowed memory is not the host's again while the provider may still send from it. */
        if (status != 0 || packet_at(node)->parts[1].iov_len == 0) {
            abandon_all(transport, &packet_at(node)->done_on_ack, status);
        }
        packet_at(node)->retained = false;
        release_if_unused(transport, packet_at(node));
    }
    outbox->unposted = NULL;
    outbox->closed = outbox->said_goodbye = outbox->stalled = false;
    outbox->next_sequence = outbox->posted_sequence = outbox->acknowledged = 0;
    outbox->charged = outbox->unasked = outbox->awaiting_count = 0;
}

bool fab_outbox_holds_no_data(const struct fab_outbox *outbox)
{
    for (struct fab_node *node = outbox->sealed.head; node != NULL; node = node->next) {
        if ((packet_at(node)->flags & FAB_PACKET_MESSAGES) != 0) {
            return false;
        }
    }
    return fab_queue_empty(&outbox->backlog)
           && (outbox->open == NULL || (outbox->open->flags & FAB_PACKET_MESSAGES) == 0);
}
