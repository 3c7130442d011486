/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: handles a session's links as they come up and break. */
#ifndef FAB_FAILOVER_H
#define FAB_FAILOVER_H

#include "btl_fabric/peer/peer.h"

/* Acts on a link that fab_links_next_change has returned. */
void fab_peer_on_link_change(struct fab_link *link);

/* Closes a link, and arranges for another link to carry what it had not delivered. */
void fab_peer_lose_link(struct fab_peer *peer, struct fab_link *link, int error);

#endif
