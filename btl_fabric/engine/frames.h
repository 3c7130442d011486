/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands each frame of a packet to its handler. */
#ifndef FAB_FRAMES_H
#define FAB_FRAMES_H

#include "btl_fabric/engine/state.h"

/*
 * Handles the packet's frames that are for the transport. It runs under the lock, before the packet
 * is acknowledged.
 */
void fab_serve_frames(struct fab_peer *peer, const struct fab_buffer *packet);

/*
 * Delivers the frames that are for the application, from the position of delivery.taken.reader on.
 * It runs on the dispatching thread, without the lock. Returns the number of frames.
 */
int fab_deliver_frames(struct fab_transport *transport);

#endif
