/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: a session's links come and go. */
#ifndef FAB_FAILOVER_H
#define FAB_FAILOVER_H

#include "btl_fabric/peer/peer.h"

/* Takes a link from fab_links_next_change. */
void fab_peer_on_link_change(struct fab_link *link);

/* Closes a link, and has another carry what it had not delivered. */
void fab_peer_lose_link(struct fab_peer *peer, struct fab_link *link, int error);

#endif
