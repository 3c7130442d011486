/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: sending a region's data ahead of the get that the peer is invited to. */
#ifndef FAB_PUSH_H
#define FAB_PUSH_H

#include "btl_fabric/rma/rma.h"

/* How much of a region this long would be pushed now. */
size_t fab_push_length(const struct fab_rma *rma, size_t length);

/* The region has a getter, and is being deregistered. */
void fab_push_end(const struct fab_region *region);

#endif
