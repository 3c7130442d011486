/* SPDX-License-Identifier: BSD-3-Clause */
/* A table that maps slot numbers to objects, so that peers can refer to an object by number. */
#ifndef FAB_TABLE_H
#define FAB_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fab_table_slot {
    void *object;
    uint32_t next_free;
};

/* A zeroed struct is an empty table. */
struct fab_table {
    struct fab_table_slot *slots;
    uint32_t size;
    uint32_t first_free; /* equal to size when none is free */
};

/* Fails only if memory runs out. */
bool fab_table_add(struct fab_table *table, void *object, uint32_t *slot);
void fab_table_remove(struct fab_table *table, uint32_t slot);
void fab_table_destroy(struct fab_table *table);

/* Returns NULL if `slot` is free or out of range, so the caller need not validate it. */
static inline void *fab_table_find(const struct fab_table *table, uint32_t slot)
{
    return slot < table->size ? table->slots[slot].object : NULL;
}

#endif
