/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffers to send from: a fixed pool in a few sizes, which every domain can read. */
#ifndef FAB_POOL_H
#define FAB_POOL_H

#include "btl_fabric/provider/post.h"
#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/basics.h"

enum fab_size_class {
    FAB_CLASS_CONTROL, /* apart from the others, so that data cannot use them all */
    FAB_CLASS_SMALL,
    FAB_CLASS_MEDIUM,
    FAB_CLASS_LARGE,
    FAB_CLASS_COUNT,
};

enum {
    FAB_SMALL_PACKET = 256,
    FAB_MEDIUM_PACKET = 4096
};

struct fab_send_buffer {
    struct fab_post post;
    struct fab_node node;
    uint8_t *bytes;
    uint32_t length;
    uint32_t capacity;
    enum fab_size_class class;
};

struct fab_free_list {
    struct fab_node *first; /* the last freed, which is still in the cache */
    unsigned available;
    unsigned count;
};

struct fab_pool {
    struct fab_free_list lists[FAB_CLASS_COUNT];
    void *descriptors;
    uint8_t *memory;
    size_t size;
    uint8_t *sink; /* registered bytes for reads whose result nobody wants */
};

/* Each buffer starts an object of `descriptor_size` bytes, whose rest is zeroed, for its taker. */
bool fab_pool_init(struct fab_pool *pool, size_t descriptor_size);
void fab_pool_destroy(struct fab_pool *pool);

/* Zeroed pages, or NULL. */
void *fab_map_memory(size_t size);

static inline enum fab_size_class fab_size_class_for(size_t length)
{
    if (length <= FAB_SMALL_PACKET) {
        return FAB_CLASS_SMALL;
    }
    return length <= FAB_MEDIUM_PACKET ? FAB_CLASS_MEDIUM : FAB_CLASS_LARGE;
}

/* The last quarter is a reserve, so that a few slow peers cannot stall the rest. */
static inline struct fab_send_buffer *fab_pool_take(struct fab_pool *pool,
                                                    enum fab_size_class class, bool from_reserve)
{
    struct fab_free_list *list = &pool->lists[class];
    struct fab_send_buffer *buffer;

    if (FAB_UNLIKELY(list->available <= (from_reserve ? 0 : list->count / 4))) {
        return NULL;
    }
    buffer = FAB_CONTAINER(list->first, struct fab_send_buffer, node);
    list->first = list->first->next;
    list->available--;
    return buffer;
}

static inline void fab_pool_give(struct fab_pool *pool, struct fab_send_buffer *buffer)
{
    struct fab_free_list *list = &pool->lists[buffer->class];

    FAB_ASSERT(buffer->post.poster == NULL && list->available < list->count);
    buffer->node.next = list->first;
    list->first = &buffer->node;
    list->available++;
}

static inline bool fab_pool_is_low(const struct fab_pool *pool, enum fab_size_class class)
{
    return pool->lists[class].available < pool->lists[class].count / 2;
}

#endif
