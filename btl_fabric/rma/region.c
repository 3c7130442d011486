/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers memory with the domains that may move it. */
#include "btl_fabric/rma/region.h"

#include "btl_fabric/peer/peer.h"

/* The least that the provider needs; 0 where it need not know the region. */
static uint64_t provider_access(const struct fab_domain *domain, unsigned access)
{
    uint64_t flags = 0;

    if ((access & FAB_ACCESS_REMOTE_READ) != 0) {
        flags |= FI_REMOTE_READ;
    }
    if ((access & FAB_ACCESS_REMOTE_WRITE) != 0) {
        flags |= FI_REMOTE_WRITE;
        flags |= domain->traits->put_proof == FAB_PROOF_READ_BACK ? FI_REMOTE_READ : 0;
    }
    if (domain->registers_local) {
        flags |= FI_WRITE | (fab_access_writes(access) ? FI_READ : 0);
    }
    return flags;
}

static void close_registrations(struct fab_region *region)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        FAB_CLOSE(region->registrations[i]);
    }
    region->handle.domains = 0;
}

/* All or nothing, so that a transfer can take whichever link is left. */
static void register_with_domains(struct fab_transport *transport, const struct fab_peer *peer,
                                  void *base, struct fab_region *region)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = transport->domains[i];
        uint64_t flags = domain != NULL ? provider_access(domain, region->access) : 0;

        if (flags == 0 || (peer != NULL && peer->path != fab_domain_path(domain))) {
            continue;
        }
        if (fab_domain_register(domain, base, region->handle.length, flags,
                                &region->registrations[i])
            != 0) {
            close_registrations(region);
            region->refused = true;
            return;
        }
        region->handle.keys[i] = fi_mr_key(region->registrations[i]);
        region->handle.domains |= 1U << i;
    }
}

int fab_register(struct fab_transport *transport, struct fab_peer *peer, void *base, size_t length,
                 unsigned access, struct fab_region *region)
{
    bool added;

    *region = (struct fab_region){.handle = {.base = (uintptr_t) base, .length = length},
                                  .access = access};
    fab_lock(transport);
    added = fab_table_add(&transport->regions, region, &region->handle.region);
    if (added) {
        region->handle.secret = fab_random_next(&transport->random);
        if (length > FAB_FRAMED_ACCESS_MAX) {
            register_with_domains(transport, peer, base, region);
        }
        if (peer != NULL && access == FAB_ACCESS_REMOTE_READ) {
            region->reader = peer;
            peer->transfers.offered++;
        }
    }
    fab_unlock(transport);
    return added ? 0 : -FI_ENOMEM;
}

void fab_deregister(struct fab_transport *transport, struct fab_region *region)
{
    fab_lock(transport);
    close_registrations(region);
    if (region->reader != NULL) {
        region->reader->transfers.offered--;
    }
    fab_table_remove(&transport->regions, region->handle.region);
    fab_unlock(transport);
}

void *fab_region_resolve(const struct fab_transport *transport,
                         const struct fab_wire_target *target, uint64_t length, unsigned access)
{
    const struct fab_region *region = fab_table_find(&transport->regions, target->region);

    if (region == NULL || region->handle.secret != target->secret || (region->access & access) == 0
        || !fab_handle_covers(&region->handle, target->address, length)) {
        return NULL;
    }
    return (void *) (uintptr_t) target->address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Peers know the table's key and address only where the provider lets us choose both. */
static bool needs_trailers(const struct fab_domain *domain)
{
    return !domain->traits->hardware && !domain->traits->shared_memory && domain->range_limit > 1
           && domain->info->domain_attr->mr_mode == 0;
}

int fab_regions_open(struct fab_transport *transport)
{
    static uint64_t table[FAB_TRAILER_COUNT];
    int status = 0;

    for (uint32_t i = 0; i < FAB_TRAILER_COUNT; i++) {
        table[i] = fab_trailer(i);
    }
    for (size_t i = 0; i < FAB_DOMAINS_MAX && status == 0; i++) {
        const struct fab_domain *domain = transport->domains[i];

        if (domain != NULL && needs_trailers(domain)) {
            status = fi_mr_reg(domain->handle, table, sizeof(table), FI_REMOTE_READ, 0,
                               FAB_TRAILER_KEY, 0, &transport->trailers[i], NULL);
        }
    }
    return status;
}

void fab_regions_close(struct fab_transport *transport)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        FAB_CLOSE(transport->trailers[i]);
    }
    for (uint32_t slot = 0; slot < transport->regions.size; slot++) {
        struct fab_region *region = fab_table_find(&transport->regions, slot);

        if (region != NULL) {
            close_registrations(region);
        }
    }
    fab_table_destroy(&transport->regions);
}
