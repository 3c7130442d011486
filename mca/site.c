/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads btl/tcp's parameters, in which a site says which interfaces and ports MPI jobs may use. */
#include "mca/btl_fabric.h"

enum {
    TCP_FIRST_PORT = 1024, /* btl/tcp's default */
    PORT_COUNT = 1 << 16,
};

/*
 * A job that excludes btl/tcp has none of its variables. Registering one temporarily makes Open MPI
 * find its value, wherever that was set. Returns the index to deregister, or -1 if the variable
 * already exists.
 */
static int register_briefly(const char *name, unsigned type, void *storage)
{
    if (abi_variable("btl_tcp_%s", name) != NULL) {
        return -1;
    }
    return ompi.mca_base_var_register("opal", "btl", "tcp", name, NULL, type, NULL, 0, 0,
                                      ABI_LAST_LEVEL, ABI_READ_ONLY, storage);
}

static bool read_number(const char *name, int *number)
{
    int storage = 0;
    int index = register_briefly(name, ABI_TYPE_INT, &storage);
    const int *value = abi_variable_if_set("btl_tcp_%s", name);

    if (value != NULL) {
        *number = *value;
    }
    if (index >= 0) {
        (void) ompi.mca_base_var_deregister(index);
    }
    return value != NULL;
}

static bool read_interfaces(const char *name, struct fab_words *words, struct fab_text *error)
{
    char *storage = NULL;
    int index = register_briefly(name, ABI_TYPE_STRING, (void *) &storage);
    const char *const *value = (const char *const *) abi_variable_if_set("btl_tcp_%s", name);
    bool valid =
        value == NULL || *value == NULL || fab_site_set_interfaces(words, name, *value, error);

    if (index >= 0) {
        (void) ompi.mca_base_var_deregister(index);
    }
    return valid;
}

/*
 * Leaves the first `reserved` ports of the range to btl/tcp, which takes the lowest free ports and
 * complains if there are none.
 */
static bool read_ports(const char *first_name, const char *count_name, unsigned reserved,
                       struct fab_port_range *ports, struct fab_text *error)
{
    int first = TCP_FIRST_PORT;
    int count = PORT_COUNT;
    bool has_first = read_number(first_name, &first);
    bool has_count = read_number(count_name, &count);
    int64_t last = (int64_t) first + count - 1;

    if (!has_first && !has_count) {
        return true;
    }
    last = last < PORT_COUNT ? last : PORT_COUNT - 1;
    if (first < 1 || (int64_t) first + reserved > last) {
        fab_text_set(error,
                     "btl_tcp_%s and btl_tcp_%s leave no port to listen on; widen that range, or "
                     "set btl_fabric_port_range",
                     first_name, count_name);
        return false;
    }
    ports->first = (uint16_t) (first + reserved);
    ports->last = (uint16_t) last;
    return true;
}

bool mca_btl_fabric_follow_btl_tcp(struct fab_text *error)
{
    struct fab_settings *settings = &mca_btl_fabric.settings;
    struct fab_site *site = &settings->site;
    bool tcp_listens = abi_variable("btl_tcp_port_min_v4") != NULL;
    unsigned reserved = tcp_listens ? mca_btl_fabric.process.local_size : 0;

    if (settings->first_port == 0
        && !(read_ports("port_min_v4", "port_range_v4", reserved, &site->ipv4_ports, error)
             && read_ports("port_min_v6", "port_range_v6", reserved, &site->ipv6_ports, error))) {
        return false;
    }
    if (settings->if_include.count > 0) {
        return true;
    }
    (void) read_number("disable_family", &site->disabled_ip_version);
    if (!read_interfaces("if_include", &site->if_include, error)) {
        return false;
    }
    return site->if_include.count > 0 || settings->if_exclude.count > 0
           || read_interfaces("if_exclude", &site->if_exclude, error);
}
