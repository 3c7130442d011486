/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: sends a region's data ahead of the get that is expected from the peer. */
#ifndef FAB_PUSH_H
#define FAB_PUSH_H

#include "btl_fabric/rma/rma.h"

/* Ends any push of a region that is being deregistered. region->getter must be set. */
void fab_push_end(const struct fab_region *region);

#endif
