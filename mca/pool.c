/* SPDX-License-Identifier: BSD-3-Clause */
/* The slow paths of a pool: opening, closing, growing, and access under its mutex. */
#include "mca/pool.h"

#include <stdlib.h>

#include "btl_fabric/util/assert.h"

enum {
    CACHE_LINE = 64
};

void pool_open(struct pool *pool, size_t item_size, size_t items_per_slab,
               void (*construct)(struct pool *pool, void *item))
{
    FAB_ASSERT(item_size >= sizeof(struct pool_link) && items_per_slab > 0);
    *pool = (struct pool){.item_size = (item_size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE,
                          .items_per_slab = items_per_slab,
                          .construct = construct};
}

void pool_close(struct pool *pool)
{
    while (pool->slabs != NULL) {
        struct pool_link *slab = pool->slabs;

        pool->slabs = slab->next;
        free(slab);
    }
    pool->idle = NULL;
}

/* The first cache line of a slab holds its pool_link, and the items follow. */
static void grow(struct pool *pool)
{
    struct pool_link *slab =
        aligned_alloc(CACHE_LINE, CACHE_LINE + pool->items_per_slab * pool->item_size);

    if (slab == NULL) {
        return;
    }
    slab->next = pool->slabs;
    pool->slabs = slab;
    for (size_t i = 0; i < pool->items_per_slab; i++) {
        void *item = (char *) slab + CACHE_LINE + i * pool->item_size;

        if (pool->construct != NULL) {
            pool->construct(pool, item);
        }
        pool_push(pool, item);
    }
}

FAB_OUT_OF_LINE void *pool_take_slowly(struct pool *pool)
{
    struct pool_link *item;

    fab_mutex_lock(&pool->mutex);
    if (FAB_UNLIKELY(pool->idle == NULL)) {
        grow(pool);
    }
    item = pool->idle;
    if (FAB_LIKELY(item != NULL)) {
        pool->idle = item->next;
    }
    fab_mutex_unlock(&pool->mutex);
    return item;
}

FAB_OUT_OF_LINE void pool_return_locked(struct pool *pool, void *item)
{
    fab_mutex_lock(&pool->mutex);
    pool_push(pool, item);
    fab_mutex_unlock(&pool->mutex);
}
