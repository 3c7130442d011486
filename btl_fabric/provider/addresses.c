/* SPDX-License-Identifier: BSD-3-Clause */
/* The entries of an address vector. */
#include "btl_fabric/provider/addresses.h"

#include <stdlib.h>
#include <string.h>

/* Longer than the pause between two calls to one peer. */
#define LINGER (2 * FAB_SECOND)

int fab_address_acquire(struct fab_addresses *addresses, const void *bytes, size_t length,
                        struct fab_address **address)
{
    struct fab_address wanted = {.users = 1};
    struct fab_address *entry;
    int inserted;

    memcpy(wanted.bytes, bytes, fab_min(length, FAB_ADDRESS_MAX));
    FAB_LIST_EACH (node, &addresses->entries) {
        entry = FAB_CONTAINER(node, struct fab_address, on_list);
        if (memcmp(entry->bytes, wanted.bytes, sizeof(wanted.bytes)) == 0) {
            entry->users++;
            *address = entry;
            return 0;
        }
    }
    entry = malloc(sizeof(*entry));
    if (entry == NULL) {
        return -FI_ENOMEM;
    }
    *entry = wanted;
    inserted = fi_av_insert(addresses->vector, entry->bytes, 1, &entry->handle, 0, NULL);
    if (inserted != 1) {
        free(entry);
        return inserted < 0 ? inserted : -FI_EADDRNOTAVAIL;
    }
    fab_list_append(&addresses->entries, &entry->on_list);
    *address = entry;
    return 0;
}

void fab_address_release(struct fab_address *address)
{
    address->users--;
    address->released_at = fab_now();
}

void fab_addresses_expire(struct fab_addresses *addresses, fab_time now)
{
    FAB_LIST_EACH (node, &addresses->entries) {
        struct fab_address *entry = FAB_CONTAINER(node, struct fab_address, on_list);

        if (entry->users == 0 && now - entry->released_at > LINGER) {
            (void) fi_av_remove(addresses->vector, &entry->handle, 1, 0);
            fab_list_remove(node);
            free(entry);
        }
    }
}

void fab_addresses_free(struct fab_addresses *addresses)
{
    FAB_LIST_EACH (node, &addresses->entries) {
        free(FAB_CONTAINER(node, struct fab_address, on_list));
    }
    fab_list_init(&addresses->entries);
}
