/* SPDX-License-Identifier: BSD-3-Clause */
/* Grows and shrinks the pool of send buffers, a slab at a time. */
#include "btl_fabric/provider/pool.h"

#include <stdlib.h>
#include <sys/mman.h>

/*
 * A slab's buffers start this far into its first page. On AMD's processors, the kernel's copy is
 * slow if the destination lies 1 to 31 bytes further into its page than the source does, as it
 * would for a buffer at the very start of a page. See also FAB_TRANSFER_PADDING.
 */
enum {
    FIRST_BUFFER_OFFSET = 64
};

static size_t capacity_of(unsigned class)
{
    if (class >= FAB_CLASS_LARGEST) {
        return class == FAB_CLASS_CONTROL ? FAB_SMALL_PACKET : FAB_PACKET_MAX;
    }
    return (size_t) FAB_SMALL_PACKET << class;
}

/* The buffers per slab: few enough to keep a slab small, but several for each mapping. */
static size_t count_in_slab(unsigned class)
{
    return fab_min(fab_max(128 * FAB_KIB / capacity_of(class), 2), 64);
}

static size_t memory_size(unsigned class)
{
    return FIRST_BUFFER_OFFSET + count_in_slab(class) * capacity_of(class);
}

static size_t counted_size(const struct fab_pool *pool, unsigned class)
{
    return class == FAB_CLASS_CONTROL
               ? 0
               : sizeof(struct fab_slab) + count_in_slab(class) * pool->object_size
                     + memory_size(class);
}

static void deregister_slab(struct fab_slab *slab)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        FAB_CLOSE(slab->registrations[i]);
    }
}

static void free_slab(struct fab_pool *pool, struct fab_slab *slab)
{
    if (slab->memory != NULL) {
        munmap(slab->memory, memory_size(slab->class));
    }
    pool->size -= counted_size(pool, slab->class);
    fab_list_remove(&slab->on_pool);
    free(slab);
}

static int register_slab(const struct fab_pool *pool, struct fab_slab *slab)
{
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = pool->domains[i];
        int status;

        if (domain == NULL || !domain->registers_local) {
            continue;
        }
        status = fab_domain_register(domain, slab->memory, memory_size(slab->class), FI_SEND,
                                     &slab->registrations[i]);
        if (status != 0) {
            deregister_slab(slab);
            return status;
        }
        slab->descriptors[i] = fi_mr_desc(slab->registrations[i]);
    }
    return 0;
}

static int add_slab(struct fab_pool *pool, unsigned class, bool permanent)
{
    struct fab_slab *slab = calloc(1, sizeof(*slab) + count_in_slab(class) * pool->object_size);
    int status;

    if (slab == NULL) {
        return -FI_ENOMEM;
    }
    slab->class = (uint8_t) class;
    slab->permanent = permanent;
    slab->memory = fab_map_memory(memory_size(class));
    pool->size += counted_size(pool, class);
    fab_list_append(&pool->slabs, &slab->on_pool);
    status = slab->memory != NULL ? register_slab(pool, slab) : -FI_ENOMEM;
    if (status != 0) {
        free_slab(pool, slab);
        return status;
    }
    for (size_t i = count_in_slab(class); i-- > 0;) {
        struct fab_send_buffer *buffer =
            (void *) ((uint8_t *) slab->objects + i * pool->object_size);

        *buffer = (struct fab_send_buffer){
            .post.kind = class == FAB_CLASS_CONTROL ? FAB_POST_CONTROL : FAB_POST_DATA,
            .node.next = pool->free[class],
            .slab = slab,
            .bytes = slab->memory + FIRST_BUFFER_OFFSET + i * capacity_of(class),
            .capacity = (uint32_t) capacity_of(class)};
        pool->free[class] = &buffer->node;
    }
    return 0;
}

/*
 * The permanent slabs ensure that a packet of any size gets a buffer eventually, even if the pool
 * can never grow.
 */
int fab_pool_open(struct fab_pool *pool, struct fab_domain *const *domains, size_t limit,
                  size_t object_size)
{
    static const unsigned permanent[] = {FAB_CLASS_CONTROL, 0, FAB_CLASS_LARGEST};
    int status = 0;

    FAB_ASSERT(limit >= FAB_POOL_LEAST && object_size % sizeof(uint64_t) == 0);
    *pool = (struct fab_pool){.room = (ptrdiff_t) (limit / 4 * 3),
                              .limit = limit,
                              .object_size = object_size,
                              .domains = domains};
    fab_list_init(&pool->slabs);
    for (size_t i = 0; i < FAB_COUNT(permanent) && status == 0; i++) {
        status = add_slab(pool, permanent[i], true);
    }
    return status;
}

static bool is_idle(const struct fab_slab *slab)
{
    return slab->taken == 0 && !slab->used && !slab->permanent;
}

static void unlist_idle_buffers(struct fab_pool *pool)
{
    for (size_t class = 0; class < FAB_CLASS_COUNT; class ++) {
        for (struct fab_node **place = &pool->free[class]; *place != NULL;) {
            if (is_idle(FAB_CONTAINER(*place, struct fab_send_buffer, node)->slab)) {
                *place = (*place)->next;
            } else {
                place = &(*place)->next;
            }
        }
    }
}

void fab_pool_trim(struct fab_pool *pool)
{
    bool any_idle = false;

    FAB_LIST_EACH (entry, &pool->slabs) {
        any_idle |= is_idle(FAB_CONTAINER(entry, struct fab_slab, on_pool));
    }
    if (any_idle) {
        unlist_idle_buffers(pool);
    }
    FAB_LIST_EACH (entry, &pool->slabs) {
        struct fab_slab *slab = FAB_CONTAINER(entry, struct fab_slab, on_pool);

        if (is_idle(slab)) {
            deregister_slab(slab);
            free_slab(pool, slab);
        } else {
            slab->used = false;
        }
    }
}

static bool grow(struct fab_pool *pool, unsigned class)
{
    size_t limit = capacity_of(class) <= FAB_MEDIUM_PACKET ? pool->limit : pool->limit / 4 * 3;

    return pool->size + counted_size(pool, class) <= limit && add_slab(pool, class, false) == 0;
}

FAB_COLD unsigned fab_pool_refill(struct fab_pool *pool, unsigned class)
{
    if (grow(pool, class)) {
        return class;
    }
    for (unsigned larger = class + 1; larger <= FAB_CLASS_LARGEST; larger++) {
        if (pool->free[larger] != NULL) {
            return larger;
        }
    }
    /*
     * Idle slabs of other classes may be using up the limit, so free them. A slab that was used
     * recently survives this trim, and is freed by the next.
     */
    fab_pool_trim(pool);
    return grow(pool, class) ? class : FAB_CLASS_COUNT;
}

void fab_pool_deregister(struct fab_pool *pool)
{
    if (pool->domains != NULL) {
        FAB_LIST_EACH (entry, &pool->slabs) {
            deregister_slab(FAB_CONTAINER(entry, struct fab_slab, on_pool));
        }
    }
}

void fab_pool_free(struct fab_pool *pool)
{
    if (pool->domains != NULL) {
        FAB_LIST_EACH (entry, &pool->slabs) {
            free_slab(pool, FAB_CONTAINER(entry, struct fab_slab, on_pool));
        }
    }
}
