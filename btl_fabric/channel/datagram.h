/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: sends packets as datagrams where possible. */
#ifndef FAB_CHANNEL_DATAGRAM_H
#define FAB_CHANNEL_DATAGRAM_H

#include "btl_fabric/channel/channel.h"

/*
 * False if the caller has to use the link instead. `packet` must have just been sealed, and all
 * earlier packets must have been sent.
 */
bool fab_datagram_try_packet(struct fab_channel *channel, struct fab_packet *packet);

/* Sends a probe, to find out whether datagrams reach the peer. */
void fab_datagram_send_probe(struct fab_channel *channel);

#endif
