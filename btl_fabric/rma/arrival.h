/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: keeps track of data that a peer pushes, until its get is submitted. */
#ifndef FAB_ARRIVAL_H
#define FAB_ARRIVAL_H

#include "btl_fabric/rma/rma.h"

/* Starts the get and returns true, if its data was pushed. */
bool fab_arrival_take_get(struct fab_rma *rma, struct fab_op *get);

/* Forgets all the peer's pushes. The caller must end their chunks. */
void fab_arrivals_abandon(struct fab_rma *rma);

#endif
