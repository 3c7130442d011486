/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Within the RMA layer: regions, which are memory that peers access with a provider's key, or with
 * a frame that carries the region's secret.
 */
#ifndef FAB_REGION_H
#define FAB_REGION_H

#include "btl_fabric/rma/rma.h"

/*
 * Returns the target's address, or NULL unless the target names a region, with its secret, that
 * holds the whole range and allows `access`.
 */
void *fab_region_resolve(const struct fab_regions *regions, const struct fab_wire_target *target,
                         uint64_t length, unsigned access);

static inline struct fab_wire_target fab_target_of(const struct fab_access *access, size_t offset)
{
    return (struct fab_wire_target){.address = access->address + offset,
                                    .secret = access->handle.secret,
                                    .region = access->handle.region};
}

static inline struct fab_wire_atomic fab_atomic_request(const struct fab_access *access)
{
    return (struct fab_wire_atomic){.target = fab_target_of(access, 0),
                                    .operand = access->operand,
                                    .compare = access->compare,
                                    .operation = access->atomic,
                                    .width = (uint32_t) access->length};
}

#endif
