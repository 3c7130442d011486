/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers memory with the domains that may move it. */
#include "btl_fabric/rma/region.h"

#include <stdlib.h>

#include "btl_fabric/rma/arrival.h"
#include "btl_fabric/rma/push.h"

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
static void register_with_domains(struct fab_regions *regions, const struct fab_rma *user,
                                  void *base, struct fab_region *region)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = regions->providers->domains[i];
        uint64_t flags = domain != NULL ? provider_access(domain, region->access) : 0;

        if (flags == 0 || (user != NULL && user->channel->path != fab_domain_path(domain))) {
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

/*
 * A get takes one more round trip than sending does. That is lost in the time of a transfer only
 * if it lasts for many, at the rate of a fast link or at the most that TCP keeps in flight.
 * One that is pushed whole takes none.
 */
bool fab_rma_is_slower_than_sending(const struct fab_rma *rma, size_t length)
{
    const size_t round_trips = 16;
    const struct fab_link *link = rma->channel->bundle.primary;

    /* A byte a nanosecond is 8 Gbit/s. */
    return link != NULL && fab_link_is_distant(link)
           && length < round_trips * fab_min((size_t) link->socket.round_trip, 4 * FAB_MIB)
           && fab_push_length(rma, length) < length;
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
        user->awaited_gets++;
    }
    return true;
}

void fab_region_deregister(struct fab_regions *regions, struct fab_region *region)
{
    FAB_ASSERT_LOCKED(regions->providers->context);
    FAB_ASSERT(fab_table_find(&regions->table, region->handle.region) == region);
    close_registrations(region);
    if (region->getter != NULL) {
        fab_push_end(region);
        region->getter->awaited_gets--;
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

/* Peers know the table's key and address only where the provider lets us choose both. */
static bool needs_trailers(const struct fab_domain *domain)
{
    return fab_domain_uses_sockets(domain) && domain->range_limit > 1
           && domain->info->domain_attr->mr_mode == 0;
}

int fab_regions_open(struct fab_regions *regions, struct fab_providers *providers)
{
    static uint64_t table[FAB_TRAILER_COUNT];
    int status = 0;

    regions->providers = providers;
    fab_list_init(&regions->arrivals);
    for (uint32_t i = 0; i < FAB_TRAILER_COUNT; i++) {
        table[i] = fab_trailer(i);
    }
    for (size_t i = 0; i < FAB_DOMAINS_MAX && status == 0; i++) {
        const struct fab_domain *domain = regions->providers->domains[i];

        if (domain != NULL && needs_trailers(domain)) {
            status = fi_mr_reg(domain->handle, table, sizeof(table), FI_REMOTE_READ, 0,
                               FAB_TRAILER_KEY, 0, &regions->trailers[i], NULL);
        }
    }
    return status;
}

void fab_regions_close(struct fab_regions *regions)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        FAB_CLOSE(regions->trailers[i]);
    }
    for (uint32_t slot = 0; slot < regions->table.size; slot++) {
        struct fab_region *region = fab_table_find(&regions->table, slot);

        if (region != NULL) {
            close_registrations(region);
        }
    }
}

static void free_spare_chunks(struct fab_regions *regions)
{
    for (struct fab_node *node; (node = fab_queue_pop(&regions->spare_chunks)) != NULL;) {
        free(FAB_CONTAINER(node, struct fab_chunk, node));
    }
}

void fab_regions_trim(struct fab_regions *regions, bool host_has_caught_up)
{
    free_spare_chunks(regions);
    if (host_has_caught_up) {
        fab_arrivals_expire(regions);
    }
}

void fab_regions_free(struct fab_regions *regions)
{
    free_spare_chunks(regions);
    fab_table_destroy(&regions->table);
}
