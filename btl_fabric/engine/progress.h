/* SPDX-License-Identifier: BSD-3-Clause */
/* One turn of the engine, for the application's progress call and for the ticker. */
#ifndef FAB_PROGRESS_H
#define FAB_PROGRESS_H

#include "btl_fabric/engine/state.h"

/*
 * Sends what waits, and reads the completion queues that are in use. With `housekeeping`, it also
 * reads all other queues, and runs the timers. Runs no callback. Returns the number of events.
 */
int fab_turn(struct fab_transport *transport, bool housekeeping);

/* Runs the callbacks that are due, sends what they queue, and returns their number. */
int fab_run_callbacks(struct fab_transport *transport);

/* Sends what waits, and acts on changed links. */
void fab_service(struct fab_transport *transport);

#endif
