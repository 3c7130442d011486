/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A small packet with few others on their way goes as a datagram. Like any packet it is numbered
 * and kept, so the receiver puts it in order and takes it once. If it is not acknowledged soon, it
 * is sent again on the link, which loses nothing.
 */
#include "btl_fabric/channel/datagram.h"

#include "btl_fabric/channel/outbox.h"

/* Beyond two round trips. It is long, as a peer that computes acknowledges nothing meanwhile. */
#define TIMEOUT (2 * FAB_MILLISECOND)

enum {
    DIALOGUE_LENGTH = 1024 + 256
};

/* A notice has to arrive, and a goodbye has to precede the link's close. */
static bool needs_link(const struct fab_channel *channel)
{
    return channel->inbox.notices != 0 || channel->closed || channel->bundle.primary->error != 0;
}

bool fab_datagram_try_packet(struct fab_channel *channel, struct fab_packet *packet)
{
    struct fab_link *link = channel->bundle.primary;
    uint32_t ahead = packet->sequence - channel->outbox.acknowledged;
    size_t length = packet->buffer.length + fab_packet_zero_copy_length(packet);

    FAB_ASSERT(packet->sequence == channel->outbox.posted_sequence);
    if (length > link->datagrams.limit) {
        if (ahead < FAB_DATAGRAM_WINDOW && length <= DIALOGUE_LENGTH) {
            fab_link_note_exchange(link);
        }
        return false;
    }
    if (FAB_UNLIKELY(ahead >= FAB_DATAGRAM_WINDOW || needs_link(channel)
                     || (packet->flags & FAB_PACKET_TRAILER) != 0)) {
        return false;
    }
    *(struct fab_wire_packet *) (void *) packet->buffer.bytes =
        fab_outbox_header(channel, link, packet->flags, packet->sequence);
    if (FAB_UNLIKELY(!fab_link_send_datagram(link, packet->buffer.bytes, length))) {
        return false;
    }
    packet->is_datagram = true;
    link->rail->bytes += length;
    channel->outbox.posted_sequence++;
    fab_outbox_note_ack_sent(channel);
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
    header = fab_outbox_header(channel, link, 0, channel->outbox.posted_sequence);
    if (!fab_link_send_datagram(link, &header, sizeof(header))) {
        return false;
    }
    fab_outbox_note_ack_sent(channel);
    return true;
}

/* Returns how many had left before `time`. Only the oldest few packets can be datagrams. */
static unsigned resend_from_before(struct fab_channel *channel, fab_time time)
{
    struct fab_node *node = channel->outbox.sealed.head;
    unsigned count = 0;

    for (int i = 0; i < FAB_DATAGRAM_WINDOW && node != channel->outbox.unposted; i++) {
        struct fab_packet *packet = FAB_CONTAINER(node, struct fab_packet, buffer.node);

        if (packet->is_datagram && packet->sealed_at <= time) {
            count++;
            packet->flags |= FAB_PACKET_ACK_NOW;
            if (!fab_outbox_post_packet(channel, packet)) {
                fab_channel_rewind(channel);
                fab_channel_mark_busy(channel);
                break;
            }
        }
        node = node->next;
    }
    return count;
}

void fab_channel_tick_datagrams(struct fab_link *link, fab_time now)
{
    struct fab_channel *channel = fab_channel_of_link(link);
    fab_time timeout = TIMEOUT * channel->context->crowding + 2 * link->socket.round_trip;
    enum fab_datagram_step step;

    FAB_ASSERT(link == channel->bundle.primary);
    step = fab_link_tick_datagrams(link, resend_from_before(channel, now - timeout), now);
    if (step == FAB_DATAGRAMS_END) {
        (void) resend_from_before(channel, INT64_MAX);
        channel->inbox.ack_now = true;
        channel->inbox.ack_may_be_lost = false;
        fab_channel_mark_busy(channel);
    } else if (step == FAB_DATAGRAMS_PROBE && !needs_link(channel)) {
        struct fab_wire_packet header =
            fab_outbox_header(channel, link, 0, channel->outbox.posted_sequence);

        fab_link_send_probe(link, &header);
    }
}
