/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sends a small packet as a UDP datagram if few packets before it are unacknowledged. A datagram is
 * numbered and kept like any packet, so the receiver puts it in order and discards duplicates. If
 * it is not acknowledged soon, it is sent again on the link, which is reliable.
 */
#include "btl_fabric/channel/datagram.h"

#include "btl_fabric/channel/packet.h"

enum {
    SMALL_PACKET_MAX = 1024 + 256
};

/*
 * Datagrams will not do for a notice (see inbox.notices), which must not be lost, or for a goodbye,
 * which must arrive before the link closes.
 */
static bool needs_link(const struct fab_channel *channel)
{
    return channel->inbox.notices != 0 || channel->closed || channel->bundle.primary->error != 0;
}

/* Sends the datagram's packet on the link as well, so that the receiver sees which is quicker. */
FAB_COLD static void race(struct fab_link *link, struct fab_packet *packet)
{
    struct fab_wire_packet *header = (void *) packet->buffer.bytes;

    header->datagram_flags |= FAB_REPEATS_DATAGRAM;
    packet->is_datagram = !fab_link_send(link, &packet->buffer);
}

bool fab_datagram_try_packet(struct fab_channel *channel, struct fab_packet *packet)
{
    struct fab_link *link = channel->bundle.primary;
    struct fab_wire_packet *header = (void *) packet->buffer.bytes;
    uint32_t ahead = packet->sequence - channel->outbox.acknowledged;
    size_t length = packet->buffer.length;
    bool follows_datagram = ahead > 0 && channel->outbox.last_was_datagram;

    FAB_ASSERT(packet->sequence == channel->outbox.posted_sequence);
    channel->outbox.last_was_datagram = false;
    if (length > link->datagrams.limit) {
        if (length > SMALL_PACKET_MAX) {
            fab_link_note_long_data(link, length);
        } else if (ahead < FAB_DATAGRAMS_IN_FLIGHT) {
            fab_link_note_exchange(link);
        }
        return false;
    }
    if (FAB_UNLIKELY(ahead >= FAB_DATAGRAMS_IN_FLIGHT || needs_link(channel))) {
        return false;
    }
    *header = fab_packet_header(channel, link, packet->flags, packet->sequence);
    header->datagram_flags |= follows_datagram ? FAB_FOLLOWS_DATAGRAM : 0;
    if (FAB_UNLIKELY(!fab_link_send_datagram(link, packet->buffer.bytes, length))) {
        return false;
    }
    packet->is_datagram = channel->outbox.last_was_datagram = true;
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

void fab_datagram_send_probe(struct fab_channel *channel)
{
    struct fab_link *link = channel->bundle.primary;
    struct fab_wire_packet header =
        fab_packet_header(channel, link, 0, channel->outbox.posted_sequence);

    if (!needs_link(channel)) {
        fab_link_send_probe(link, &header);
    }
}
