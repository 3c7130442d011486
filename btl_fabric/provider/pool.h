/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Buffers to send from, in sizes that double. They come in slabs, which every domain can read. The
 * pool starts small, grows up to a limit, and gives back the slabs that have fallen idle.
 */
#ifndef FAB_POOL_H
#define FAB_POOL_H

#include "btl_fabric/provider/domain.h"

enum {
    FAB_SMALL_PACKET = 256,
    /* Only buffers up to this size may take the last quarter of the limit. */
    FAB_MEDIUM_PACKET = 4096,
    /* The classes below this hold FAB_SMALL_PACKET << class bytes. */
    FAB_CLASS_LARGEST = 9,
    /* A small buffer that a link keeps for life. These do not count against the limit. */
    FAB_CLASS_CONTROL,
    FAB_CLASS_COUNT,
};

struct fab_slab {
    struct fab_list on_pool;
    unsigned taken;
    bool used; /* since the last trim */
    bool permanent;
    uint8_t class;
    uint8_t *memory;
    /* libfabric's descriptors, for the domains that need the memory registered. */
    void *descriptors[FAB_DOMAINS_MAX];
    struct fid_mr *registrations[FAB_DOMAINS_MAX];
    uint64_t objects[]; /* one for each buffer; see fab_pool_open */
};

struct fab_send_buffer {
    struct fab_post post;
    struct fab_node node;
    struct fab_slab *slab;
    uint8_t *bytes;
    uint32_t length;
    uint32_t capacity;
};

struct fab_pool {
    struct fab_node *free[FAB_CLASS_COUNT]; /* the last freed comes first, as it is in the cache */
    /*
     * Three quarters of `limit`, less the capacity of all taken buffers; it can be negative. The
     * channels use it to decide how much each may have in flight.
     */
    ptrdiff_t room;
    size_t size; /* of the slabs that count against the limit */
    size_t limit;
    size_t object_size;
    struct fab_domain *const *domains;
    struct fab_list slabs;
};

/* The least limit with which a pool works. */
#define FAB_POOL_LEAST (2 * FAB_MIB)

/*
 * `domains` has FAB_DOMAINS_MAX entries, some of which may be NULL. Each struct fab_send_buffer is
 * the start of an object of `object_size` bytes; the rest of the object starts out zeroed, and is
 * for whoever takes the buffer. The pool must be deregistered and freed even after a failure.
 */
int fab_pool_open(struct fab_pool *pool, struct fab_domain *const *domains, size_t limit,
                  size_t object_size);

/*
 * Call fab_pool_deregister before the domains close, and fab_pool_free afterwards. fab_pool_free
 * may also be called without fab_pool_deregister.
 */
void fab_pool_deregister(struct fab_pool *pool);
void fab_pool_free(struct fab_pool *pool);

/* Frees each slab that has not been used since the last call, except the permanent ones. */
void fab_pool_trim(struct fab_pool *pool);

/* Returns a class with a free buffer, which may be a larger one, or else FAB_CLASS_COUNT. */
unsigned fab_pool_refill(struct fab_pool *pool, unsigned class);

static inline unsigned fab_size_class_for(size_t length)
{
    const unsigned small_bits = 8;

    if (FAB_LIKELY(length <= FAB_SMALL_PACKET)) {
        return 0;
    }
    return (unsigned) fab_min(64 - (unsigned) __builtin_clzll(length - 1) - small_bits,
                              FAB_CLASS_LARGEST);
}

/* Returns NULL if the pool is at its limit, or memory has run out. */
static inline struct fab_send_buffer *fab_pool_take(struct fab_pool *pool, unsigned class)
{
    struct fab_send_buffer *buffer;

    if (FAB_UNLIKELY(pool->free[class] == NULL)) {
        class = fab_pool_refill(pool, class);
        if (class == FAB_CLASS_COUNT) {
            return NULL;
        }
    }
    buffer = FAB_CONTAINER(pool->free[class], struct fab_send_buffer, node);
    pool->free[class] = buffer->node.next;
    pool->room -= buffer->capacity;
    buffer->slab->taken++;
    buffer->slab->used = true;
    return buffer;
}

static inline void fab_pool_give(struct fab_pool *pool, struct fab_send_buffer *buffer)
{
    struct fab_slab *slab = buffer->slab;

    FAB_ASSERT(buffer->post.poster == NULL && slab->taken > 0);
    buffer->node.next = pool->free[slab->class];
    pool->free[slab->class] = &buffer->node;
    pool->room += buffer->capacity;
    slab->taken--;
}

#endif
