/* SPDX-License-Identifier: BSD-3-Clause */
/* Lays the buffers out in one mapping, so that one registration covers them. */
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
} layout[FAB_CLASS_COUNT] = {
    [FAB_CLASS_CONTROL] = {FAB_SMALL_PACKET, 256},
    [FAB_CLASS_SMALL] = {FAB_SMALL_PACKET, 1024},
    [FAB_CLASS_MEDIUM] = {FAB_MEDIUM_PACKET, 256},
    [FAB_CLASS_LARGE] = {FAB_PACKET_MAX, 16},
};

void *fab_map_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

bool fab_pool_init(struct fab_pool *pool, size_t descriptor_size)
{
    uint8_t *descriptor;
    uint8_t *bytes;
    size_t count = 0;

    *pool = (struct fab_pool){.size = SINK_SIZE};
    for (size_t i = 0; i < FAB_CLASS_COUNT; i++) {
        count += layout[i].count;
        pool->size += (size_t) layout[i].count * layout[i].capacity;
    }
    pool->descriptors = calloc(count, descriptor_size);
    pool->memory = fab_map_memory(pool->size);
    if (pool->descriptors == NULL || pool->memory == NULL) {
        return false;
    }
    descriptor = pool->descriptors;
    bytes = pool->memory;
    for (size_t i = 0; i < FAB_CLASS_COUNT; i++) {
        pool->lists[i].count = layout[i].count;
        for (unsigned n = 0; n < layout[i].count; n++, descriptor += descriptor_size) {
            struct fab_send_buffer *buffer = (void *) descriptor;

            *buffer = (struct fab_send_buffer){
                .post.kind = i == FAB_CLASS_CONTROL ? FAB_POST_CONTROL : FAB_POST_DATA,
                .bytes = bytes,
                .capacity = layout[i].capacity,
                .class = i};
            fab_pool_give(pool, buffer);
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
    free(pool->descriptors);
}
