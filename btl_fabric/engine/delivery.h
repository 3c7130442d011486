/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs the host's callbacks. Whoever polls, the ticker too, only queues work for them. One thread
 * at a time dispatches it, which keeps messages in order; a callback may dispatch again.
 */
#ifndef FAB_DELIVERY_H
#define FAB_DELIVERY_H

#include "btl_fabric/engine/state.h"

/* Releases the lock meanwhile. Returns the number of callbacks. */
int fab_dispatch(struct fab_transport *transport);

/* Hands back the packets that the host has seen. That waits, so as not to delay its answer. */
void fab_release_spent(struct fab_transport *transport);

/* For the end, when the host can take no callback. Prints a failure, and drops the rest. */
void fab_discard_deliveries(struct fab_transport *transport);

#endif
