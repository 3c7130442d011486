/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: which packets go as datagrams. False where the link has to take it. */
#ifndef FAB_CHANNEL_DATAGRAM_H
#define FAB_CHANNEL_DATAGRAM_H

#include "btl_fabric/channel/channel.h"

/* For the packet that has just been sealed, if all before it have left. */
bool fab_datagram_try_packet(struct fab_channel *channel, struct fab_packet *packet);

bool fab_datagram_try_ack(struct fab_channel *channel);

/* Asks whether datagrams get through. */
void fab_datagram_send_probe(struct fab_channel *channel);

#endif
