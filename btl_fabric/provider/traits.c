/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of each provider's priority and quirks, and the lookups in it. */
#include "btl_fabric/provider/traits.h"

#include <glob.h>
#include <string.h>
#include <strings.h>

#include "btl_fabric/provider/waiter.h"
#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"

/*
 * How the names of psm3's fabrics start when they use an RDMA NIC; its other fabrics run over
 * sockets. A name that starts with "autoselect:" lists several fabrics. Those are all of one kind,
 * so it is enough to test the first.
 */
static const char *const psm3_fabrics[] = {"RoCE-", "IB/OPA-", "autoselect:RoCE-",
                                           "autoselect:IB/OPA-", NULL};

const char fab_datagram_provider[] = "udp";

static const struct fab_traits table[] = {
    /* In shm, sends above packet_limit take a path that can hang when the receiver is behind. */
    {.name = "shm",
     .priority = 100,
     .proven = true,
     .shared_memory = true,
     .packet_limit = 4 * FAB_KIB,
     .file_size = 16 * FAB_MIB,
     .peer_limit = 200,
     .wait_quirks = FAB_WAIT_PEEKS,
     .put_proof = FAB_PROOF_COMPLETION},

    {.name = "cxi", .priority = 90, .hardware = true, .near_nics_only = true},
    {.name = "efa", .priority = 90, .hardware = true, .skipped_fabric = "efa-direct"},
    {.name = "opx", .priority = 85, .hardware = true, .connectionless_only = true},
    {.name = "psm2", .priority = 80, .hardware = true},
    {.name = "verbs",
     .priority = 70,
     .proven = true,
     .skipped_protocol = FI_PROTO_RDMA_CM_IB_XRC,
     .hardware = true,
     .never_inject = true,
     .put_proof = FAB_PROOF_READ_BACK},
    {.name = "psm3", .priority = 60, .hardware = true, .fabrics = psm3_fabrics},
    {.name = "verbs;ofi_rxm", .priority = 50, .hardware = true, .put_proof = FAB_PROOF_READ_BACK},

    /* libfabric 1.18 replaced tcp with the faster code that 1.17 calls net. */
    {.name = "net",
     .fragile_reads = true,
     .parks = true,
     .alias = "tcp",
     .priority = 30,
     .proven = true,
     .one_domain = true,
     .wait_quirks = FAB_WAIT_PEEKS | FAB_WAIT_STAYS_READABLE},
    {.name = "tcp",
     .fragile_reads = true,
     .until_version = FI_VERSION(1, 18),
     .priority = 20,
     .proven = true,
     .one_domain = true,
     .wait_quirks = FAB_WAIT_PEEKS},
    {.name = "tcp",
     .parks = true,
     .alias = "net",
     .priority = 30,
     .proven = true,
     .one_domain = true,
     .wait_quirks = FAB_WAIT_PEEKS},
    /*
     * rxm cuts sends above packet_limit into segments, and in libfabric 2.1 it crashes if the
     * sender closes while they are on their way.
     */
    {.name = "tcp;ofi_rxm",
     .packet_limit = 16 * FAB_KIB,
     .priority = 10,
     .proven = true,
     .wait_quirks = FAB_WAIT_PEEKS},
    {.name = "net;ofi_rxm", .priority = 9, .wait_quirks = FAB_WAIT_PEEKS},

    /* Only for datagrams, beside a TCP link. */
    {.name = fab_datagram_provider},

    {.name = "sockets", .put_proof = FAB_PROOF_READ_BACK},
    {.name = "udp;ofi_rxd", .never_inject = true, .put_proof = FAB_PROOF_READ_BACK},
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

static bool starts_with(const char *text, const char *start)
{
    return text != NULL && strncmp(text, start, strlen(start)) == 0;
}

static bool admits_fabric(const struct fab_traits *traits, const char *fabric)
{
    if (traits->fabrics == NULL) {
        return traits->skipped_fabric == NULL || !starts_with(fabric, traits->skipped_fabric);
    }
    for (const char *const *start = traits->fabrics; *start != NULL; start++) {
        if (starts_with(fabric, *start)) {
            return true;
        }
    }
    return false;
}

bool fab_traits_admit(const struct fab_traits *traits, const struct fi_info *info)
{
    return admits_fabric(traits, info->fabric_attr->name)
           && (traits->skipped_protocol == 0 || info->ep_attr->protocol != traits->skipped_protocol)
           && (!traits->connectionless_only || info->ep_attr->type != FI_EP_MSG);
}

static bool lacks_verbs_device(void)
{
    glob_t devices;
    int status = glob("/dev/infiniband/uverbs*", GLOB_NOSORT, NULL, &devices);

    if (status == 0) {
        globfree(&devices);
    }
    return status == GLOB_NOMATCH;
}

/*
 * The verbs provider reads all of /proc/kallsyms, even if there is no device. From libfabric 1.19
 * it does so when it is first queried; earlier releases do so as the library starts.
 */
#define VERBS_STARTS_ON_NEED FI_VERSION(1, 19)

const char *fab_provider_filter(void)
{
    return fi_version() >= VERBS_STARTS_ON_NEED && lacks_verbs_device() ? "^verbs" : NULL;
}

bool fab_verbs_starts_without_device(void)
{
    return fi_version() < VERBS_STARTS_ON_NEED && lacks_verbs_device();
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

const struct fab_traits *fab_shared_memory_traits(const char *word)
{
    for (size_t i = 0; i < FAB_COUNT(table); i++) {
        if (table[i].shared_memory && fab_provider_matches(table[i].name, word)) {
            return &table[i];
        }
    }
    return NULL;
}
