/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory that peers may reach: by a provider's key, or by a frame that quotes its secret. */
#ifndef FAB_REGION_H
#define FAB_REGION_H

#include "btl_fabric/engine/state.h"

/* A put or get up to this long travels in frames, where it can join a batch. */
enum {
    FAB_FRAMED_ACCESS_MAX = 8 * 1024
};

/* NULL unless the target names a region that holds the whole range and allows `access`. */
void *fab_region_resolve(const struct fab_transport *transport,
                         const struct fab_wire_target *target, uint64_t length, unsigned access);

/* Registers the table of trailers with each domain that needs it. */
int fab_regions_open(struct fab_transport *transport);

/* Takes the regions that the host has left behind away from the providers. */
void fab_regions_close(struct fab_transport *transport);

static inline bool fab_handle_covers(const struct fab_handle *handle, uint64_t address,
                                     uint64_t length)
{
    return address >= handle->base && length <= handle->length
           && address - handle->base <= handle->length - length;
}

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

/* Whether a read may land in the region. */
static inline bool fab_access_writes(unsigned access)
{
    return (access & (FAB_ACCESS_LOCAL_WRITE | FAB_ACCESS_REMOTE_WRITE)) != 0;
}

#endif
