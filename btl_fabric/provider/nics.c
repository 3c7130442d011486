/* SPDX-License-Identifier: BSD-3-Clause */
/* Filters and orders a provider's NICs. */
#include "btl_fabric/provider/nics.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/provider/locality.h"
#include "btl_fabric/util/list.h"
#include "btl_fabric/util/fib.h"

static bool has_socket_address(const struct fi_info *info)
{
    return info->src_addr != NULL
           && (info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN
               || info->addr_format == FI_SOCKADDR_IN6);
}

static const char *device_of(const struct fab_nic *nic)
{
    const char *name = nic->info->domain_attr->name;

    return name != NULL ? name : "";
}

static struct fab_ip ip_of(const struct sockaddr *address)
{
    if (address == NULL) {
        return (struct fab_ip){.family = AF_UNSPEC};
    }
    return fab_ip_of(address, address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                                             : sizeof(struct sockaddr_in));
}

static void find_interface(struct fab_nic *nic, const struct ifaddrs *interfaces)
{
    for (const struct ifaddrs *entry = interfaces; entry != NULL; entry = entry->ifa_next) {
        struct fab_ip address = ip_of(entry->ifa_addr);
        struct fab_ip mask = ip_of(entry->ifa_netmask);

        if (fab_ip_equal(&address, &nic->subnet.address)) {
            /* An address label such as eth0:1 is still on eth0. */
            snprintf(nic->name, sizeof(nic->name), "%.*s", (int) strcspn(entry->ifa_name, ":"),
                     entry->ifa_name);
            for (size_t i = 0; i < sizeof(mask.bytes); i++) {
                nic->subnet.prefix_bits += (unsigned) __builtin_popcount(mask.bytes[i]);
            }
            return;
        }
    }
}

static uint64_t read_megabits(const struct fab_nic *nic)
{
    const struct fid_nic *device = nic->info->nic;
    char text[128];
    long megabits = 0;
    FILE *file;

    if (device != NULL && device->link_attr != NULL && device->link_attr->speed > 0) {
        return device->link_attr->speed / 1000000;
    }
    snprintf(text, sizeof(text), "/sys/class/net/%s/speed", nic->name);
    file = fopen(text, "re");
    if (file != NULL) {
        if (fgets(text, sizeof(text), file) != NULL) {
            megabits = strtol(text, NULL, 10);
        }
        fclose(file);
    }
    return megabits > 0 ? (uint64_t) megabits : 0;
}

static struct fab_nic inspect(struct fi_info *info, const struct ifaddrs *interfaces)
{
    struct fab_nic nic = {.info = info, .subnet.address.family = AF_UNSPEC, .near = true};

    snprintf(nic.name, sizeof(nic.name), "%s", device_of(&nic));
    if (has_socket_address(info)) {
        nic.subnet.address = fab_ip_of(info->src_addr, info->src_addrlen);
        find_interface(&nic, interfaces);
    }
    return nic;
}

void fab_nic_describe(const struct fab_nic *nic, struct fab_text *text)
{
    fab_text_add(text, "%s", nic->name);
    if (nic->subnet.address.family != AF_UNSPEC) {
        fab_text_add(text, " (");
        fab_ip_describe(&nic->subnet.address, text);
        fab_text_add(text, ")");
    }
}

static bool is_listed(const struct fab_nic *nic, const struct fab_words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->word[i];
        struct fab_subnet subnet;

        if (strcasecmp(word, nic->name) == 0 || strcasecmp(word, device_of(nic)) == 0
            || (fab_subnet_parse(word, &subnet)
                && fab_subnet_contains(&subnet, &nic->subnet.address))) {
            return true;
        }
    }
    return false;
}

/*
 * Matches a NIC against btl_tcp_if_include or btl_tcp_if_exclude by btl/tcp's rule: any name or
 * address of an interface stands for all of that interface's addresses.
 */
