/* SPDX-License-Identifier: BSD-3-Clause */
/* The entries of an address vector. */
#include "btl_fabric/provider/addresses.h"

#include <stdlib.h>
#include <string.h>

/* Longer than the pause between two calls to one peer. */
#define LINGER (2 * FAB_SECOND)

int fab_address_acquire(struct fab_domain *domain, const void *bytes, size_t length,
                        struct fab_address **address)
{
    struct fab_address wanted = {.users = 1};
    struct fab_address *entry;
    int inserted;

    memcpy(wanted.bytes, bytes, fab_min(length, FAB_ADDRESS_MAX));
    FAB_LIST_EACH (node, &domain->addresses) {
        entry = FAB_CONTAINER(node, struct fab_address, on_domain);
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
    inserted = fi_av_insert(domain->address_vector, entry->bytes, 1, &entry->handle, 0, NULL);
    if (inserted != 1) {
        free(entry);
        return inserted < 0 ? inserted : -FI_EADDRNOTAVAIL;
    }
    fab_list_append(&domain->addresses, &entry->on_domain);
    *address = entry;
    return 0;
}

void fab_address_release(struct fab_address *address)
{
    address->users--;
    address->released_at = fab_now();
}

void fab_addresses_expire(struct fab_domain *domain, fab_time now)
{
    FAB_LIST_EACH (node, &domain->addresses) {
        struct fab_address *entry = FAB_CONTAINER(node, struct fab_address, on_domain);

        if (entry->users == 0 && now - entry->released_at > LINGER) {
            (void) fi_av_remove(domain->address_vector, &entry->handle, 1, 0);
            fab_list_remove(node);
            free(entry);
        }
    }
}

void fab_addresses_free(struct fab_domain *domain)
{
    FAB_LIST_EACH (node, &domain->addresses) {
        free(FAB_CONTAINER(node, struct fab_address, on_domain));
    }
    fab_list_init(&domain->addresses);
}
