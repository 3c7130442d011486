/* SPDX-License-Identifier: BSD-3-Clause */
/* Lays the packets out in one mapping, so that one registration covers them. */
#include "btl_fabric/provider/pool.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "btl_fabric/wire/wire.h"

enum {
    SINK_SIZE = 4096
};

static const struct {
    uint32_t capacity;
    unsigned count;
} layout[FAB_PACKET_CLASS_COUNT] = {
    [FAB_PACKET_CONTROL] = {FAB_SMALL_PACKET, 256},
    [FAB_PACKET_SMALL] = {FAB_SMALL_PACKET, 1024},
    [FAB_PACKET_MEDIUM] = {FAB_MEDIUM_PACKET, 256},
    [FAB_PACKET_LARGE] = {FAB_PACKET_MAX, 16},
};

void *fab_map_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

bool fab_pool_init(struct fab_pool *pool)
{
    struct fab_packet *packet;
    uint8_t *bytes;
    size_t count = 0;

    *pool = (struct fab_pool){.size = SINK_SIZE};
    for (size_t i = 0; i < FAB_PACKET_CLASS_COUNT; i++) {
        count += layout[i].count;
        pool->size += (size_t) layout[i].count * layout[i].capacity;
    }
    pool->packets = calloc(count, sizeof(*pool->packets));
    pool->memory = fab_map_memory(pool->size);
    if (pool->packets == NULL || pool->memory == NULL) {
        return false;
    }
    packet = pool->packets;
    bytes = pool->memory;
    for (size_t i = 0; i < FAB_PACKET_CLASS_COUNT; i++) {
        pool->stocks[i].count = layout[i].count;
        for (unsigned n = 0; n < layout[i].count; n++, packet++) {
            *packet = (struct fab_packet){.post.kind = FAB_POST_PACKET,
                                          .bytes = bytes,
                                          .capacity = layout[i].capacity,
                                          .class = (uint8_t) i};
            fab_pool_give(pool, packet);
            bytes += layout[i].capacity;
        }
    }
    pool->sink = bytes;
    return true;
}

void fab_pool_destroy(struct fab_pool *pool)
{
    if (pool->memory != NULL) {
        munmap(pool->memory, pool->size);
    }
    free(pool->packets);
}
