/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: what the user is told. */
#ifndef FAB_REPORT_H
#define FAB_REPORT_H

#include "btl_fabric/peer/peer.h"

/* Logs at the level FAB_LOG_LINKS. `event` completes "the link to ..."; `error` may be 0. */
void fab_log_link(const struct fab_link *link, const char *event, int error);

/* Warns that the peer's packets have moved from the rail `lost` to its current primary link. */
void fab_warn_of_failover(const struct fab_peer *peer, const struct fab_rail *lost);

#endif
