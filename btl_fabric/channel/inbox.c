/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Accepts a peer's packets exactly once and in order, on whichever link and in whatever order they
 * arrive.
 *
 * All peers share the provider's receive buffers, so messages that wait for the application must
 * not use them up. When the buffers run low, such packets are copied to the heap, and their sender
 * gets its credit back only once the messages have been delivered. If there is no room for a copy,
 * the packet is dropped, and the sender is later asked to resend it.
 */
#include "btl_fabric/channel/inbox.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/channel/outbox.h"

/*
 * The limit on how far ahead of `expected` a packet may be. The largest send window holds fewer
 * packets, so a correct peer never exceeds it.
 */
enum {
    EARLY_MAX = 1 << 19
};

static const struct fab_wire_packet *header_of(const struct fab_buffer *packet)
{
    return (const void *) packet->bytes;
}

static struct fab_buffer *packet_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_buffer, node);
}

static void ack_now(struct fab_channel *channel)
{
    channel->inbox.ack_now = true;
    fab_channel_mark_busy(channel);
}

/* Copies */

static bool is_copy(const struct fab_buffer *packet)
{
    return packet->domain == NULL;
}

static size_t size_of_copy(const struct fab_buffer *packet)
{
    return sizeof(*packet) + packet->length;
}

static bool is_refusing(const struct fab_channel *channel)
{
    return !fab_list_empty(&channel->inbox.on_refusing);
}

static void ask_for_resend(struct fab_channel *channel)
{
    fab_list_remove(&channel->inbox.on_refusing);
    channel->inbox.notices = FAB_PACKET_RESEND;
    channel->inbox.asked_for_resend = true;
    ack_now(channel);
}

FAB_OUT_OF_LINE static void free_copy(struct fab_channels *channels, struct fab_buffer *copy)
{
    FAB_ASSERT(channels->copied >= size_of_copy(copy));
    channels->copied -= size_of_copy(copy);
    free(copy);
    if (channels->copied <= channels->pool->limit / 2) {
        FAB_LIST_EACH (entry, &channels->refusing) {
            ask_for_resend(FAB_CONTAINER(entry, struct fab_channel, inbox.on_refusing));
        }
    }
}

static void release(struct fab_channel *channel, struct fab_buffer *packet)
{
    if (FAB_UNLIKELY(is_copy(packet))) {
        free_copy(channel->all, packet);
    } else {
        fab_buffer_release(packet);
    }
}

/*
 * Returns a copy of the packet, or NULL if the packet had to be dropped. Either way, the provider
 * gets its buffer back.
 */
FAB_OUT_OF_LINE static struct fab_buffer *copy_to_heap(struct fab_channel *channel,
                                                       struct fab_buffer *packet, size_t limit)
{
    struct fab_channels *channels = channel->all;
    struct fab_buffer *copy = NULL;

    if (channels->copied + size_of_copy(packet) > limit) {
        fab_list_ensure(&channels->refusing, &channel->inbox.on_refusing);
        channel->inbox.notices = FAB_PACKET_NOT_READY;
    } else if ((copy = malloc(size_of_copy(packet))) == NULL) {
        fab_channel_fail(channel, FAB_CAUSE_MEMORY, 0);
    } else {
        *copy = (struct fab_buffer){.bytes = (uint8_t *) (copy + 1),
                                    .length = packet->length,
                                    .path = packet->path,
                                    .generation = channel->inbox.generation};
        memcpy(copy->bytes, packet->bytes, packet->length);
        channels->copied += size_of_copy(copy);
    }
    fab_buffer_release(packet);
    return copy;
}

/*
 * A packet is copied when the posted receives run low. If it is about to be delivered, that is
 * needed only for a provider that does not push back on senders: such a provider would queue
 * packets without limit if the receives ran out even for a moment.
 */
static bool should_copy(const struct fab_channel *channel, const struct fab_link *link,
                        const struct fab_buffer *packet)
{
    const struct fab_domain *domain = packet->domain;

    if (channel->all->delivery_follows) {
        return !link->kind->pushes_back && domain->posted_buffers < domain->buffer_count / 4;
    }
    return domain->posted_buffers < domain->buffer_count / 4 * 3;
}

/* Order */

static uint32_t sequence_at(struct fab_node *node)
{
    return header_of(packet_at(node))->sequence;
}

/*
 * Keeps a copy of a packet that came out of order. Such copies may take only half the room for
 * copies, because they cannot be delivered and freed until the missing packet arrives.
 */
FAB_COLD static void keep_early(struct fab_channel *channel, struct fab_buffer *packet)
{
    struct fab_queue *early = &channel->inbox.early;
    uint32_t sequence = header_of(packet)->sequence;
    struct fab_node **place = &early->head;

    if (!fab_queue_empty(early) && (int32_t) (sequence_at(early->tail) - sequence) < 0) {
        place = &early->tail->next;
    }
    while (*place != NULL && (int32_t) (sequence_at(*place) - sequence) < 0) {
        place = &(*place)->next;
    }
    if (is_refusing(channel) || (*place != NULL && sequence_at(*place) == sequence)) {
        fab_buffer_release(packet);
        return;
    }
    packet = copy_to_heap(channel, packet, channel->all->pool->limit / 2);
    if (packet != NULL) {
        packet->node.next = *place;
        *place = &packet->node;
        early->tail = packet->node.next == NULL ? &packet->node : early->tail;
    }
}