static bool is_listed_by_site(const struct fab_nic *nic, const struct fab_words *words,
                              bool by_prefix, const struct ifaddrs *interfaces)
{
    size_t length = strlen(nic->name);

    for (const struct ifaddrs *entry = interfaces; entry != NULL; entry = entry->ifa_next) {
        struct fab_ip address = ip_of(entry->ifa_addr);

        if (strcspn(entry->ifa_name, ":") != length
            || strncmp(entry->ifa_name, nic->name, length) != 0) {
            continue;
        }
        for (size_t i = 0; i < words->count; i++) {
            const char *word = words->word[i];
            struct fab_subnet subnet;

            if (strncmp(word, entry->ifa_name, strlen(word) + !by_prefix) == 0
                || (fab_subnet_parse(word, &subnet) && fab_subnet_contains(&subnet, &address))) {
                return true;
            }
        }
    }
    return false;
}

/* Applies btl/tcp's parameters, which do not cover a NIC that has no IP address. */
static const char *site_reason_to_drop(const struct fab_nic *nic, const struct fab_site *site,
                                       const struct ifaddrs *interfaces)
{
    sa_family_t family = nic->subnet.address.family;

    if (family == AF_UNSPEC) {
        return NULL;
    }
    if (site->disabled_ip_version == (family == AF_INET ? 4 : 6)) {
        return "btl_tcp_disable_family rules it out";
    }
    if (site->if_include.count > 0
        && !is_listed_by_site(nic, &site->if_include, false, interfaces)) {
        return "btl_tcp_if_include leaves it out";
    }
    if (site->if_exclude.count > 0
        && (interfaces == NULL || is_listed_by_site(nic, &site->if_exclude, true, interfaces))) {
        return "btl_tcp_if_exclude names it";
    }
    return NULL;
}

static const char *reason_to_drop(const struct fab_nic *nic, const struct fab_settings *settings,
                                  const struct ifaddrs *interfaces)
{
    const struct fid_nic *device = nic->info->nic;

    if (fab_ip_is_link_local(&nic->subnet.address)) {
        return "the address is link-local";
    }
    if (settings->if_include.count > 0 && !is_listed(nic, &settings->if_include)) {
        return "btl_fabric_if_include leaves it out";
    }
    if (is_listed(nic, &settings->if_exclude)) {
        return "btl_fabric_if_exclude names it";
    }
    if (device != NULL && device->link_attr != NULL && device->link_attr->state == FI_LINK_DOWN) {
        return "its link is down";
    }
    return site_reason_to_drop(nic, &settings->site, interfaces);
}

static void log_drop(const struct fab_process *process, const struct fab_nic *nic,
                     const char *reason)
{
    struct fab_text text = {0};

    fab_nic_describe(nic, &text);
    fab_log(process, FAB_LOG_CHOICES, "not using %s: %s", text.chars, reason);
}

/* A provider may list one address several times, with different attributes. */
static bool is_repeat(const struct fab_nic *nic, const struct fab_nic *nics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (nic->subnet.address.family == AF_UNSPEC
                ? strcmp(nic->name, nics[i].name) == 0
                : fab_ip_equal(&nic->subnet.address, &nics[i].subnet.address)) {
            return true;
        }
    }
    return false;
}

/*
 * verbs lists a device's InfiniBand addresses as well as its IP addresses. This test keeps the
 * InfiniBand addresses from being taken for further NICs.
 */
static bool device_has_ip(const struct fab_offer *offer, const struct fab_nic *nic)
{
    for (struct fi_info *info = offer->first; info != NULL; info = info->next) {
        struct fab_nic other = inspect(info, NULL);

        if (fab_offer_includes(offer, info) && other.subnet.address.family != AF_UNSPEC
            && !fab_ip_is_link_local(&other.subnet.address)
            && strcmp(device_of(&other), device_of(nic)) == 0) {
            return true;
        }
    }
    return false;
}

static size_t count_addresses(const char *name, const struct fab_nic *nics, size_t count)
{
    size_t addresses = 0;

    for (size_t i = 0; i < count; i++) {
        addresses += strcmp(nics[i].name, name) == 0;
    }
    return addresses;
}

/*
 * Appends `nic`. If the list is then full, drops an address of the NIC that has the most addresses,
 * so that no NIC is left out altogether.
 */
