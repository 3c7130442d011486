/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that this process sends: a fixed pool in a few sizes, shared by all peers. */
#ifndef FAB_POOL_H
#define FAB_POOL_H

#include <sys/uio.h>

#include "btl_fabric/provider/post.h"
#include "btl_fabric/util/basics.h"

enum fab_packet_class {
    FAB_PACKET_CONTROL, /* outside the window, so that data cannot use them all */
    FAB_PACKET_SMALL,
    FAB_PACKET_MEDIUM,
    FAB_PACKET_LARGE,
    FAB_PACKET_CLASS_COUNT,
};

enum {
    FAB_SMALL_PACKET = 256,
    FAB_MEDIUM_PACKET = 4096
};

struct fab_packet {
    struct fab_post post;
    struct fab_node node;
    uint8_t *bytes;
    uint32_t length;
    uint32_t limit; /* on its length, while it is open */
    uint32_t capacity;
    uint32_t sequence;
    uint8_t class;
    uint8_t flags;
    bool retained;                /* it may have to be sent again */
    struct fab_queue done_on_ack; /* operations that must arrive before they complete */
    struct iovec parts[3];        /* the second is borrowed from the caller, or empty */
    uint64_t trailer;             /* follows what is borrowed */
};

struct fab_packet_stock {
    struct fab_node *free; /* the last freed comes first, while it is in the cache */
    unsigned available;
    unsigned count;
};

struct fab_pool {
    struct fab_packet_stock stocks[FAB_PACKET_CLASS_COUNT];
    struct fab_packet *packets;
    uint8_t *memory;
    size_t size;
    uint8_t *sink; /* registered bytes for reads whose result nobody wants */
};

bool fab_pool_init(struct fab_pool *pool);
void fab_pool_destroy(struct fab_pool *pool);

/* Zeroed pages, or NULL. */
void *fab_map_memory(size_t size);

static inline enum fab_packet_class fab_packet_class_for(size_t length)
{
    if (length <= FAB_SMALL_PACKET) {
        return FAB_PACKET_SMALL;
    }
    return length <= FAB_MEDIUM_PACKET ? FAB_PACKET_MEDIUM : FAB_PACKET_LARGE;
}

/* The last quarter goes only to `needy` callers, so that a few slow peers cannot stall the rest. */
static inline struct fab_packet *fab_pool_take(struct fab_pool *pool, enum fab_packet_class class,
                                               bool needy)
{
    struct fab_packet_stock *stock = &pool->stocks[class];
    struct fab_packet *packet;

    if (FAB_UNLIKELY(stock->available <= (needy ? 0 : stock->count / 4))) {
        return NULL;
    }
    packet = FAB_CONTAINER(stock->free, struct fab_packet, node);
    stock->free = stock->free->next;
    stock->available--;
    packet->flags = 0;
    packet->parts[1].iov_len = 0;
    return packet;
}

static inline void fab_pool_give(struct fab_pool *pool, struct fab_packet *packet)
{
    struct fab_packet_stock *stock = &pool->stocks[packet->class];

    packet->node.next = stock->free;
    stock->free = &packet->node;
    stock->available++;
}

static inline bool fab_pool_is_low(const struct fab_pool *pool, enum fab_packet_class class)
{
    return pool->stocks[class].available < pool->stocks[class].count / 2;
}

#endif
