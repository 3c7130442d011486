/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Within the channel layer: decides whether a message is held so that the next can share its
 * packet.
 *
 * Holding saves a send if the next message follows within microseconds, but delays the message by
 * up to a tick if the application computes instead. That cannot be known in advance, but programs
 * repeat themselves, so a message is held only on the evidence of earlier bursts. A burst is the
 * messages that the application submits back to back. It ends with a progress call or a pause.
 */
#ifndef FAB_BURST_H
#define FAB_BURST_H

#include "btl_fabric/channel/channel.h"

void fab_bursts_init(struct fab_bursts *bursts);
void fab_burst_init(struct fab_burst *burst, struct fab_bursts *bursts);

/* Counts a message into its burst, and returns whether another is likely to follow at once. */
bool fab_burst_add(struct fab_channel *channel, size_t length);

/*
 * Call one of these after fab_burst_add, unless the message has to be queued. fab_burst_hold leaves
 * the packet open, and fab_burst_send seals it.
 */
void fab_burst_hold(struct fab_channel *channel, size_t length);
void fab_burst_send(struct fab_channel *channel);

#endif
