/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: extra connections on a NIC, for networks that cap each flow. */
#ifndef FAB_CONNECTIONS_H
#define FAB_CONNECTIONS_H

#include "btl_fabric/peer/peer.h"

/* For a peer that is about to start a large transfer. */
void fab_connections_prepare(struct fab_peer *peer);

/* For the peer of peers->search, whenever it has chunks to post. */
void fab_connections_measure(struct fab_peer *peer);

/* For each active peer, several times a second. Closes the extra connections that are not needed.
 */
void fab_connections_expire(struct fab_peer *peer, fab_time now);

#endif
