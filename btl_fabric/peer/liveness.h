/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells a peer that is only stopped, as in a debugger, from one that is lost. */
#ifndef FAB_LIVENESS_H
#define FAB_LIVENESS_H

#include "btl_fabric/peer/state.h"

#define FAB_KEEPALIVE_INTERVAL FAB_SECOND

/*
 * Starts the checking thread if the peer has long been silent and the thread has not been started.
 * Call it on each run of the peer's timers.
 */
void fab_liveness_consider(struct fab_peer *peer);

#endif