static struct fab_buffer *take_data(struct fab_channel *channel, const struct fab_link *link,
                                    struct fab_buffer *packet)
{
    const struct fab_wire_packet *header = header_of(packet);
    int32_t ahead = (int32_t) (header->sequence - channel->inbox.expected);

    if (FAB_LIKELY(ahead == 0)) {
        if ((header->flags & FAB_PACKET_MESSAGES) != 0
            && FAB_UNLIKELY(should_copy(channel, link, packet))) {
            packet = copy_to_heap(channel, packet, channel->all->pool->limit);
        }
        channel->inbox.expected += packet != NULL;
        return packet;
    }
    /*
     * Datagrams normally stay in order, so the previous one is lost. Tell the sender at once, so
     * that it need not wait for its timer.
     */
    if (ahead == 1 && (header->datagram_flags & FAB_FOLLOWS_DATAGRAM) != 0) {
        channel->inbox.misses_datagram = true;
        ack_now(channel);
    }
    if (ahead > 0 && ahead <= EARLY_MAX) {
        keep_early(channel, packet);
        return NULL;
    }
    if (ahead < 0) {
        /* The packet is a duplicate, sent because the peer did not get our acknowledgement. */
        ack_now(channel);
    } else {
        fab_channel_fail(channel, FAB_CAUSE_MALFORMED, 0);
    }
    fab_buffer_release(packet);
    return NULL;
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
    /* A datagram may be old, and does not prove that the link is alive. */
    if (!fab_link_came_as_datagram(link, packet)) {
        link->received = true;
        link->remote_quiet = header->quiet;
        channel->inbox.peer_not_ready = (header->flags & FAB_PACKET_NOT_READY) != 0;
    }
    fab_link_update_datagram_state(link, packet);
    if (FAB_UNLIKELY(!fab_outbox_apply_header(channel, header))) {
        fab_channel_fail(channel, FAB_CAUSE_MALFORMED, 0);
    } else if (FAB_LIKELY((header->flags & FAB_PACKET_DATA) != 0)) {
        if (FAB_UNLIKELY((header->datagram_flags & FAB_REPEATS_DATAGRAM) != 0)
            && header->sequence == channel->inbox.expected) {
            fab_link_note_overtaken(link, header->sequence);
        }
        return take_data(channel, link, packet);
    }
    channel->inbox.announced = header->sequence;
    fab_buffer_release(packet);
    return NULL;
}

struct fab_buffer *fab_channel_next_packet(struct fab_channel *channel)
{
    struct fab_inbox *inbox = &channel->inbox;

    if (FAB_LIKELY(fab_queue_empty(&inbox->early)) || fab_channel_has_failed(channel)
        || sequence_at(inbox->early.head) != inbox->expected) {
        return NULL;
    }
    inbox->expected++;
    return packet_at(fab_queue_pop(&inbox->early));
}

/* Acknowledgement and credit */

struct fab_buffer *fab_channel_acknowledge(struct fab_channel *channel, struct fab_buffer *packet)
{
    uint8_t flags = header_of(packet)->flags;

    /*
     * An acknowledgement completes the peer's puts, so do not advance `ack` unless every frame was
     * carried out.
     */
    if (FAB_LIKELY(!fab_channel_has_failed(channel))) {
        channel->inbox.ack = channel->inbox.expected;
    }
    if ((flags & FAB_PACKET_ACK_NOW) != 0) {
        ack_now(channel);
    }
    fab_list_ensure(&channel->all->owed, &channel->on_owed);
    if ((flags & FAB_PACKET_MESSAGES) == 0) {
        release(channel, packet);
        return NULL;
    }
    /*
     * Credit bounds only the memory of copies, so a packet that is still in the provider's buffer
     * returns its credit at once.
     */
    if (FAB_LIKELY(!is_copy(packet))) {
        channel->inbox.credit += fab_credit_cost(packet->length);
    }
    packet->owner = channel;
    return packet;
}

void fab_channel_release(struct fab_buffer *packet)
{
    struct fab_channel *channel = packet->owner;

    FAB_ASSERT_LOCKED(channel->context);
    if (FAB_UNLIKELY(is_copy(packet)) && packet->generation == channel->inbox.generation) {
        channel->inbox.credit += fab_credit_cost(packet->length);
        /*
         * Tell the peer once 32 KiB of credit is unreported. That is a quarter of the least value
         * of btl_fabric_window (128 KiB), so a sender that has run out of credit is sure to be
         * told.
         */
        if (channel->inbox.credit - channel->inbox.credit_sent >= 32 * FAB_KIB) {
            ack_now(channel);
        }
    }
    release(channel, packet);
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
    struct fab_inbox *inbox = &channel->inbox;

    /*
     * Usually free_copy asks for the resend. But if out-of-order packets filled their half of the
     * room, there may be no copy to deliver and free, so check here as well.
     */
    if (is_refusing(channel) && channel->all->copied <= channel->all->pool->limit / 2) {
        ask_for_resend(channel);
    }
    inbox->notices &= (uint8_t) ~FAB_PACKET_NOT_READY;
    inbox->notices |= listening && !is_refusing(channel) ? 0 : FAB_PACKET_NOT_READY;
}

void fab_inbox_reset(struct fab_channel *channel)
{
    struct fab_inbox *inbox = &channel->inbox;

    fab_list_remove(&inbox->on_refusing);
    for (struct fab_node *node; (node = fab_queue_pop(&inbox->early)) != NULL;) {
        free_copy(channel->all, packet_at(node));
    }
    *inbox = (struct fab_inbox){.generation = inbox->generation + 1};
    fab_list_init(&inbox->on_refusing);
}
