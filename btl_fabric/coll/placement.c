/* SPDX-License-Identifier: BSD-3-Clause */
/* Groups the ranks of a communicator by host, in time that is linear in their number. */
#include <stdlib.h>

#include "btl_fabric/coll/coll.h"
#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/basics.h"

/* Writes each rank's host into `host_of`. Returns the number of hosts, or 0 if out of memory. */
static uint32_t number_hosts(const uint64_t *host_ids, uint32_t ranks, uint32_t *host_of)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    size_t size = 2 * (size_t) ranks;
    /* A hash table by host id. An entry is the host's lowest rank plus one, or 0 if unused. */
    uint32_t *lowest = calloc(size, sizeof(*lowest));
    uint32_t hosts = 0;

    for (uint32_t rank = 0; lowest != NULL && rank < ranks; rank++) {
        size_t slot = (host_ids[rank] * golden_ratio >> 32) % size;

        while (lowest[slot] != 0 && host_ids[lowest[slot] - 1] != host_ids[rank]) {
            slot = (slot + 1) % size;
        }
        if (lowest[slot] == 0) {
            lowest[slot] = rank + 1;
            host_of[rank] = hosts++;
        } else {
            host_of[rank] = host_of[lowest[slot] - 1];
        }
    }
    free(lowest);
    return hosts;
}

/* A counting sort. `position_of` holds each rank's host at first. */
static void sort_by_host(struct fab_placement *placement)
{
    uint32_t *first = placement->first;

    for (uint32_t rank = 0; rank < placement->ranks; rank++) {
        first[placement->position_of[rank]]++;
    }
    for (uint32_t host = 0; host <= placement->hosts; host++) {
        placement->most_on_a_host = (uint32_t) fab_max(placement->most_on_a_host, first[host]);
        first[host] += host > 0 ? first[host - 1] : 0;
    }
    for (uint32_t rank = placement->ranks; rank-- > 0;) {
        placement->position_of[rank] = --first[placement->position_of[rank]];
        placement->rank_at[placement->position_of[rank]] = rank;
    }
}

struct fab_placement *fab_place_ranks(const uint64_t *host_ids, uint32_t ranks)
{
    struct fab_placement *placement =
        calloc(1, sizeof(*placement) + (3 * (size_t) ranks + 1) * sizeof(uint32_t));

    FAB_ASSERT(ranks > 0);
    if (placement == NULL) {
        return NULL;
    }
    placement->ranks = ranks;
    placement->rank_at = placement->storage;
    placement->position_of = placement->rank_at + ranks;
    placement->first = placement->position_of + ranks;
    placement->hosts = number_hosts(host_ids, ranks, placement->position_of);
    if (placement->hosts == 0) {
        free(placement);
        return NULL;
    }
    sort_by_host(placement);
    return placement;
}

uint32_t fab_host_of_rank(const struct fab_placement *placement, uint32_t rank)
{
    uint32_t low = 0;

    for (uint32_t high = placement->hosts; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;

        *(placement->first[middle] <= placement->position_of[rank] ? &low : &high) = middle;
    }
    return low;
}
