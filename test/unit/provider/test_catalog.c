/* SPDX-License-Identifier: BSD-3-Clause */
/* Which providers and NICs are chosen from made-up answers of fi_getinfo. */
#include <arpa/inet.h>
#include <glob.h>
#include <stdio.h>

#include "btl_fabric/provider/identity.h"
#include "btl_fabric/provider/locality.h"
#include "btl_fabric/provider/nics.h"
#include "test/unit/unit.h"

#define ENTRIES(...) ((const struct entry[]){__VA_ARGS__, {0}})

struct entry {
    const char *provider;
    const char *device;
    const char *ip; /* NULL for an InfiniBand address */
    const char *fabric;
    enum fi_ep_type type; /* FI_EP_UNSPEC means the type in the hints */
    uint32_t protocol;
};

/* What the made-up host offers, and the latest request to fi_getinfo. */
static struct {
    const struct entry *entries;
    uint32_t version;
    bool has_verbs_device;
    uint32_t asked_version;
    const char *asked_provider;
} machine;

static struct fab_settings settings;
static struct fab_process process;

__typeof__(fi_version) __wrap_fi_version;
__typeof__(fi_getinfo) __wrap_fi_getinfo;
__typeof__(glob) __wrap_glob;
__typeof__(fab_locality_order) __wrap_fab_locality_order;

uint32_t __wrap_fi_version(void)
{
    return machine.version;
}

static struct fi_info *describe(const struct entry *entry, enum fi_ep_type type)
{
    struct fi_info *info = fi_allocinfo();
    struct sockaddr_in *address = calloc(1, sizeof(*address));

    info->ep_attr->type = type;
    info->ep_attr->protocol = entry->protocol;
    info->fabric_attr->prov_name = strdup(entry->provider);
    info->fabric_attr->name = strdup(entry->fabric != NULL ? entry->fabric : "");
    info->domain_attr->name = strdup(entry->device);
    info->src_addr = address;
    info->src_addrlen = sizeof(*address);
    info->addr_format = entry->ip != NULL ? FI_SOCKADDR_IN : FI_SOCKADDR_IB;
    address->sin_family = entry->ip != NULL ? AF_INET : AF_IB;
    assert_true(entry->ip == NULL || inet_pton(AF_INET, entry->ip, &address->sin_addr) == 1);
    return info;
}

int __wrap_fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                      const struct fi_info *hints, struct fi_info **info)
{
    struct fi_info **end = info;

    assert_true(node == NULL && service == NULL && flags == 0);
    machine.asked_version = version;
    machine.asked_provider = hints->fabric_attr->prov_name;
    *info = NULL;
    for (const struct entry *entry = machine.entries; entry->provider != NULL; entry++) {
        if (entry->type == FI_EP_UNSPEC || entry->type == hints->ep_attr->type) {
            *end = describe(entry, hints->ep_attr->type);
            end = &(*end)->next;
        }
    }
    return *info != NULL ? 0 : -FI_ENODATA;
}

int __wrap_glob(const char *pattern, int flags, int (*errfunc)(const char *, int), glob_t *pglob)
{
    (void) flags;
    (void) errfunc;
    *pglob = (glob_t){0};
    return machine.has_verbs_device && strstr(pattern, "uverbs") != NULL ? 0 : GLOB_NOMATCH;
}

/* The last NIC is the nearest. */
size_t __wrap_fab_locality_order(const struct fab_nic_place *nics, size_t count,
                                 unsigned local_rank, size_t *order)
{
    (void) nics;
    (void) local_rank;
    for (size_t i = 0; i < count; i++) {
        order[i] = count - 1 - i;
    }
    return 1;
}

static void make_host(const struct entry *entries)
{
    machine.entries = entries;
    machine.version = FI_VERSION(2, 1);
    machine.has_verbs_device = false;
    process = (struct fab_process){.host_name = "h1", .local_size = 1};
    fab_settings_init(&settings);
}

static void load(struct fab_catalog *catalog)
{
    struct fab_text error;

    assert_int_equal(fab_catalog_load(catalog, &settings, &process, &error), 0);
}

/* `expected` lists PROVIDER/KIND, best first. */
static void assert_offers(const char *expected)
{
    struct fab_catalog catalog;
    struct fab_text text = {0};

    load(&catalog);
    for (size_t i = 0; i < catalog.count; i++) {
        fab_text_add(&text, "%s%s/%s", i > 0 ? " " : "", catalog.offers[i].name,
                     catalog.offers[i].connected ? "msg" : "rdm");
    }
    fab_catalog_free(&catalog);
    assert_string_equal(text.chars, expected);
}

/* Chooses the NICs of the best provider. */
static size_t choose_nics(struct fab_nic *nics)
{
    struct fab_catalog catalog;
    struct fab_text error;
    size_t count;

    load(&catalog);
    assert_true(catalog.count > 0);
    count = fab_choose_nics(&catalog.offers[0], &settings, &process, nics, &error);
    fab_catalog_free(&catalog);
    return count;
}

static void assert_nics(const char *expected)
{
    struct fab_nic nics[FAB_RAILS_MAX];
    size_t count = choose_nics(nics);
    struct fab_text text = {0};

    for (size_t i = 0; i < count; i++) {
        fab_text_add(&text, i > 0 ? ", " : "");
        fab_nic_describe(&nics[i], &text);
    }
    assert_string_equal(text.chars, expected);
}

