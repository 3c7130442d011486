/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Within the peer layer: finds the pairs of a local and a remote rail that may be able to connect.
 * Only an attempt shows whether they can.
 */
#ifndef FAB_ROUTE_H
#define FAB_ROUTE_H

#include "btl_fabric/peer/peer.h"

struct fab_route {
    uint8_t local; /* indexes of our rail and of the peer's */
    uint8_t remote;
};

/* Fills up to FAB_RAILS_MAX routes, the most promising first. */
size_t fab_find_routes(const struct fab_providers *providers, const fab_record *record,
                       enum fab_path path, struct fab_route *routes);

#endif
