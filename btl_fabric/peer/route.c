/* SPDX-License-Identifier: BSD-3-Clause */
/* Pairs our rails with a peer's. */
#include "btl_fabric/peer/route.h"

#include <errno.h>
#include <string.h>

#include "btl_fabric/provider/catalog.h"
#include "btl_fabric/provider/sockets.h"
#include "btl_fabric/util/fib.h"

enum {
    NO_RAIL = FAB_RAILS_MAX,
    ADDRESSES_LISTED = 8
};

/* The index of the first network rail. The shared-memory rail, if there is one, comes before it. */
static size_t first_network_rail(const fab_record *record)
{
    return record->rail_count > 0 && fab_record_rail(record, 0)->domain == FAB_SHM_DOMAIN;
}

static size_t network_rail_count(const fab_record *record)
{
    return record->rail_count - first_network_rail(record);
}

static struct fab_ip ip_of(const struct fab_wire_rail *rail)
{
    struct fab_ip none = {.family = AF_UNSPEC};

    return (rail->flags & FAB_RAIL_IP) != 0
               ? fab_ip_of(fab_rail_address(rail), rail->address_length)
               : none;
}

static size_t rail_with_address(const struct fab_providers *providers, const struct fab_ip *ip)
{
    for (size_t i = first_network_rail(providers->record); i < providers->rail_count; i++) {
        if (ip->family != AF_UNSPEC && fab_ip_equal(&providers->rails[i].nic.subnet.address, ip)) {
            return i;
        }
    }
    return NO_RAIL;
}

/* Our least used rail on the subnet of `ip`, so that routes spread over NICs that share one. */
static size_t least_used_on_subnet(const struct fab_providers *providers, const struct fab_ip *ip,
                                   const unsigned *uses)
{
    size_t best = NO_RAIL;

    for (size_t i = first_network_rail(providers->record); i < providers->rail_count; i++) {
        if (fab_subnet_contains(&providers->rails[i].nic.subnet, ip)
            && (best == NO_RAIL || uses[i] < uses[best])) {
            best = i;
        }
    }
    return best;
}

/* Adds a route, keeping those from `first` on sorted by local rail, as our best rails are first. */
static void insert(struct fab_route *routes, size_t first, size_t *count, size_t local,
                   size_t remote)
{
    size_t place = *count;

    if (*count == FAB_RAILS_MAX) {
        return;
    }
    for ((*count)++; place > first && routes[place - 1].local > local; place--) {
        routes[place] = routes[place - 1];
    }
    routes[place] = (struct fab_route){.local = (uint8_t) local, .remote = (uint8_t) remote};
}

/*
 * Whether `ip` can belong to another host. An address that we have too, such as that of docker0,
 * would lead back to this host.
 */
static bool leads_away(const struct fab_providers *providers, const struct fab_ip *ip)
{
    return ip->family != AF_UNSPEC && !fab_ip_is_loopback(ip)
           && rail_with_address(providers, ip) == NO_RAIL;
}

/*
 * Adds the routes to a remote rail that is on none of our subnets: from the source address that the
 * kernel picks, and from any other address of ours for which a routing rule leads there.
 */
static void add_routed(const struct fab_providers *providers, const fab_record *record,
                       size_t remote, struct fab_route *routes, size_t first, size_t *count)
{
    const struct fab_wire_rail *rail = fab_record_rail(record, remote);
    struct fab_ip destination = ip_of(rail);
    struct fab_ip source = fab_ip_source_for(fab_rail_address(rail), rail->address_length);

    for (size_t local = first_network_rail(providers->record);
         local < providers->rail_count && *count < FAB_RAILS_MAX; local++) {
        const struct fab_nic *nic = &providers->rails[local].nic;
        const struct fab_ip *own = &nic->subnet.address;

        if (own->family != destination.family) {
            continue;
        }
        if (fab_ip_equal(own, &source)
            || (nic->source_routed && fab_fib_leaves_by(nic->name, own, &destination))) {
            insert(routes, first, count, local, remote);
        }
    }
}

static size_t routes_between_hosts(const struct fab_providers *providers, const fab_record *record,
                                   struct fab_route *routes)
{
    unsigned uses[FAB_RAILS_MAX] = {0};
    bool by_router[FAB_RAILS_MAX] = {0};
    size_t count = 0;
    size_t direct;

    for (size_t remote = first_network_rail(record); remote < record->rail_count; remote++) {
        struct fab_ip ip = ip_of(fab_record_rail(record, remote));
        size_t local = least_used_on_subnet(providers, &ip, uses);

        if (!leads_away(providers, &ip)) {
            continue;
        }
        by_router[remote] = local == NO_RAIL;
        if (local != NO_RAIL) {
            uses[local]++;
            insert(routes, 0, &count, local, remote);
        }
    }
    direct = count;
    for (size_t remote = 0; remote < record->rail_count; remote++) {
        if (by_router[remote]) {
            add_routed(providers, record, remote, routes, direct, &count);
        }
        /*
         * Looking up a route needs a descriptor. If none is left, add a route anyway, so that the
         * connect fails and reports the real cause.
         */
        if (by_router[remote] && count == 0 && fab_next_descriptor() == -EMFILE) {
            insert(routes, 0, &count, first_network_rail(providers->record), remote);
        }
    }
    return count;
}

