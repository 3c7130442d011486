/* SPDX-License-Identifier: BSD-3-Clause */
/* A pool of items of one size, for what the component needs for each message. It never shrinks. */
#ifndef MCA_BTL_FABRIC_POOL_H
#define MCA_BTL_FABRIC_POOL_H

#include "btl_fabric/util/mutex.h"
#include "mca/abi/symbols.h"

/* The first word of each slab, and of each item while that is idle in the pool. */
struct pool_link {
    struct pool_link *next;
} __attribute__((may_alias));

struct pool {
    struct pool_link *idle;
    struct fab_mutex mutex; /* needed only if Open MPI uses threads */
    struct pool_link *slabs;
    size_t item_size;
    size_t items_per_slab;
    void (*construct)(struct pool *pool, void *item); /* once for each item; may be NULL */
};

void pool_open(struct pool *pool, size_t item_size, size_t items_per_slab,
               void (*construct)(struct pool *pool, void *item));
/* Frees every item, whether or not it was returned. */
void pool_close(struct pool *pool);

void *pool_take_slowly(struct pool *pool);
void pool_return_locked(struct pool *pool, void *item);

/* Returns NULL if out of memory. */
static inline void *pool_take(struct pool *pool)
{
    struct pool_link *item;

    if (FAB_UNLIKELY(*ompi.opal_uses_threads || pool->idle == NULL)) {
        return pool_take_slowly(pool);
    }
    item = pool->idle;
    pool->idle = item->next;
    return item;
}

static inline void pool_push(struct pool *pool, struct pool_link *item)
{
    item->next = pool->idle;
    pool->idle = item;
}

static inline void pool_return(struct pool *pool, void *item)
{
    if (FAB_UNLIKELY(*ompi.opal_uses_threads)) {
        pool_return_locked(pool, item);
    } else {
        pool_push(pool, item);
    }
}

#endif
