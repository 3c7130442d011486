/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a peer's packets exactly once and in order, whatever link and order they came by. */
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/channel/outbox.h"

/* More than the send pool holds, so no honest peer is this far ahead. */
enum {
    EARLY_MAX = 4096
};

static const struct fab_wire_packet *header_of(const struct fab_buffer *packet)
{
    return (const void *) packet->bytes;
}

static struct fab_buffer *packet_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_buffer, node);
}

static bool is_copy(const struct fab_buffer *packet)
{
    return packet->domain == NULL;
}

/* Frees the provider's buffer for more. NULL for want of memory, which fails the channel. */
FAB_OUT_OF_LINE static struct fab_buffer *copy_to_heap(struct fab_channel *channel,
                                                       struct fab_buffer *packet)
{
    struct fab_buffer *copy = malloc(sizeof(*copy) + packet->length);

    if (copy != NULL) {
        *copy = (struct fab_buffer){
            .bytes = (uint8_t *) (copy + 1), .length = packet->length, .path = packet->path};
        memcpy(copy->bytes, packet->bytes, packet->length);
    } else {
        fab_channel_fail(channel, FAB_CAUSE_MEMORY, 0);
    }
    fab_buffer_release(packet);
    return copy;
}

static void ack_now(struct fab_channel *channel)
{
    channel->inbox.ack_now = true;
    fab_channel_mark_busy(channel);
}

static struct fab_buffer *take_in_order(struct fab_inbox *inbox, struct fab_buffer *packet)
{
    FAB_ASSERT(header_of(packet)->sequence == inbox->expected);
    inbox->expected++;
    /* Before its frames are handled, so that a reply to one can carry the acknowledgement. */
    if (FAB_LIKELY(inbox->withheld == 0 && (header_of(packet)->flags & FAB_PACKET_MESSAGES) == 0)) {
        inbox->ack = inbox->expected;
    }
    return packet;
}

FAB_COLD static void keep_early(struct fab_channel *channel, struct fab_buffer *packet)
{
    uint32_t sequence = header_of(packet)->sequence;
    struct fab_node **place = &channel->inbox.early.head;

    while (*place != NULL && (int32_t) (header_of(packet_at(*place))->sequence - sequence) < 0) {
        place = &(*place)->next;
    }
    if (*place != NULL && header_of(packet_at(*place))->sequence == sequence) {
        fab_buffer_release(packet);
        return;
    }
    packet = copy_to_heap(channel, packet);
    if (packet != NULL) {
        packet->node.next = *place;
        *place = &packet->node;
    }
}

static struct fab_buffer *take_data(struct fab_channel *channel, struct fab_buffer *packet)
{
    int32_t lead = (int32_t) (header_of(packet)->sequence - channel->inbox.expected);

    if (FAB_LIKELY(lead == 0)) {
        return take_in_order(&channel->inbox, packet);
    }
    if (lead > 0 && lead <= EARLY_MAX) {
        keep_early(channel, packet);
        return NULL;
    }
    if (lead < 0) {
        /* It was sent again because our acknowledgement was lost. */
        ack_now(channel);
    } else {
        fab_channel_fail(channel, FAB_CAUSE_MALFORMED, 0);
    }
    fab_buffer_release(packet);
    return NULL;
}

FAB_OUT_OF_LINE static bool strip_trailer(struct fab_buffer *packet)
{
    uint64_t trailer = fab_trailer(header_of(packet)->sequence);

    packet->length -= sizeof(trailer);
    return packet->length >= sizeof(struct fab_wire_packet)
           && memcmp(packet->bytes + packet->length, &trailer, sizeof(trailer)) == 0;
}

struct fab_buffer *fab_channel_receive(struct fab_channel *channel, struct fab_link *link,
                                       struct fab_buffer *packet)
{
    const struct fab_wire_packet *header = header_of(packet);

