/* SPDX-License-Identifier: BSD-3-Clause */
/* A growing table that maps slot numbers to objects. */
#include "btl_fabric/util/table.h"

#include <stdlib.h>

static bool grow(struct fab_table *table)
{
    uint32_t size = table->size > 0 ? 2 * table->size : 16;
    struct fab_table_slot *slots = reallocarray(table->slots, size, sizeof(*slots));

    if (slots == NULL) {
        return false;
    }
    for (uint32_t slot = table->size; slot < size; slot++) {
        slots[slot] = (struct fab_table_slot){.next_free = slot + 1};
    }
    table->slots = slots;
    table->size = size;
    return true;
}

bool fab_table_add(struct fab_table *table, void *object, uint32_t *slot)
{
    if (table->first_free == table->size && !grow(table)) {
        return false;
    }
    *slot = table->first_free;
    table->first_free = table->slots[*slot].next_free;
    table->slots[*slot].object = object;
    return true;
}

void fab_table_remove(struct fab_table *table, uint32_t slot)
{
    table->slots[slot] = (struct fab_table_slot){.next_free = table->first_free};
    table->first_free = slot;
}

void fab_table_destroy(struct fab_table *table)
{
    free(table->slots);
    *table = (struct fab_table){0};
}
