/* SPDX-License-Identifier: BSD-3-Clause */
/* Which of our rails may reach which of a peer's. Only a call can tell for sure. */
#ifndef FAB_ROUTE_H
#define FAB_ROUTE_H

#include "btl_fabric/engine/state.h"

struct fab_route {
    uint8_t local; /* the indexes of two rails */
    uint8_t remote;
};

/* Fills up to FAB_RAILS_MAX routes, the most promising first. */
size_t fab_find_routes(const struct fab_transport *transport, const fab_record *record,
                       enum fab_path path, struct fab_route *routes);

/* Shared memory where possible. False, with the reason, if nothing may reach the peer. */
bool fab_choose_path(const struct fab_transport *transport, const fab_record *record,
                     enum fab_path *path, struct fab_text *error);

#endif
