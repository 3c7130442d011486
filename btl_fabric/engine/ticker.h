/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The thread that looks after the transport while the application is outside MPI: it sends held
 * batches, accepts links, serves one-sided requests and sends keepalives. While the application
 * calls progress, the ticker leaves this housekeeping to those calls by setting `housekeeping_due`.
 */
#ifndef FAB_TICKER_H
#define FAB_TICKER_H

#include "btl_fabric/engine/state.h"

int fab_ticker_start(struct fab_transport *transport);

/* Call it without the lock. It does nothing if the ticker is not running. */
void fab_ticker_stop(struct fab_transport *transport);

/* Sleeps for at most `length`. `held` is the transport's lock, to release meanwhile, or NULL. */
static inline void fab_sleep(struct fab_transport *transport, struct fab_mutex *held,
                             fab_time length)
{
    void *none;

    (void) fab_waiter_wait(transport->tick_state.timer, held, length, &none, 1);
}

#endif