TEST(a_job_that_did_not_ask_gets_only_proven_providers)
{
    struct fab_text error;

    make_host(ENTRIES({"efa", "efa0", .type = FI_EP_RDM}, {"cxi", "cxi0", .type = FI_EP_RDM},
                      {"verbs", "mlx5_0", .type = FI_EP_MSG},
                      {"tcp", "eth0", .ip = "192.0.2.1", .type = FI_EP_MSG}));
    assert_offers("cxi/rdm efa/rdm verbs/msg tcp/msg");
    process.unasked = true;
    assert_offers("verbs/msg tcp/msg");
    assert_true(fab_settings_set(&settings, "provider", "^verbs", &error));
    assert_offers("tcp/msg");
    assert_true(fab_settings_set(&settings, "provider", "efa", &error));
    assert_offers("efa/rdm");
}

TEST(opx_is_not_believed_to_be_connected)
{
    make_host(ENTRIES({"opx", "hfi1_0", .type = FI_EP_UNSPEC}));
    assert_offers("opx/rdm");
}

TEST(psm3_is_not_used_over_sockets)
{
    make_host(ENTRIES({"psm3", "any", .fabric = "autoselect_one:TCP-192.0.2.0/24;TCP-10.0.0.0/8"},
                      {"psm3", "all", .fabric = "autoselect:TCP-192.0.2.0/24;TCP-10.0.0.0/8"},
                      {"psm3", "eth0", .fabric = "TCP-192.0.2.0/24"},
                      {"psm3", "eth1", .fabric = "UDP-10.0.0.0/8"}));
    assert_offers("");
    make_host(ENTRIES({"psm3", "any", .fabric = "autoselect_one:RoCE-10.0.0.0/8;IB/OPA-0xfe80/64"},
                      {"psm3", "irdma0", .fabric = "RoCE-10.0.0.0/8"},
                      {"psm3", "hfi1_0", .fabric = "IB/OPA-0xfe80/64"}));
    assert_nics("irdma0, hfi1_0");
}

TEST(a_verbs_device_counts_once)
{
    make_host(ENTRIES({"verbs", "mlx5_0", .ip = NULL}, {"verbs", "mlx5_0", .ip = "192.0.2.1"},
                      {"verbs", "mlx5_0-xrc", .protocol = FI_PROTO_RDMA_CM_IB_XRC},
                      {"verbs", "mlx5_1", .ip = NULL}));
    assert_nics("mlx5_1, mlx5_0 (192.0.2.1)");
}

TEST(cxi_opens_only_the_nearest_nics)
{
    make_host(ENTRIES({"cxi", "cxi0", .type = FI_EP_RDM}, {"cxi", "cxi1", .type = FI_EP_RDM}));
    assert_nics("cxi1");
    make_host(ENTRIES({"efa", "efa0", .type = FI_EP_RDM}, {"efa", "efa1", .type = FI_EP_RDM}));
    assert_nics("efa1, efa0");
}

TEST(many_addresses_on_one_nic_crowd_out_no_other)
{
    enum {
        CROWD = 2 * FAB_RAILS_MAX
    };
    static char addresses[CROWD][INET_ADDRSTRLEN];
    static struct entry entries[CROWD + 2];
    struct fab_nic nics[FAB_RAILS_MAX];

    for (unsigned i = 0; i < CROWD; i++) {
        snprintf(addresses[i], sizeof(addresses[i]), "198.18.%u.%u", i / 256, i % 256);
        entries[i] = (struct entry){"tcp", "eth0", .ip = addresses[i]};
    }
    entries[CROWD] = (struct entry){"tcp", "eth1", .ip = "192.0.2.1"};
    make_host(entries);
    assert_int_equal(choose_nics(nics), FAB_RAILS_MAX - 1);
    assert_string_equal(nics[0].name, "eth1");
}

TEST(the_request_suits_the_release_and_the_host)
{
    make_host(ENTRIES({"tcp", "eth0", .ip = "192.0.2.1", .type = FI_EP_MSG}));
    assert_offers("tcp/msg");
    assert_int_equal(machine.asked_version, FI_VERSION(1, 18));
    assert_string_equal(machine.asked_provider, "^verbs");

    machine.has_verbs_device = true;
    assert_offers("tcp/msg");
    assert_null(machine.asked_provider);

    machine.version = FI_VERSION(1, 17);
    assert_offers("tcp/msg");
    assert_int_equal(machine.asked_version, FI_VERSION(1, 17));
}

TEST(only_tcp_of_1_17_has_fragile_reads)
{
    struct fab_catalog catalog;

    make_host(ENTRIES({"tcp", "eth0", .ip = "192.0.2.1", .type = FI_EP_MSG}));
    for (unsigned minor = 17; minor <= 18; minor++) {
        machine.version = FI_VERSION(1, minor);
        load(&catalog);
        assert_int_equal(catalog.offers[0].traits->fragile_reads, minor == 17);
        fab_catalog_free(&catalog);
    }
}

TEST(only_ranks_with_one_release_share_memory)
{
    uint64_t identity;

    machine.version = FI_VERSION(2, 1);
    identity = fab_shm_identity("h1");
    assert_int_equal(fab_shm_identity("h1"), identity);
    machine.version = FI_VERSION(2, 6);
    assert_int_not_equal(fab_shm_identity("h1"), identity);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_that_did_not_ask_gets_only_proven_providers),
        cmocka_unit_test(opx_is_not_believed_to_be_connected),
        cmocka_unit_test(psm3_is_not_used_over_sockets),
        cmocka_unit_test(a_verbs_device_counts_once),
        cmocka_unit_test(cxi_opens_only_the_nearest_nics),
        cmocka_unit_test(many_addresses_on_one_nic_crowd_out_no_other),
        cmocka_unit_test(the_request_suits_the_release_and_the_host),
        cmocka_unit_test(only_tcp_of_1_17_has_fragile_reads),
        cmocka_unit_test(only_ranks_with_one_release_share_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
