/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: asking a peer for links. */
#ifndef FAB_CONNECTOR_H
#define FAB_CONNECTOR_H

#include "btl_fabric/peer/peer.h"

/* For an active peer with no link up. Makes the attempts that are due, or abandons the session. */
void fab_connect(struct fab_peer *peer);

/* Connects on further NICs, for a transfer that is worth striping. */
void fab_connect_more_lanes(struct fab_peer *peer);

/* Asks for a further connection between the rails of `link`. */
void fab_connect_beside(const struct fab_link *link, enum fab_link_role role);

#endif
