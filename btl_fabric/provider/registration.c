/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers memory for reads and writes, with no more access than the provider needs. */
#include "btl_fabric/provider/registration.h"

/* Returns the FI_ access flags to register with, or 0 if the domain needs no registration. */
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

int fab_domain_register_region(struct fab_domain *domain, void *base, struct fab_region *region)
{
    struct fid_mr **registration = &region->registrations[domain->index];
    uint64_t flags = provider_access(domain, region->access);
    int status;

    if (flags == 0) {
        return 0;
    }
    status = fab_domain_register(domain, base, region->handle.length, flags, registration);
    if (status == 0) {
        region->handle.keys[domain->index] = fi_mr_key(*registration);
        region->handle.domains |= 1U << domain->index;
    }
    return status;
}

void fab_close_registrations(struct fab_region *region)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        FAB_CLOSE(region->registrations[i]);
    }
    region->handle.domains = 0;
}

/*
 * Peers can read the table of trailers only if they know its key and address, so the provider must
 * let us choose both (mr_mode 0).
 */
static bool needs_trailers(const struct fab_domain *domain)
{
    const struct fi_tx_attr *limits = domain->info->tx_attr;

    return fab_domain_uses_sockets(domain) && limits->iov_limit >= 3 && limits->rma_iov_limit >= 3
           && domain->info->domain_attr->mr_mode == 0;
}

int fab_domain_offer_trailers(struct fab_domain *domain)
{
    static uint64_t table[FAB_TRAILER_COUNT];

    if (!needs_trailers(domain)) {
        return 0;
    }
    for (uint32_t i = 0; i < FAB_TRAILER_COUNT; i++) {
        table[i] = fab_trailer(i);
    }
    return fi_mr_reg(domain->handle, table, sizeof(table), FI_REMOTE_READ, 0, FAB_TRAILER_KEY, 0,
                     &domain->trailers, NULL);
}
