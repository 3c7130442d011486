/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: extra connections on a NIC, for networks that cap each flow. */
#ifndef FAB_CONNECTIONS_H
#define FAB_CONNECTIONS_H

#include "btl_fabric/peer/peer.h"

/*
 * Call it before a large transfer. Starts a search if one is due, or else opens the number of
 * connections that has been set or found for the peer.
 */
void fab_connections_prepare(struct fab_peer *peer);

/* Advances the search. Call it whenever the peer of peers->search has chunks to post. */
void fab_connections_measure(struct fab_peer *peer);

/*
 * Closes the extra connections and streams that are not needed, and ends a search that has timed
 * out. Call it for each active peer, several times a second.
 */
void fab_connections_expire(struct fab_peer *peer, fab_time now);

#endif
