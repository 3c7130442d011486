/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A small packet with few others on their way goes as a datagram. Like any packet it is numbered
 * and kept, so the receiver puts it in order and takes it once. If it is not acknowledged soon, it
 * is sent again on the link, which loses nothing.
 */
#include "btl_fabric/channel/datagram.h"

#include "btl_fabric/channel/packet.h"

enum {
    DIALOGUE_LENGTH = 1024 + 256
};

/* A notice has to arrive, and a goodbye has to precede the link's close. */
static bool needs_link(const struct fab_channel *channel)
{
    return channel->inbox.notices != 0 || channel->closed || channel->bundle.primary->error != 0;
}

/* Sends the packet on the link as well. Its receiver sees which way is the quicker. */
FAB_COLD static void race(struct fab_link *link, struct fab_packet *packet)
{
    struct fab_wire_packet *header = (void *) packet->buffer.bytes;

    header->datagram_flags |= FAB_REPEATS_DATAGRAM;
    packet->is_datagram = !fab_link_send(link, &packet->buffer);
}

/* Fewer than FAB_DATAGRAMS_IN_FLIGHT packets are ahead of this one. */
static bool follows_datagram(const struct fab_channel *channel, const struct fab_packet *packet)
{
    for (struct fab_node *node = channel->outbox.sealed.head; node != NULL; node = node->next) {
        if (node->next == &packet->buffer.node) {
            return FAB_CONTAINER(node, struct fab_packet, buffer.node)->is_datagram;
        }
    }
    return false;
}

bool fab_datagram_try_packet(struct fab_channel *channel, struct fab_packet *packet)
{
    struct fab_link *link = channel->bundle.primary;
    struct fab_wire_packet *header = (void *) packet->buffer.bytes;
    uint32_t ahead = packet->sequence - channel->outbox.acknowledged;
    size_t length = packet->buffer.length + fab_packet_zero_copy_length(packet);

    FAB_ASSERT(packet->sequence == channel->outbox.posted_sequence);
    if (length > link->datagrams.limit) {
        if (ahead < FAB_DATAGRAMS_IN_FLIGHT && length <= DIALOGUE_LENGTH) {
            fab_link_note_exchange(link);
        }
        return false;
    }
    if (FAB_UNLIKELY(ahead >= FAB_DATAGRAMS_IN_FLIGHT || needs_link(channel)
                     || (packet->flags & FAB_PACKET_TRAILER) != 0)) {
        return false;
    }
    *header = fab_packet_header(channel, link, packet->flags, packet->sequence);
    header->datagram_flags |= follows_datagram(channel, packet) ? FAB_FOLLOWS_DATAGRAM : 0;
    if (FAB_UNLIKELY(!fab_link_send_datagram(link, packet->buffer.bytes, length))) {
        return false;
    }
    packet->is_datagram = true;
    if (FAB_UNLIKELY(link->datagrams.until_race > 0) && --link->datagrams.until_race == 0) {
        race(link, packet);
    }
    link->rail->bytes += length;
    channel->bytes_sent += length;
    channel->outbox.posted_sequence++;
    fab_packet_note_ack_sent(channel);
    fab_count_event(channel->context, FAB_PACKETS_SENT);
    return true;
}

bool fab_datagram_try_ack(struct fab_channel *channel)
{
    struct fab_link *link = channel->bundle.primary;
    struct fab_wire_packet header;

    if (!channel->inbox.ack_may_be_lost || link->datagrams.limit < sizeof(header)
        || needs_link(channel)) {
        fab_link_note_exchange(link);
        return false;
    }
    header = fab_packet_header(channel, link, 0, channel->outbox.posted_sequence);
    if (!fab_link_send_datagram(link, &header, sizeof(header))) {
        return false;
    }
    fab_packet_note_ack_sent(channel);
    return true;
}

void fab_datagram_send_probe(struct fab_channel *channel)
{
    struct fab_link *link = channel->bundle.primary;
    struct fab_wire_packet header =
        fab_packet_header(channel, link, 0, channel->outbox.posted_sequence);

    if (!needs_link(channel)) {
        fab_link_send_probe(link, &header);
    }
}
