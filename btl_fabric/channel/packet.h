/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: an outgoing packet's header and length, for links and datagrams. */
#ifndef FAB_PACKET_H
#define FAB_PACKET_H

#include "btl_fabric/channel/channel.h"

static inline struct fab_wire_packet fab_packet_header(const struct fab_channel *channel,
                                                       const struct fab_link *link, uint8_t flags,
                                                       uint32_t sequence)
{
    struct fab_wire_packet header = fab_link_header(link, flags | channel->inbox.notices);

    header.sequence = sequence;
    header.ack = channel->inbox.ack;
    header.credit = channel->inbox.credit;
    header.datagram_flags |= channel->inbox.misses_datagram ? FAB_MISSES_DATAGRAM : 0;
    return header;
}

/* Records that a header made by fab_packet_header has been sent. */
static inline void fab_packet_note_ack_sent(struct fab_channel *channel)
{
    channel->inbox.ack_sent = channel->inbox.ack;
    channel->inbox.credit_sent = channel->inbox.credit;
    channel->inbox.notices &= (uint8_t) ~FAB_PACKET_RESEND;
    channel->inbox.ack_now = false;
    channel->inbox.misses_datagram = false;
}

#endif
