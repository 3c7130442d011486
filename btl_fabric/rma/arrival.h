/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: data that a peer pushes, until it meets its get. */
#ifndef FAB_ARRIVAL_H
#define FAB_ARRIVAL_H

#include "btl_fabric/rma/rma.h"

/* False unless the get is for a push. Otherwise it is seen to, and so is any rest of it. */
bool fab_arrival_take_get(struct fab_rma *rma, struct fab_op *get);

/* Drops the data that has waited since the call before the last. A get can still fetch it. */
void fab_arrivals_expire(struct fab_regions *regions);

/* Drops the peer's, and ends their gets with `status`. */
void fab_arrivals_abandon(struct fab_rma *rma, int status);

#endif
