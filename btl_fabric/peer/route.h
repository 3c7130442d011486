/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: which of our rails may reach which of a peer's. Only trying can tell. */
#ifndef FAB_ROUTE_H
#define FAB_ROUTE_H

#include "btl_fabric/peer/peer.h"

struct fab_route {
    uint8_t local; /* the indexes of two rails */
    uint8_t remote;
};

/* Fills up to FAB_RAILS_MAX routes, the most promising first. */
size_t fab_find_routes(const struct fab_providers *providers, const fab_record *record,
                       enum fab_path path, struct fab_route *routes);

#endif
