/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Within the channel layer: whether a message waits for the next, to share its packet.
 *
 * That saves a send if the next message follows within microseconds, and costs up to a tick if the
 * host computes instead. Nothing tells which it will be, but programs repeat themselves. So a
 * message is held only on the evidence of earlier bursts. A burst is the messages that the host
 * submits back to back. It ends with a progress call, or with a pause.
 */
#ifndef FAB_BURST_H
#define FAB_BURST_H

#include "btl_fabric/channel/channel.h"

void fab_bursts_init(struct fab_bursts *bursts);
void fab_burst_init(struct fab_burst *burst, struct fab_bursts *bursts);

/* Counts a message into its burst, and returns whether another is likely to follow at once. */
bool fab_burst_add(struct fab_channel *channel, size_t length);

/* One of these two follows, unless the message has to queue. The second seals the open packet. */
void fab_burst_hold(struct fab_channel *channel, size_t length);
void fab_burst_send(struct fab_channel *channel);

#endif