    FAB_ASSERT_LOCKED(channel->context);
    FAB_ASSERT(link->bundle == &channel->bundle);
    if (FAB_UNLIKELY(fab_channel_has_failed(channel))) {
        fab_buffer_release(packet);
        return NULL;
    }
    if (FAB_UNLIKELY((header->flags & FAB_PACKET_TRAILER) != 0) && !strip_trailer(packet)) {
        fab_link_break(link, FAB_LINK_LOST_DATA);
        fab_buffer_release(packet);
        return NULL;
    }
    link->received = true;
    channel->inbox.peer_not_ready = (header->flags & FAB_PACKET_NOT_READY) != 0;
    if (FAB_UNLIKELY(!fab_outbox_release(channel, header->ack))) {
        fab_channel_fail(channel, FAB_CAUSE_MALFORMED, 0);
    } else if (FAB_LIKELY((header->flags & FAB_PACKET_DATA) != 0)) {
        return take_data(channel, packet);
    }
    channel->inbox.announced = header->sequence;
    fab_buffer_release(packet);
    return NULL;
}

struct fab_buffer *fab_channel_next_packet(struct fab_channel *channel)
{
    struct fab_inbox *inbox = &channel->inbox;

    if (FAB_LIKELY(fab_queue_empty(&inbox->early)) || fab_channel_has_failed(channel)
        || header_of(packet_at(inbox->early.head))->sequence != inbox->expected) {
        return NULL;
    }
    return take_in_order(inbox, packet_at(fab_queue_pop(&inbox->early)));
}

/*
 * Some providers hoard packets without limit when our receives run out, hellos and keepalives
 * among them. There we keep receives free by copying, and push back by not acknowledging the
 * copies.
 */
static bool is_short_of_buffers(const struct fab_domain *domain)
{
    return domain != NULL && domain->posted_buffers < domain->buffer_count / 4
           && !fab_link_kind_of(domain)->pushes_back;
}

static struct fab_buffer *keep_for_host(struct fab_channel *channel, struct fab_buffer *packet)
{
    if (FAB_UNLIKELY(is_short_of_buffers(packet->domain))) {
        packet = copy_to_heap(channel, packet);
    }
    if (FAB_LIKELY(packet != NULL)) {
        packet->owner = channel;
        channel->inbox.withheld += is_copy(packet);
    }
    return packet;
}

struct fab_buffer *fab_channel_acknowledge(struct fab_channel *channel, struct fab_buffer *packet)
{
    struct fab_inbox *inbox = &channel->inbox;
    uint8_t flags = header_of(packet)->flags;

    if ((flags & FAB_PACKET_MESSAGES) != 0) {
        packet = keep_for_host(channel, packet);
    } else {
        fab_buffer_release(packet);
        packet = NULL;
    }
    if (FAB_LIKELY(inbox->withheld == 0 || channel->heard_goodbye)) {
        inbox->ack = inbox->expected;
    }
    if ((flags & FAB_PACKET_ACK_NOW) != 0) {
        ack_now(channel);
    }
    fab_list_ensure(&channel->all->owed, &channel->on_owed);
    return packet;
}

void fab_channel_release(struct fab_buffer *packet)
{
    struct fab_channel *channel = packet->owner;
    struct fab_inbox *inbox = &channel->inbox;

    FAB_ASSERT_LOCKED(channel->context);
    if (FAB_UNLIKELY(is_copy(packet))) {
        uint32_t ack = --inbox->withheld == 0 ? inbox->expected : header_of(packet)->sequence + 1;

        /* The copy may be left from before the stream was reset. */
        if (ack - inbox->ack <= inbox->expected - inbox->ack) {
            inbox->ack = ack;
            ack_now(channel);
        }
    }
    fab_buffer_release(packet);
}

void fab_channels_acknowledge_all(struct fab_channels *channels)
{
    FAB_LIST_EACH (entry, &channels->owed) {
        struct fab_channel *channel = FAB_CONTAINER(entry, struct fab_channel, on_owed);

        fab_list_remove(entry);
        if (channel->inbox.ack != channel->inbox.ack_sent) {
            ack_now(channel);
        }
    }
}

void fab_channel_set_listening(struct fab_channel *channel, bool listening)
{
    channel->inbox.readiness = listening && channel->inbox.withheld == 0 ? 0 : FAB_PACKET_NOT_READY;
}
