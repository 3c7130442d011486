/* SPDX-License-Identifier: BSD-3-Clause */
/* Peers by name. */
#include "btl_fabric/peer/directory.h"

#include <stdlib.h>

#include "btl_fabric/peer/peer.h"

/* The slot that holds the name, or the empty one where it belongs. */
static struct fab_peer **slot_for(const struct fab_directory *directory, struct fab_name name)
{
    uint64_t hash = ((uint64_t) name.job << 32 | name.rank) * 0x9e3779b97f4a7c15U;
    size_t mask = directory->size - 1;
    size_t slot = (hash >> 32) & mask;

    while (directory->slots[slot] != NULL && !fab_name_equal(directory->slots[slot]->name, name)) {
        slot = (slot + 1) & mask;
    }
    return &directory->slots[slot];
}

struct fab_peer *fab_directory_find(const struct fab_directory *directory, struct fab_name name)
{
    return directory->size > 0 ? *slot_for(directory, name) : NULL;
}

static bool grow(struct fab_directory *directory)
{
    struct fab_directory larger = {.size = fab_max(2 * directory->size, 16),
                                   .count = directory->count};

    larger.slots = calloc(larger.size, sizeof(struct fab_peer *));
    if (larger.slots == NULL) {
        return false;
    }
    for (size_t i = 0; i < directory->size; i++) {
        if (directory->slots[i] != NULL) {
            *slot_for(&larger, directory->slots[i]->name) = directory->slots[i];
        }
    }
    free((void *) directory->slots);
    *directory = larger;
    return true;
}

bool fab_directory_add(struct fab_directory *directory, struct fab_peer *peer)
{
    if (2 * directory->count >= directory->size && !grow(directory)) {
        return false;
    }
    *slot_for(directory, peer->name) = peer;
    directory->count++;
    return true;
}
