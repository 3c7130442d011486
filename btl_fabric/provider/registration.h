/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers the program's memory with the domains that may move it. */
#ifndef FAB_REGISTRATION_H
#define FAB_REGISTRATION_H

#include "btl_fabric/common/op.h"
#include "btl_fabric/provider/domain.h"

/*
 * Registers the region, which starts at `base`, with the domain, and adds the key to
 * region->handle. Does nothing if the region allows no remote access and the domain needs no
 * registration of local buffers (`registers_local`).
 */
int fab_domain_register_region(struct fab_domain *domain, void *base, struct fab_region *region);

/* Deregisters the region from all domains. */
void fab_close_registrations(struct fab_region *region);

/* Lets peers read the table of trailers (see fab_trailer), if the domain's reads need them. */
int fab_domain_offer_trailers(struct fab_domain *domain);

#endif
