/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts, gets and atomics that the owner of the memory carries out. Every atomic is one of these,
 * because providers' atomics are atomic neither with each other's nor with the CPU's.
 */
#ifndef FAB_SERVE_H
#define FAB_SERVE_H

#include "btl_fabric/peer/peer.h"

/* Takes a put, get, atomic or reply frame. */
void fab_serve(struct fab_peer *peer, const struct fab_frame *frame);

/* Carries out an access to this process's own memory. */
int fab_serve_self(struct fab_transport *transport, const struct fab_op *op);

#endif
