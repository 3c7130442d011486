/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: sending a region's data ahead of the get that the peer is invited to. */
#ifndef FAB_PUSH_H
#define FAB_PUSH_H

#include "btl_fabric/rma/rma.h"

/* The region has a getter, and is being deregistered. */
void fab_push_end(const struct fab_region *region);

/* The session has ended, and its links are closed. */
void fab_pushes_abandon(struct fab_rma *rma);

#endif
