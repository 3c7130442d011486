/* SPDX-License-Identifier: BSD-3-Clause */
/* Which rails are paired, on made-up networks. */
#include <netinet/in.h>
#include <stdio.h>

#include "btl_fabric/peer/route.h"
#include "btl_fabric/util/fib.h"
#include "test/unit/unit.h"

#define RAILS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
    struct fab_providers providers;
    union {
        fab_record record;
        uint8_t bytes[FAB_RECORD_MAX];
    };
};

static struct process here, there;
static struct fab_subnet router; /* the address that the kernel would send from */

struct fab_ip __wrap_fab_ip_source_for(const void *socket_address, size_t length);

struct fab_ip __wrap_fab_ip_source_for(const void *socket_address, size_t length)
{
    (void) socket_address;
    (void) length;
    return router.address;
}

__typeof__(fab_fib_leaves_by) __wrap_fab_fib_leaves_by;

/* Every routing rule leads out of eth1. */
bool __wrap_fab_fib_leaves_by(const char *interface, const struct fab_ip *source,
                              const struct fab_ip *destination)
{
    assert_int_equal(source->family, destination->family);
    return strcmp(interface, "eth1") == 0;
}

/* Each rail is "shm", a subnet, or any other word for a NIC without IP. */
static void make(struct process *process, uint64_t host, const char *const *rails)
{
    memset(process, 0, sizeof(*process));
    process->record = (fab_record){.shm_id = host, .network_id = host, .provider = "tcp"};
    process->providers.record = &process->record;
    for (; *rails != NULL; rails++) {
        struct fab_nic *nic = &process->providers.rails[process->providers.rail_count++].nic;
        bool has_ip = fab_subnet_parse(*rails, &nic->subnet);
        struct fab_wire_rail rail = {.domain = strcmp(*rails, "shm") != 0,
                                     .flags = has_ip ? FAB_RAIL_IP : 0,
                                     .address_length = sizeof(struct sockaddr_in6)};
        struct sockaddr_in6 address = {.sin6_family = nic->subnet.address.family};

        if (address.sin6_family == AF_INET) {
            memcpy((char *) &address + offsetof(struct sockaddr_in, sin_addr),
                   nic->subnet.address.bytes, sizeof(struct in_addr));
        } else {
            memcpy(&address.sin6_addr, nic->subnet.address.bytes, sizeof(address.sin6_addr));
        }
        fab_record_add_rail(&process->record, &rail, &address);
    }
}

static void make_hosts(const char *const *ours, const char *const *theirs)
{
    router = (struct fab_subnet){0};
    make(&here, 1, ours);
    make(&there, 2, theirs);
}

/* `expected` lists LOCAL>REMOTE. */
static void assert_routes(const char *expected)
{
    struct fab_route routes[FAB_RAILS_MAX];
    size_t count = fab_find_routes(&here.providers, &there.record, FAB_PATH_NETWORK, routes);
    struct fab_text text = {0};

    for (size_t i = 0; i < count; i++) {
        fab_text_add(&text, "%s%u>%u", i > 0 ? " " : "", routes[i].local, routes[i].remote);
    }
    assert_string_equal(text.chars, expected);
}

static enum fab_path chosen_path(void)
{
    struct fab_text error;
    enum fab_path path;

    assert_true(fab_choose_path(&here.providers, &there.record, &path, &error));
    return path;
}

static void assert_unreachable(const char *reason)
{
    struct fab_text error;
    enum fab_path path;

    assert_false(fab_choose_path(&here.providers, &there.record, &path, &error));
    assert_contains(error.chars, reason);
}

TEST(subnets_are_paired_in_our_order)
{
    make_hosts(RAILS("shm", "10.0.0.1/24", "10.0.1.1/24", "fd00::1/64"),
               RAILS("fd00::2/64", "10.9.9.2/24", "10.0.1.2/24", "10.0.0.2/24"));
    assert_routes("1>3 2>2 3>0");
}

TEST(nics_on_one_subnet_take_turns)
{
    make_hosts(RAILS("10.0.0.1/24", "10.0.0.2/24"),
               RAILS("10.0.0.3/24", "10.0.0.4/24", "10.0.0.5/24"));
    assert_routes("0>0 0>2 1>1");
}

TEST(an_address_that_leads_home_is_not_called)
{
    make_hosts(RAILS("172.17.0.1/16", "127.0.0.1/8", "10.0.0.1/24"),
               RAILS("172.17.0.1/16", "127.0.0.2/8", "10.0.0.2/24"));
    assert_routes("2>2");
}

