/* SPDX-License-Identifier: BSD-3-Clause */
/* The ticker's sleep. While the client expects requests, each that comes ends that sleep. */
#ifndef FAB_WATCH_H
#define FAB_WATCH_H

#include "btl_fabric/engine/state.h"

/* For the ticker alone, without the lock. Returns how long to sleep: 0 if it has slept. */
fab_time fab_watch(struct fab_transport *transport, fab_time length, bool app_is_away);
void fab_watch_close(struct fab_watch *watch);

#endif
