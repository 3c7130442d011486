/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: asking a peer for links. */
#ifndef FAB_CONNECTOR_H
#define FAB_CONNECTOR_H

#include "btl_fabric/peer/peer.h"

/*
 * Makes the attempts to connect that are due, or abandons the session. The peer must be active and
 * have no link up.
 */
void fab_connect(struct fab_peer *peer);

/* Connects on further NICs, for a transfer that is worth striping. */
void fab_connect_more_lanes(struct fab_peer *peer);

/* Asks for a further connection between the rails of `link`. */
void fab_connect_beside(const struct fab_link *link, enum fab_link_role role);

#endif