TEST(routed_addresses_follow_direct_ones)
{
    make_hosts(RAILS("10.1.0.1/32", "10.0.0.1/24"), RAILS("10.2.0.1/32", "10.0.0.2/24"));
    assert_true(fab_subnet_parse("10.1.0.1", &router));
    assert_routes("1>1 0>0");
    /* The kernel would send from an interface that the transport may not use. */
    assert_true(fab_subnet_parse("192.168.0.1", &router));
    assert_routes("1>1");
}

TEST(nics_without_ip_are_paired_by_position)
{
    make_hosts(RAILS("shm", "efa0", "efa1"), RAILS("efa0", "efa1", "efa2"));
    assert_routes("1>0 2>1 1>2");
}

TEST(a_routing_rule_gives_a_route_from_its_address)
{
    struct fab_nic *nic = &here.providers.rails[1].nic;

    make_hosts(RAILS("10.0.0.1/32", "10.1.9.1/32"), RAILS("fd00::2/64", "10.2.9.1/32"));
    strcpy(nic->name, "eth1");
    assert_routes("");
    nic->source_routed = true;
    assert_routes("1>1");
    assert_true(fab_subnet_parse("10.0.0.1", &router));
    assert_routes("0>1 1>1");
    /* The rule leads out of another NIC, which the transport might not be allowed to use. */
    strcpy(nic->name, "eth2");
    assert_routes("0>1");
}

TEST(nics_with_and_without_ip_are_not_paired)
{
    make_hosts(RAILS("10.0.0.1/24", "mlx5_1"), RAILS("mlx5_1", "10.0.0.2/24"));
    assert_routes("0>1 1>0");
    make_hosts(RAILS("10.0.0.1/24"), RAILS("mlx5_0"));
    assert_unreachable("no route from 10.0.0.1 to a NIC without IP;");
}

static void make_crowded_host(struct process *process, unsigned host)
{
    char addresses[FAB_RAILS_MAX][sizeof("10.255.0.255/32")];
    const char *rails[FAB_RAILS_MAX + 1] = {0};

    for (size_t i = 0; i < FAB_RAILS_MAX; i++) {
        snprintf(addresses[i], sizeof(addresses[i]), "10.%u.0.%u/32", (uint8_t) host, (uint8_t) i);
        rails[i] = addresses[i];
    }
    make(process, host, rails);
}

TEST(many_addresses_overrun_neither_routes_nor_error)
{
    struct fab_route routes[FAB_RAILS_MAX];

    router = (struct fab_subnet){0};
    make_crowded_host(&here, 1);
    make_crowded_host(&there, 2);
    assert_unreachable("10.2.0.7 and 246 more; check btl_fabric_if_include");
    for (size_t i = 0; i < FAB_RAILS_MAX; i++) {
        strcpy(here.providers.rails[i].nic.name, "eth1");
        here.providers.rails[i].nic.source_routed = true;
    }
    assert_int_equal(fab_find_routes(&here.providers, &there.record, FAB_PATH_NETWORK, routes),
                     FAB_RAILS_MAX);
}

TEST(neighbours_share_memory_if_both_can)
{
    const char *const *rails = RAILS("shm", "127.0.0.1/8", "10.0.0.1/24");

    make_hosts(rails, RAILS("shm", "10.0.0.2/24"));
    assert_int_equal(chosen_path(), FAB_PATH_NETWORK);
    make(&there, 1, rails);
    assert_int_equal(chosen_path(), FAB_PATH_SHM);
    make(&there, 1, rails + 1);
    assert_int_equal(chosen_path(), FAB_PATH_NETWORK);
    assert_routes("1>0");
}

TEST(an_unreachable_peer_is_explained)
{
    make_hosts(RAILS("10.0.0.1/24"), RAILS("10.0.1.2/24", "fd00::2/64"));
    assert_unreachable("no route from 10.0.0.1 to 10.0.1.2, fd00::2");
    make_hosts(RAILS("10.0.0.1/24"), RAILS("10.0.0.2/24"));
    there.record.connected = true;
    assert_unreachable("it has provider tcp (connected");
    make_hosts(RAILS("shm"), RAILS("shm", "10.0.0.2/24"));
    assert_unreachable("this rank no network provider");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subnets_are_paired_in_our_order),
        cmocka_unit_test(nics_on_one_subnet_take_turns),
        cmocka_unit_test(an_address_that_leads_home_is_not_called),
        cmocka_unit_test(routed_addresses_follow_direct_ones),
        cmocka_unit_test(nics_without_ip_are_paired_by_position),
        cmocka_unit_test(a_routing_rule_gives_a_route_from_its_address),
        cmocka_unit_test(nics_with_and_without_ip_are_not_paired),
        cmocka_unit_test(many_addresses_overrun_neither_routes_nor_error),
        cmocka_unit_test(neighbours_share_memory_if_both_can),
        cmocka_unit_test(an_unreachable_peer_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
