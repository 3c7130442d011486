/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory registration, through Open MPI's cache where registering pins pages. */
#include "mca/btl_fabric.h"

#include "opal/mca/rcache/base/base.h"

struct registration {
    mca_rcache_base_registration_t super; /* its rcache is NULL outside the cache */
    struct fab_region region;
};

struct fab_region mca_btl_fabric_device_region;

static opal_free_list_t uncached;
static mca_rcache_base_module_t *cache;

static unsigned access_of(uint32_t flags)
{
    return (flags & MCA_BTL_REG_FLAG_LOCAL_WRITE ? FAB_ACCESS_LOCAL_WRITE : 0)
           | (flags & MCA_BTL_REG_FLAG_REMOTE_READ ? FAB_ACCESS_REMOTE_READ : 0)
           | (flags & MCA_BTL_REG_FLAG_REMOTE_WRITE ? FAB_ACCESS_REMOTE_WRITE : 0)
           | (flags & MCA_BTL_REG_FLAG_REMOTE_ATOMIC ? FAB_ACCESS_REMOTE_ATOMIC : 0);
}

/* OUT_OF_RESOURCE makes the cache evict an entry and ask again, which may satisfy the NIC. */
static int fill_entry(void *transport, void *base, size_t size,
                      mca_rcache_base_registration_t *entry)
{
    struct fab_region *region = &((struct registration *) entry)->region;

    if (fab_register(transport, NULL, base, size, access_of(entry->access_flags), region) != 0) {
        return OPAL_ERR_OUT_OF_RESOURCE;
    }
    if (region->refused) {
        fab_deregister(transport, region);
        return OPAL_ERR_OUT_OF_RESOURCE;
    }
    return OPAL_SUCCESS;
}

static int empty_entry(void *transport, mca_rcache_base_registration_t *entry)
{
    fab_deregister(transport, &((struct registration *) entry)->region);
    return OPAL_SUCCESS;
}

/* A 4.1 that differs from ours in its support for CUDA lays its entries out in another way. */
static bool can_cache(void)
{
    return OBJ_CLASS(mca_rcache_base_registration_t)->cls_sizeof
               == sizeof(mca_rcache_base_registration_t)
           && mca_btl_fabric_hook_memory();
}

void mca_btl_fabric_registration_open(bool cached)
{
    mca_rcache_base_resources_t resources = {
        .cache_name = "fabric",
        .reg_data = mca_btl_fabric.transport,
        .sizeof_reg = sizeof(struct registration),
        .register_mem = fill_entry,
        .deregister_mem = empty_entry,
    };

    OBJ_CONSTRUCT(&uncached, opal_free_list_t);
    (void) opal_free_list_init(&uncached, sizeof(struct registration),
                               _Alignof(struct registration), OBJ_CLASS(opal_free_list_item_t), 0,
                               0, 0, -1, 32, NULL, 0, NULL, NULL, NULL);
    /* Without the cache, everything still works. */
    if (cached && can_cache()) {
        cache = mca_rcache_base_module_create("grdma", &mca_btl_fabric, &resources);
    }
}

void mca_btl_fabric_registration_drop_cache(void)
{
    if (cache != NULL) {
        (void) mca_rcache_base_module_destroy(cache);
        cache = NULL;
    }
}

void mca_btl_fabric_registration_close(void)
{
    OBJ_DESTRUCT(&uncached);
}

static struct fab_region *register_cached(void *base, size_t size, uint32_t flags)
{
    mca_rcache_base_registration_t *entry;

    if (cache == NULL || size == 0 || !mca_btl_fabric_is_watched(base)
        || cache->rcache_register(cache, base, size, 0, flags & MCA_BTL_REG_FLAG_ACCESS_ANY, &entry)
               != OPAL_SUCCESS) {
        return NULL;
    }
    return &((struct registration *) entry)->region;
}

static struct fab_region *register_uncached(struct fab_peer *peer, void *base, size_t size,
                                            uint32_t flags)
{
    struct registration *registration = take_item(&uncached);

    if (registration == NULL) {
        return NULL;
    }
    registration->super.rcache = NULL;
    if (fab_register(mca_btl_fabric.transport, peer, base, size, access_of(flags),
                     &registration->region)
        != 0) {
        return_item(&uncached, &registration->super.super);
        return NULL;
    }
    return &registration->region;
}

/* Peers cannot reach a device. Refused, ob1 copies the message itself, and a window fails. */
static struct fab_region *register_device(uint32_t flags)
{
    if (flags & MCA_BTL_REG_FLAG_REMOTE_ATOMIC) {
        mca_btl_fabric_error("device", "a window cannot be in device memory; put it in host "
                                       "memory, or choose another osc component");
    }
    return access_of(flags) & ~FAB_ACCESS_LOCAL_WRITE ? NULL : &mca_btl_fabric_device_region;
}

mca_btl_base_registration_handle_t *mca_btl_fabric_register_mem(mca_btl_base_module_t *btl,
                                                                mca_btl_fabric_endpoint_t *endpoint,
                                                                void *base, size_t size,
                                                                uint32_t flags)
{
    struct fab_peer *peer = endpoint == MCA_BTL_ENDPOINT_ANY ? NULL : mca_btl_fabric_peer(endpoint);
    struct fab_region *region;

    (void) btl;
    if (size > 0 && compat_on_device(base)) {
        region = register_device(flags);
    } else {
        region = peer != mca_btl_fabric.self ? register_cached(base, size, flags) : NULL;
        if (region == NULL) {
            region = register_uncached(peer, base, size, flags);
        }
    }
    HAND_OVER(region);
    return (mca_btl_base_registration_handle_t *) region;
}

int mca_btl_fabric_deregister_mem(mca_btl_base_module_t *btl,
                                  mca_btl_base_registration_handle_t *handle)
{
    struct fab_region *region = mca_btl_fabric_region(handle);
    struct registration *registration;

    (void) btl;
    if (region == &mca_btl_fabric_device_region) {
        return OPAL_SUCCESS;
    }
    registration = FAB_CONTAINER(region, struct registration, region);
    if (registration->super.rcache != NULL) {
        return cache->rcache_deregister(cache, &registration->super);
    }
    fab_deregister(mca_btl_fabric.transport, region);
    return_item(&uncached, &registration->super.super);
    return OPAL_SUCCESS;
}
