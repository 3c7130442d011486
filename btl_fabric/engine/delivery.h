/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs the application's callbacks. Polling, whether by the application or by the ticker, only
 * queues the work for them. One thread at a time dispatches that work, which keeps messages in
 * order. A callback may call progress, and so start a nested dispatch.
 */
#ifndef FAB_DELIVERY_H
#define FAB_DELIVERY_H

#include "btl_fabric/engine/state.h"

/* Runs the queued callbacks, with the lock released, and returns their number. */
int fab_dispatch(struct fab_transport *transport);

/*
 * Releases the packets that have been delivered. This is separate from fab_dispatch so that it does
 * not delay the application's reply to a message.
 */
void fab_release_spent(struct fab_transport *transport);

/*
 * Drops all queued callbacks at shutdown, when the application cannot take them. The first failure
 * of a peer that matters is printed instead.
 */
void fab_discard_deliveries(struct fab_transport *transport);

#endif
