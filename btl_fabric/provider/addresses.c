/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the reference-counted entries of an address vector, and removes unused ones. */
#include "btl_fabric/provider/addresses.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/*
 * An unused entry is kept this long, which exceeds the pause between two attempts to reach a peer.
 */
#define LINGER (2 * FAB_SECOND)

static int compare(const void *a, const void *b)
{
    const struct fab_address *first = a;
    const struct fab_address *second = b;

    return memcmp(first->bytes, second->bytes, sizeof(first->bytes));
}

static void forget(struct fab_addresses *addresses, struct fab_address *entry)
{
    (void) tdelete(entry, &addresses->tree, compare);
    fab_list_remove(&entry->on_unused);
    free(entry);
}

int fab_address_acquire(struct fab_addresses *addresses, const void *bytes, size_t length,
                        struct fab_address **address)
{
    struct fab_address *entry = calloc(1, sizeof(*entry));
    struct fab_address **found;
    int inserted;

    if (entry == NULL) {
        return -FI_ENOMEM;
    }
    memcpy(entry->bytes, bytes, fab_min(length, FAB_ADDRESS_MAX));
    fab_list_init(&entry->on_unused);
    found = tsearch(entry, &addresses->tree, compare);
    if (found == NULL) {
        free(entry);
        return -FI_ENOMEM;
    }
    if (*found != entry) {
        free(entry);
        entry = *found;
    } else if ((inserted =
                    fi_av_insert(addresses->vector, entry->bytes, 1, &entry->handle, 0, NULL))
               != 1) {
        forget(addresses, entry);
        return inserted < 0 ? inserted : -FI_EADDRNOTAVAIL;
    }
    entry->users++;
    fab_list_remove(&entry->on_unused);
    *address = entry;
    return 0;
}

void fab_address_release(struct fab_addresses *addresses, struct fab_address *address)
{
    if (--address->users == 0) {
        address->released_at = fab_now();
        fab_list_append(&addresses->unused, &address->on_unused);
    }
}

void fab_addresses_expire(struct fab_addresses *addresses, fab_time now)
{
    FAB_LIST_EACH (node, &addresses->unused) {
        struct fab_address *entry = FAB_CONTAINER(node, struct fab_address, on_unused);

        if (now - entry->released_at <= LINGER) {
            return;
        }
        (void) fi_av_remove(addresses->vector, &entry->handle, 1, 0);
        forget(addresses, entry);
    }
}

void fab_addresses_free(struct fab_addresses *addresses)
{
    FAB_LIST_EACH (node, &addresses->unused) {
        forget(addresses, FAB_CONTAINER(node, struct fab_address, on_unused));
    }
}
