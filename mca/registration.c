/* SPDX-License-Identifier: BSD-3-Clause */
/* Registers memory, through Open MPI's registration cache if registering pins pages. */
#include "mca/btl_fabric.h"

#include <string.h>

#include "mca/pool.h"

struct registration {
    /* Room for the cache's own entry, whose size depends on how Open MPI was configured. */
    uint64_t entry[32];
    bool cached;
    struct fab_region region;
};

struct fab_region mca_btl_fabric_device_region;

static struct pool uncached;
static struct abi_cache *cache;

static unsigned access_of(uint32_t flags)
{
    return (flags & ABI_LOCAL_WRITE ? FAB_ACCESS_LOCAL_WRITE : 0)
           | (flags & ABI_REMOTE_READ ? FAB_ACCESS_REMOTE_READ : 0)
           | (flags & ABI_REMOTE_WRITE ? FAB_ACCESS_REMOTE_WRITE : 0)
           | (flags & ABI_REMOTE_ATOMIC ? FAB_ACCESS_REMOTE_ATOMIC : 0);
}

static size_t abi_entry_size(void)
{
    return ompi.mca_rcache_base_registration_t_class->instance_size;
}

/* ABI_OUT_OF_RESOURCE makes the cache evict an entry and retry, which the NIC may then accept. */
static int fill_entry(void *transport, void *base, size_t size, struct abi_cache_entry *entry)
{
    struct registration *registration = (struct registration *) entry;
    struct fab_region *region = &registration->region;
    uint32_t flags;

    memcpy(&flags, (char *) entry + abi_entry_size() - ABI_ACCESS_FROM_END, sizeof(flags));
    registration->cached = true;
    if (fab_register(transport, NULL, base, size, access_of(flags), region) != 0) {
        return ABI_OUT_OF_RESOURCE;
    }
    if (region->refused) {
        fab_deregister(transport, region);
        return ABI_OUT_OF_RESOURCE;
    }
    return ABI_SUCCESS;
}

static int empty_entry(void *transport, struct abi_cache_entry *entry)
{
    fab_deregister(transport, &((struct registration *) entry)->region);
    return ABI_SUCCESS;
}

void mca_btl_fabric_registration_open(bool cached)
{
    struct abi_cache_user user = {
        .name = "fabric",
        .context = mca_btl_fabric.transport,
        .entry_size = sizeof(struct registration),
        .fill = fill_entry,
        .empty = empty_entry,
    };

    pool_open(&uncached, sizeof(struct registration), 32, NULL);
    /* The cache is optional: without it, memory is registered anew each time. */
    if (cached && abi_entry_size() <= offsetof(struct registration, cached)
        && mca_btl_fabric_hook_memory()) {
        cache = ompi.mca_rcache_base_module_create("grdma", &mca_btl_fabric, &user);
    }
}

void mca_btl_fabric_registration_drop_cache(void)
{
    if (cache != NULL) {
        (void) ompi.mca_rcache_base_module_destroy(cache);
        cache = NULL;
    }
}

void mca_btl_fabric_registration_close(void)
{
    pool_close(&uncached);
}

static struct fab_region *register_cached(void *base, size_t size, uint32_t flags)
{
    struct abi_cache_entry *entry;

    if (cache == NULL || size == 0 || !mca_btl_fabric_is_watched(base)
        || cache->acquire(cache, base, size, 0, flags & ABI_ANY_ACCESS, &entry) != ABI_SUCCESS) {
        return NULL;
    }
    return &((struct registration *) entry)->region;
}

static struct fab_region *register_uncached(struct fab_peer *peer, void *base, size_t size,
                                            uint32_t flags)
{
    struct registration *registration = pool_take(&uncached);

    if (registration == NULL) {
        return NULL;
    }
    registration->cached = false;
    if (fab_register(mca_btl_fabric.transport, peer, base, size, access_of(flags),
                     &registration->region)
        != 0) {
        pool_return(&uncached, registration);
        return NULL;
    }
    return &registration->region;
}

/*
 * Peers cannot access device memory, so refuse any remote access. ob1 then copies the message
 * itself, and creating a window fails.
 */
static struct fab_region *register_device(uint32_t flags)
{
    if (flags & ABI_REMOTE_ATOMIC) {
        mca_btl_fabric_error("device", "a window cannot be in device memory; put it in host "
                                       "memory, or choose another osc component");
    }
    return access_of(flags) & ~FAB_ACCESS_LOCAL_WRITE ? NULL : &mca_btl_fabric_device_region;
}

struct abi_handle *mca_btl_fabric_register_mem(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                               void *base, size_t size, uint32_t flags)
{
    struct fab_peer *peer =
        (intptr_t) endpoint == ABI_ANY_ENDPOINT ? NULL : mca_btl_fabric_peer(endpoint);
    struct fab_region *region;

    (void) btl;
    if (size > 0 && abi_is_on_device(base)) {
        region = register_device(flags);
    } else if (peer != NULL && access_of(flags) == FAB_ACCESS_REMOTE_READ
               && !fab_plan_large_message(peer, size)) {
        /*
         * A registration for one peer, for remote reads only, is ob1's for the send buffer of a
         * large message, which the peer would then get. Here sends would be faster than a get, so
         * refuse: ob1 then sends the message in fragments.
         */
        return NULL;
    } else {
        region = peer != mca_btl_fabric.self ? register_cached(base, size, flags) : NULL;
        if (region == NULL) {
            region = register_uncached(peer, base, size, flags);
        }
    }
    HAND_OVER(region);
    return (struct abi_handle *) region;
}

int mca_btl_fabric_deregister_mem(struct abi_btl *btl, struct abi_handle *handle)
{
    struct fab_region *region = mca_btl_fabric_region(handle);
    struct registration *registration;

    (void) btl;
    if (region == &mca_btl_fabric_device_region) {
        return ABI_SUCCESS;
    }
    registration = FAB_CONTAINER(region, struct registration, region);
    if (registration->cached) {
        return cache->release(cache, (struct abi_cache_entry *) registration);
    }
    fab_deregister(mca_btl_fabric.transport, region);
    pool_return(&uncached, registration);
    return ABI_SUCCESS;
}
