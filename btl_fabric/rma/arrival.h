/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: data that a peer pushes, until it meets its get. */
#ifndef FAB_ARRIVAL_H
#define FAB_ARRIVAL_H

#include "btl_fabric/rma/rma.h"

/* Receives the start of the get if that has been pushed, and then moves get->started past it. */
void fab_arrival_take_get(struct fab_rma *rma, struct fab_op *get);

/* Forgets the peer's. Their chunks are the caller's to end. */
void fab_arrivals_abandon(struct fab_rma *rma);

#endif
