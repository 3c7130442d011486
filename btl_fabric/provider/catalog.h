/* SPDX-License-Identifier: BSD-3-Clause */
/* The providers that libfabric offers and the settings allow, best first. */
#ifndef FAB_CATALOG_H
#define FAB_CATALOG_H

#include "btl_fabric/common/process.h"
#include "btl_fabric/provider/traits.h"
#include "btl_fabric/settings/settings.h"

enum {
    FAB_OFFERS_MAX = 32
};

/* One provider with one type of endpoint. */
struct fab_offer {
    const char *name;
    const struct fab_traits *traits;
    bool connected;
    struct fi_info *first; /* its first entry; later ones in the same list may belong to it too */
    size_t user_order;     /* its position in btl_fabric_provider */
};

struct fab_catalog {
    struct fi_info *connected;
    struct fi_info *connectionless;
    struct fab_offer offers[FAB_OFFERS_MAX];
    size_t count;
};

/*
 * Fails if the settings name a provider or a type of endpoint that is not available. Call
 * fab_catalog_free even after a failure.
 */
int fab_catalog_load(struct fab_catalog *catalog, const struct fab_settings *settings,
                     const struct fab_process *process, struct fab_text *error);
void fab_catalog_free(struct fab_catalog *catalog);

/* Whether btl_fabric_provider lets that provider be used. */
bool fab_catalog_allows(const struct fab_settings *settings, const char *provider);

/*
 * Sets `*list` to the FI_EP_DGRAM entries of fab_datagram_provider for the local socket `address`.
 * Returns -FI_ENODATA if btl_fabric_provider is a list of exclusions that names that provider; a
 * list of providers to use need not name it.
 */
int fab_catalog_find_datagrams(const struct fab_settings *settings, const void *address,
                               size_t length, struct fi_info **list);

bool fab_offer_includes(const struct fab_offer *offer, const struct fi_info *info);

static inline const char *fab_link_kind_name(bool connected)
{
    return connected ? "connected" : "connectionless";
}

#endif
