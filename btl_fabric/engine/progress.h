/* SPDX-License-Identifier: BSD-3-Clause */
/* One turn of the engine, for the host's progress call and for the ticker. */
#ifndef FAB_PROGRESS_H
#define FAB_PROGRESS_H

#include "btl_fabric/engine/state.h"

/*
 * Sends what waits and reads the queues; with `thorough`, the rarely read ones too, and keeps the
 * deadlines. Runs no callback. Returns the number of events.
 */
int fab_turn(struct fab_transport *transport, bool thorough);

/* Runs the callbacks that are due, sends what they queue, and returns their number. */
int fab_run_callbacks(struct fab_transport *transport);

void fab_service_peers(struct fab_transport *transport);

/* Whether something has to be tried again, with no completion to prompt it. */
static inline bool fab_has_retries(const struct fab_transport *transport)
{
    return !fab_list_empty(&transport->busy_peers) || !fab_list_empty(&transport->opening_links);
}

#endif
