/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Within the channel layer: sends packets and acknowledgements as datagrams where possible. The
 * fab_datagram_try functions return false if the caller has to use the link instead.
 */
#ifndef FAB_CHANNEL_DATAGRAM_H
#define FAB_CHANNEL_DATAGRAM_H

#include "btl_fabric/channel/channel.h"

/* `packet` must have just been sealed, and all earlier packets must have been sent. */
bool fab_datagram_try_packet(struct fab_channel *channel, struct fab_packet *packet);

bool fab_datagram_try_ack(struct fab_channel *channel);

/* Sends a probe, to find out whether datagrams reach the peer. */
void fab_datagram_send_probe(struct fab_channel *channel);

#endif