static void add_nic(const struct fab_nic *nic, struct fab_nic *nics, size_t *count,
                    const struct fab_process *process)
{
    size_t most = 0;
    size_t victim = 0;

    nics[(*count)++] = *nic;
    /* One of the record's FAB_RAILS_MAX rails is reserved for shared memory. */
    if (*count < FAB_RAILS_MAX) {
        return;
    }
    for (size_t i = 0, addresses = 0; i < *count; i++) {
        if (i == 0 || strcmp(nics[i].name, nics[i - 1].name) != 0) {
            addresses = count_addresses(nics[i].name, nics, *count);
        }
        if (addresses >= most) {
            most = addresses;
            victim = i;
        }
    }
    log_drop(process, &nics[victim], "there are too many addresses");
    nics[victim] = nics[--*count];
}

/* Loopback reaches no other host, so it serves only when asked for, or as the last resort. */
static size_t drop_loopback(struct fab_nic *nics, size_t count, const struct fab_process *process)
{
    size_t others = 0;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        others += !fab_ip_is_loopback(&nics[i].subnet.address);
    }
    for (size_t i = 0; i < count; i++) {
        if (others > 0 && fab_ip_is_loopback(&nics[i].subnet.address)) {
            log_drop(process, &nics[i], "it reaches no other host");
        } else {
            nics[kept++] = nics[i];
        }
    }
    return kept;
}

static struct fab_nic_place place_of(const struct fab_nic *nic)
{
    const struct fi_bus_attr *bus = nic->info->nic != NULL ? nic->info->nic->bus_attr : NULL;
    struct fab_nic_place place = {.name = nic->name};

    if (bus != NULL && bus->bus_type == FI_BUS_PCI) {
        place.has_pci = true;
        place.pci_domain = bus->attr.pci.domain_id;
        place.pci_bus = bus->attr.pci.bus_id;
        place.pci_device = bus->attr.pci.device_id;
        place.pci_function = bus->attr.pci.function_id;
    }
    return place;
}

/*
 * Sets each entry's `interface`, numbering the NICs from the nearest on; `nics` must be sorted by
 * speed. Only the fastest NICs are ranked by distance, so that a slow management port never comes
 * first.
 */
static void number_interfaces(struct fab_nic *nics, size_t count, unsigned local_rank)
{
    struct fab_nic_place places[FAB_RAILS_MAX];
    size_t order[FAB_RAILS_MAX] = {0};
    size_t place_count = 0;
    size_t fastest = 0;
    size_t near = 1;

    for (size_t i = 0; i < count; i++) {
        size_t place = 0;

        while (place < place_count && strcmp(places[place].name, nics[i].name) != 0) {
            place++;
        }
        if (place == place_count) {
            places[place_count++] = place_of(&nics[i]);
            fastest += nics[i].megabits == nics[0].megabits;
        }
        nics[i].interface = (uint8_t) place;
    }
    if (fastest > 1) {
        near = fab_locality_order(places, fastest, local_rank, order);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t position = 0; position < fastest; position++) {
            if (order[position] == nics[i].interface) {
                nics[i].interface = (uint8_t) position;
                nics[i].near = position < near;
                break;
            }
        }
    }
}

static int compare_speeds(const void *left, const void *right)
{
    const struct fab_nic *a = left;
    const struct fab_nic *b = right;

    if (a->megabits != b->megabits) {
        return a->megabits > b->megabits ? -1 : 1;
    }
    return strverscmp(a->name, b->name);
}

/* IPv4 comes before IPv6 on each NIC. */
static int compare_interfaces(const void *left, const void *right)
{
    const struct fab_nic *a = left;
    const struct fab_nic *b = right;
    const struct fab_ip *a_ip = &a->subnet.address;
    const struct fab_ip *b_ip = &b->subnet.address;

    if (a->interface != b->interface) {
        return a->interface - b->interface;
    }
    if (a_ip->family != b_ip->family) {
        return a_ip->family - b_ip->family;
    }
    return memcmp(a_ip->bytes, b_ip->bytes, sizeof(a_ip->bytes));
}

