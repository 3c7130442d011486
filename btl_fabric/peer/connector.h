/* SPDX-License-Identifier: BSD-3-Clause */
/* Calling a peer: which routes, when, and for how long. */
#ifndef FAB_CONNECTOR_H
#define FAB_CONNECTOR_H

#include "btl_fabric/transport.h"

struct fab_link;

/* All zeroes is ready to call at once. */
struct fab_connector {
    fab_time started_at;
    fab_time next_call_at;
    fab_time widened_at;
    uint8_t next_route;
    uint8_t rounds;
};

/* For a peer with no link up. Places the calls that are due. */
void fab_connect(struct fab_peer *peer);
void fab_connect_failed(struct fab_peer *peer, const struct fab_link *link, int error);

/* Calls on further NICs, for a transfer that is worth striping. */
void fab_connect_more_lanes(struct fab_peer *peer);

/* The link that is up or opening between these rails, if any. */
struct fab_link *fab_link_between(const struct fab_peer *peer, size_t local, size_t remote);

#endif
