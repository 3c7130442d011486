/* SPDX-License-Identifier: BSD-3-Clause */
/* Simulated fabrics, domains, registrations and address vectors. */
#include "test/unit/sim/objects.h"

/* Returns NULL if a simulated fault is due. */
void *open_object(size_t size, size_t class, struct fi_ops *ops, void *context)
{
    struct fid *fid;

    if (sim_fault() != 0) {
        return NULL;
    }
    fid = sim_allocate(size);
    *fid = (struct fid){.fclass = class, .context = context, .ops = ops};
    network.open_objects++;
    return fid;
}

int close_object(struct fid *fid)
{
    network.open_objects--;
    sim_free(fid);
    return 0;
}

static struct fi_ops plain_ops = {.close = close_object};

/* Registrations */

static int close_region(struct fid *fid)
{
    fab_list_remove(&((struct region *) fid)->on_domain);
    return close_object(fid);
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    return sim_fault();
}

static int enable_region(struct fid *fid, int command, void *argument)
{
    return sim_fault();
}

static int open_region(struct fid *fid, const void *base, size_t length, uint64_t access,
                       uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr,
                       void *context)
{
    static struct fi_ops ops = {
        .close = close_region, .bind = bind_region, .control = enable_region};
    struct domain *domain = (struct domain *) fid;
    struct region *region = open_object(sizeof(*region), FI_CLASS_MR, &ops, context);

    if (region == NULL) {
        return sim.fault_status;
    }
    region->mr.mem_desc = region;
    region->mr.key = (domain->provider->mr_mode & FI_MR_PROV_KEY) != 0 ? dice_roll(&sim.dice) : key;
    region->base = (uint8_t *) base;
    region->length = length;
    region->access = access;
    fab_list_append(&domain->regions, &region->on_domain);
    *mr = &region->mr;
    return 0;
}

static bool allows(const struct region *region, uint64_t offset, size_t length, uint64_t access)
{
    return (region->access & access) == access && offset <= region->length
           && length <= region->length - offset;
}

uint8_t *resolve_remote(const struct domain *domain, const struct fi_rma_iov *range,
                        uint64_t access)
{
    bool virtual_addresses = (domain->provider->mr_mode & FI_MR_VIRT_ADDR) != 0;

    FAB_LIST_EACH (entry, &domain->regions) {
        struct region *region = FAB_CONTAINER(entry, struct region, on_domain);
        uint64_t offset = range->addr - (virtual_addresses ? (uintptr_t) region->base : 0);

        if (region->mr.key == range->key && allows(region, offset, range->len, access)) {
            return region->base + offset;
        }
    }
    network.refused_accesses++;
    return NULL;
}

void check_local(const struct domain *domain, const struct iovec *range, const void *descriptor,
                 uint64_t access)
{
    if ((domain->provider->mr_mode & FI_MR_LOCAL) == 0) {
        return;
    }
    FAB_LIST_EACH (entry, &domain->regions) {
        struct region *region = FAB_CONTAINER(entry, struct region, on_domain);

        if (region == descriptor
            && allows(region, (uintptr_t) range->iov_base - (uintptr_t) region->base,
                      range->iov_len, access)) {
            return;
        }
    }
    sim_fail("a buffer was posted without a registration that covers it");
}

/* Address vectors */

static int insert_address(struct fid_av *av, const void *address, size_t count, fi_addr_t *handle,
                          uint64_t flags, void *context)
{
    struct address_vector *vector = (struct address_vector *) av;
    struct endpoint *endpoint = find_endpoint(address, vector->of_udp);
    int status = sim_fault();

    if (status != 0 || endpoint == NULL) {
        return status;
    }
    SIM_REQUIRE(vector->count < FAB_COUNT(vector->entries));
    vector->entries[vector->count] = endpoint;
    *handle = vector->count++;
    return 1;
}

static int remove_address(struct fid_av *av, fi_addr_t *handle, size_t count, uint64_t flags)
{
    ((struct address_vector *) av)->entries[*handle] = NULL;
    return 0;
}

static int open_vector(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av,
                       void *context)
{
    static struct fi_ops_av ops = {.insert = insert_address, .remove = remove_address};

    *av = open_object(sizeof(struct address_vector), FI_CLASS_AV, &plain_ops, context);
    if (*av == NULL) {
        return sim.fault_status;
    }
    (*av)->ops = &ops;
    ((struct address_vector *) *av)->of_udp = ((struct domain *) domain)->provider == &sim_udp;
    return 0;
}

/* Domains and fabrics */

static int close_domain(struct fid *fid)
{
    SIM_REQUIRE(fab_list_empty(&((struct domain *) fid)->regions));
    return close_object(fid);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **handle,
                       void *context)
{
    static struct fi_ops ops = {.close = close_domain};
    static struct fi_ops_mr region_ops = {.reg = open_region};
    static struct fi_ops_domain domain_ops = {.av_open = open_vector,
                                              .cq_open = open_completions,
                                              .endpoint = open_endpoint,
                                              .srx_ctx = open_receiver};
    struct domain *domain = open_object(sizeof(*domain), FI_CLASS_DOMAIN, &ops, context);

    if (domain == NULL) {
        return sim.fault_status;
    }
    domain->domain.ops = &domain_ops;
    domain->domain.mr = &region_ops;
    domain->provider = ((struct info *) info)->provider;
    fab_list_init(&domain->regions);
    *handle = &domain->domain;
    return 0;
}

WRAP(int, fi_fabric, (struct fi_fabric_attr * attr, struct fid_fabric **fabric, void *context))
{
    static struct fi_ops_fabric ops = {
        .domain = open_domain, .passive_ep = open_listener, .eq_open = open_events};

    *fabric = open_object(sizeof(**fabric), FI_CLASS_FABRIC, &plain_ops, context);
    if (*fabric == NULL) {
        return sim.fault_status;
    }
    (*fabric)->ops = &ops;
    return 0;
}