/* Keeps only the nearest of the fastest NICs, which sorting has put at the front. */
static size_t drop_far(const struct fab_nic *nics, size_t count, const struct fab_process *process)
{
    size_t kept = 1;

    while (kept < count && nics[kept].near && nics[kept].megabits == nics[0].megabits) {
        kept++;
    }
    for (size_t i = kept; i < count; i++) {
        log_drop(process, &nics[i], "nearer ones are enough");
    }
    return kept;
}

static void explain_none(const struct fab_offer *offer, const struct fab_settings *settings,
                         const struct fab_text *present, struct fab_text *error)
{
    const struct {
        const char *name;
        const struct fab_words *words;
    } filters[] = {{"btl_fabric_if_include", &settings->if_include},
                   {"btl_tcp_if_include", &settings->site.if_include},
                   {"btl_fabric_if_exclude", &settings->if_exclude},
                   {"btl_tcp_if_exclude", &settings->site.if_exclude}};

    for (size_t i = 0; i < FAB_COUNT(filters); i++) {
        const struct fab_words *words = filters[i].words;

        if (words->count > 0) {
            fab_text_set(error, "%s: \"", filters[i].name);
            for (size_t word = 0; word < words->count; word++) {
                fab_text_add(error, "%s%s", word > 0 ? "," : "", words->word[word]);
            }
            fab_text_add(error, "\" leaves no interface; provider %s has %s", offer->name,
                         present->chars);
            return;
        }
    }
    fab_text_set(error, "provider %s has no usable interface among %s", offer->name,
                 present->chars);
}

size_t fab_choose_nics(const struct fab_offer *offer, const struct fab_settings *settings,
                       const struct fab_process *process, struct fab_nic *nics,
                       struct fab_text *error)
{
    struct ifaddrs *interfaces = NULL;
    struct fab_text present = {0};
    size_t count = 0;

    /* If getifaddrs fails, subnets stay unknown, and the choice of route is left to the kernel. */
    (void) getifaddrs(&interfaces);
    for (struct fi_info *info = offer->first; info != NULL; info = info->next) {
        struct fab_nic nic = inspect(info, interfaces);
        struct fab_text description = {0};
        const char *reason;

        if (!fab_offer_includes(offer, info) || is_repeat(&nic, nics, count)
            || (nic.subnet.address.family == AF_UNSPEC && device_has_ip(offer, &nic))) {
            continue;
        }
        if (!fab_ip_is_link_local(&nic.subnet.address)) {
            fab_nic_describe(&nic, &description);
            fab_text_add_once(&present, description.chars);
        }
        reason = reason_to_drop(&nic, settings, interfaces);
        if (reason != NULL) {
            log_drop(process, &nic, reason);
            continue;
        }
        nic.megabits = read_megabits(&nic);
        nic.source_routed = fab_fib_has_rule_from(&nic.subnet.address);
        add_nic(&nic, nics, &count, process);
    }
    freeifaddrs(interfaces);

    if (count == 0) {
        explain_none(offer, settings, &present, error);
        return 0;
    }
    if (settings->if_include.count == 0 && settings->site.if_include.count == 0) {
        count = drop_loopback(nics, count, process);
    }
    qsort(nics, count, sizeof(*nics), compare_speeds);
    number_interfaces(nics, count, process->local_rank);
    qsort(nics, count, sizeof(*nics), compare_interfaces);
    return offer->traits->near_nics_only ? drop_far(nics, count, process) : count;
}

size_t fab_list_allowed_ips(const struct fab_settings *settings, struct fab_ip *ips, size_t most)
{
    struct fi_info no_device = {.domain_attr = &(struct fi_domain_attr){0}};
    struct ifaddrs *interfaces = NULL;
    size_t count = 0;

    (void) getifaddrs(&interfaces);
    for (const struct ifaddrs *entry = interfaces; entry != NULL; entry = entry->ifa_next) {
        struct fab_nic nic = {.info = &no_device, .subnet.address = ip_of(entry->ifa_addr)};

        find_interface(&nic, interfaces);
        if (count < most && nic.subnet.address.family != AF_UNSPEC
            && !fab_ip_is_loopback(&nic.subnet.address)
            && reason_to_drop(&nic, settings, interfaces) == NULL) {
            ips[count++] = nic.subnet.address;
        }
    }
    freeifaddrs(interfaces);
    return count;
}
