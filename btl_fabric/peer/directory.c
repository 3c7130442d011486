/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates peers, and finds them by name. */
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

static struct fab_peer *create(struct fab_peers *peers, struct fab_name name)
{
    struct fab_peer *peer = calloc(1, sizeof(*peer));

    if (peer == NULL) {
        return NULL;
    }
    fab_channel_init(&peer->channel, peers->channels, peers->context);
    fab_list_init(&peer->on_active);
    peer->all = peers;
    peer->name = name;
    /* Session numbers are odd so that they are never 0, which stands for none. */
    peer->session = (uint32_t) fab_random_next(&peers->context->random) | 1;
    return peer;
}

struct fab_peer *fab_peer_find_or_create(struct fab_peers *peers, struct fab_name name)
{
    struct fab_directory *directory = &peers->directory;
    struct fab_peer *peer = directory->size > 0 ? *slot_for(directory, name) : NULL;

    FAB_ASSERT_LOCKED(peers->context);
    if (peer != NULL || (2 * directory->count >= directory->size && !grow(directory))) {
        return peer;
    }
    peer = create(peers, name);
    *slot_for(directory, name) = peer;
    directory->count += peer != NULL;
    return peer;
}

bool fab_peer_prepare(struct fab_peer *peer)
{
    if (peer->work == NULL && (peer->work = calloc(1, sizeof(*peer->work))) != NULL) {
        fab_rma_init(&peer->work->rma, &peer->channel, peer->all->regions);
    }
    return peer->work != NULL;
}

void fab_peers_init(struct fab_peers *peers)
{
    fab_list_init(&peers->active);
}

void fab_peers_free(struct fab_peers *peers)
{
    FAB_ASSERT(fab_list_empty(&peers->active));
    for (size_t i = 0; i < peers->directory.size; i++) {
        struct fab_peer *peer = peers->directory.slots[i];

        if (peer != NULL) {
            fab_channel_destroy(&peer->channel);
            free(peer->work);
            free(peer->record);
            free(peer);
        }
    }
    free((void *) peers->directory.slots);
}
