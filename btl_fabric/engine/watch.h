/* SPDX-License-Identifier: BSD-3-Clause */
/* The ticker's sleep while the client expects requests: an arriving request ends the sleep. */
#ifndef FAB_WATCH_H
#define FAB_WATCH_H

#include "btl_fabric/engine/state.h"

/*
 * Only the ticker calls it, without the lock. Returns how long the ticker is still to sleep, which
 * is 0 if this function has slept.
 */
fab_time fab_watch(struct fab_transport *transport, fab_time length, bool app_is_away);
void fab_watch_close(struct fab_watch *watch);

#endif