/* Within a network stack every address is equally near, so one route is enough. */
static size_t route_within_host(const struct fab_providers *providers, const fab_record *record,
                                struct fab_route *routes)
{
    size_t count = 0;

    for (size_t remote = first_network_rail(record); remote < record->rail_count; remote++) {
        struct fab_ip ip = ip_of(fab_record_rail(record, remote));
        size_t local = rail_with_address(providers, &ip);

        if (local != NO_RAIL) {
            insert(routes, 0, &count, local, remote);
        }
    }
    return count > 0 ? 1 : routes_between_hosts(providers, record, routes);
}

static size_t rails_without_ip(const fab_record *record, uint8_t *rails)
{
    size_t count = 0;

    for (size_t i = first_network_rail(record); i < record->rail_count; i++) {
        if ((fab_record_rail(record, i)->flags & FAB_RAIL_IP) == 0) {
            rails[count++] = (uint8_t) i;
        }
    }
    return count;
}

/*
 * Pairs the NICs without IP by position, assuming that they are all on one fabric. Appends these
 * routes to the `count` existing ones, and returns the new count.
 */
static size_t add_routes_by_position(const fab_record *own, const fab_record *record,
                                     struct fab_route *routes, size_t count)
{
    uint8_t local[FAB_RAILS_MAX];
    uint8_t remote[FAB_RAILS_MAX];
    size_t local_count = rails_without_ip(own, local);
    size_t remote_count = local_count > 0 ? rails_without_ip(record, remote) : 0;

    for (size_t i = 0; i < remote_count; i++) {
        insert(routes, count, &count, local[i % local_count], remote[i]);
    }
    return count;
}

static bool same_network_settings(const fab_record *a, const fab_record *b)
{
    bool same_provider = strcmp(a->provider, b->provider) == 0;

    return same_provider && a->connected == b->connected && a->packet_limit == b->packet_limit;
}

size_t fab_find_routes(const struct fab_providers *providers, const fab_record *record,
                       enum fab_path path, struct fab_route *routes)
{
    const fab_record *own = providers->record;
    size_t count;

    if (path == FAB_PATH_SHM) {
        routes[0] = (struct fab_route){0};
        return first_network_rail(own) == 1 && first_network_rail(record) == 1
               && own->shm_id == record->shm_id;
    }
    if (network_rail_count(own) == 0 || network_rail_count(record) == 0
        || !same_network_settings(own, record)) {
        return 0;
    }
    count = own->network_id == record->network_id ? route_within_host(providers, record, routes)
                                                  : routes_between_hosts(providers, record, routes);
    return add_routes_by_position(own, record, routes, count);
}

static void describe_network(const fab_record *record, struct fab_text *text)
{
    if (network_rail_count(record) == 0) {
        fab_text_add(text, "no network provider");
    } else {
        fab_text_add(text, "provider %s (%s, packets of %u bytes)", record->provider,
                     fab_link_kind_name(record->connected), record->packet_limit);
    }
}

static void list_addresses(const fab_record *record, struct fab_text *text)
{
    size_t count = network_rail_count(record);

    for (size_t i = 0; i < fab_min(count, ADDRESSES_LISTED); i++) {
        struct fab_ip ip = ip_of(fab_record_rail(record, first_network_rail(record) + i));

        fab_text_add(text, "%s%s", i > 0 ? ", " : "",
                     ip.family == AF_UNSPEC ? "a NIC without IP" : "");
        fab_ip_describe(&ip, text);
    }
    if (count > ADDRESSES_LISTED) {
        fab_text_add(text, " and %zu more", count - ADDRESSES_LISTED);
    }
}

bool fab_choose_path(const struct fab_providers *providers, const fab_record *record,
                     enum fab_path *path, struct fab_text *error)
{
    const fab_record *own = providers->record;
    struct fab_route routes[FAB_RAILS_MAX];

    for (enum fab_path tried = FAB_PATH_SHM; tried <= FAB_PATH_NETWORK; tried++) {
        if (fab_find_routes(providers, record, tried, routes) > 0) {
            *path = tried;
            return true;
        }
    }
    if (network_rail_count(own) == 0 || !same_network_settings(own, record)) {
        fab_text_set(error, "it has ");
        describe_network(record, error);
        fab_text_add(error, " and this rank ");
        describe_network(own, error);
        fab_text_add(error, "; give every rank the same btl_fabric_provider and "
                            "btl_fabric_endpoint, with a provider that all hosts have");
        return false;
    }
    fab_text_set(error, "there is no route from ");
    list_addresses(own, error);
    fab_text_add(error, " to ");
    list_addresses(record, error);
    fab_text_add(error,
                 "; check btl_fabric_if_include, btl_fabric_if_exclude and the routing table");
    return false;
}
