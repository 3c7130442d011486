/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of providers. */
#include "btl_fabric/provider/traits.h"

#include <string.h>
#include <strings.h>

#include "btl_fabric/progress/waiter.h"
#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"

static const struct fab_traits table[] = {
    /* Larger sends take a path that can hang when the receiver is behind. */
    {.name = "shm",
     .rank = 100,
     .shared_memory = true,
     .packet_limit = 4 * FAB_KIB,
     .file_size = 16 * FAB_MIB,
     .peer_limit = 200,
     .wait_quirks = FAB_WAIT_PEEKS,
     .put_proof = FAB_PROOF_COMPLETION},

    {.name = "cxi", .rank = 90, .hardware = true},
    {.name = "efa", .rank = 90, .hardware = true, .skipped_fabric = "efa-direct"},
    {.name = "opx", .rank = 85, .hardware = true},
    {.name = "psm2", .rank = 80, .hardware = true},
    {.name = "verbs",
     .rank = 70,
     .hardware = true,
     .never_inject = true,
     .put_proof = FAB_PROOF_READ_BACK},
    {.name = "psm3", .rank = 60, .hardware = true, .skipped_fabric = "TCP"},
    {.name = "verbs;ofi_rxm", .rank = 50, .hardware = true, .put_proof = FAB_PROOF_READ_BACK},

    /* 1.18 replaced tcp with the faster code that 1.17 calls net. */
    {.name = "net",
     .fragile_reads = true,
     .alias = "tcp",
     .rank = 30,
     .one_domain = true,
     .wait_quirks = FAB_WAIT_PEEKS | FAB_WAIT_STAYS_READABLE},
    {.name = "tcp",
     .fragile_reads = true,
     .until_version = FI_VERSION(1, 18),
     .rank = 20,
     .one_domain = true,
     .wait_quirks = FAB_WAIT_PEEKS},
    {.name = "tcp",
     .alias = "net",
     .until_version = FI_VERSION(2, 1),
     .rank = 30,
     .one_domain = true,
     .fragile_reads = true,
     .wait_quirks = FAB_WAIT_PEEKS},
    {.name = "tcp", .alias = "net", .rank = 30, .one_domain = true, .wait_quirks = FAB_WAIT_PEEKS},
    {.name = "tcp;ofi_rxm", .rank = 10, .wait_quirks = FAB_WAIT_PEEKS},
    {.name = "net;ofi_rxm", .rank = 9, .wait_quirks = FAB_WAIT_PEEKS | FAB_WAIT_NEEDS_POLLING},

    {.name = "sockets", .put_proof = FAB_PROOF_READ_BACK},
    {.name = "udp;ofi_rxd",
     .never_inject = true,
     .wait_quirks = FAB_WAIT_NEEDS_POLLING,
     .put_proof = FAB_PROOF_READ_BACK},
};

static const struct fab_traits unknown = {
    .name = "", .never_inject = true, .put_proof = FAB_PROOF_READ_BACK};

const struct fab_traits *fab_traits_of(const struct fi_info *info)
{
    for (size_t i = 0; i < FAB_COUNT(table); i++) {
        if (strcmp(table[i].name, info->fabric_attr->prov_name) == 0
            && (table[i].until_version == 0 || fi_version() < table[i].until_version)) {
            return &table[i];
        }
    }
    return &unknown;
}

static bool has_core(const char *provider, const char *core)
{
    size_t length = strcspn(provider, ";");

    return strlen(core) == length && strncasecmp(provider, core, length) == 0;
}

bool fab_provider_matches(const char *provider, const char *word)
{
    if (strcasecmp(provider, word) == 0 || has_core(provider, word)) {
        return true;
    }
    for (size_t i = 0; i < FAB_COUNT(table); i++) {
        if (table[i].alias != NULL && has_core(provider, table[i].name)
            && strcasecmp(table[i].alias, word) == 0) {
            return true;
        }
    }
    return false;
}

bool fab_provider_known(const char *word)
{
    for (size_t i = 0; i < FAB_COUNT(table); i++) {
        if (fab_provider_matches(table[i].name, word)) {
            return true;
        }
    }
    return false;
}
