/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers memory with the domains that may move it. */
#include "btl_fabric/rma/region.h"

#include <stdlib.h>

#include "btl_fabric/provider/registration.h"
#include "btl_fabric/rma/push.h"

/*
 * Registers the region with all eligible domains or with none, so that a transfer can continue on
 * any link that survives a failure.
 */
static void register_with_domains(struct fab_regions *regions, const struct fab_rma *user,
                                  void *base, struct fab_region *region)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX && !region->refused; i++) {
        struct fab_domain *domain = regions->providers->domains[i];

        if (domain != NULL && (user == NULL || user->channel->path == fab_domain_path(domain))
            && fab_domain_register_region(domain, base, region) != 0) {
            fab_close_registrations(region);
            region->refused = true;
        }
    }
}

bool fab_region_register(struct fab_regions *regions, struct fab_rma *user, void *base,
                         size_t length, unsigned access, struct fab_region *region)
{
    struct fab_context *context = regions->providers->context;

    FAB_ASSERT_LOCKED(context);
    *region = (struct fab_region){.handle = {.base = (uintptr_t) base, .length = length},
                                  .access = access};
    if (!fab_table_add(&regions->table, region, &region->handle.region)) {
        return false;
    }
    region->handle.secret = fab_random_next(&context->random);
    if (length > FAB_FRAMED_ACCESS_MAX) {
        register_with_domains(regions, user, base, region);
    }
    if (user != NULL && access == FAB_ACCESS_REMOTE_READ) {
        region->getter = user;
        user->pushes.next = region;
    }
    return true;
}

void fab_region_deregister(struct fab_regions *regions, struct fab_region *region)
{
    FAB_ASSERT_LOCKED(regions->providers->context);
    FAB_ASSERT(fab_table_find(&regions->table, region->handle.region) == region);
    fab_close_registrations(region);
    if (region->getter != NULL) {
        fab_push_end(region);
    }
    fab_table_remove(&regions->table, region->handle.region);
}

void *fab_region_resolve(const struct fab_regions *regions, const struct fab_wire_target *target,
                         uint64_t length, unsigned access)
{
    const struct fab_region *region = fab_table_find(&regions->table, target->region);

    if (region == NULL || region->handle.secret != target->secret || (region->access & access) == 0
        || !fab_handle_covers(&region->handle, target->address, length)) {
        return NULL;
    }
    return (void *) (uintptr_t) target->address; /* NOLINT(performance-no-int-to-ptr) */
}

int fab_regions_open(struct fab_regions *regions, struct fab_providers *providers)
{
    int status = 0;

    regions->providers = providers;
    for (size_t i = 0; i < FAB_DOMAINS_MAX && status == 0; i++) {
        if (providers->domains[i] != NULL) {
            status = fab_domain_offer_trailers(providers->domains[i]);
        }
    }
    return status;
}

void fab_regions_close(struct fab_regions *regions)
{
    for (uint32_t slot = 0; slot < regions->table.size; slot++) {
        struct fab_region *region = fab_table_find(&regions->table, slot);

        if (region != NULL) {
            fab_close_registrations(region);
            free(region->push);
        }
    }
}

void fab_regions_free(struct fab_regions *regions)
{
    fab_table_destroy(&regions->table);
}
