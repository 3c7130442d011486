/* SPDX-License-Identifier: BSD-3-Clause */
/* The real libfabric, behind the two entry points that this library replaces. */

#ifndef STRICT_REAL_H
#define STRICT_REAL_H

#include <rdma/fabric.h>
#include <stdbool.h>

int real_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                 const struct fi_info *hints, struct fi_info **info);
int real_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);

/*
 * Whether this thread is inside one of the functions above. Layered providers call the replaced
 * entry points too.
 */
bool real_is_calling(void);

/*
 * Returns the software provider's entries, one for each IPv4 address of `interface`, or of all
 * interfaces if that is NULL.
 */
struct fi_info *real_carriers(const char *interface);

#endif
