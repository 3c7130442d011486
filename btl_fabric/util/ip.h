/* SPDX-License-Identifier: BSD-3-Clause */
/* IPv4 and IPv6 addresses behind one type. */
#ifndef FAB_IP_H
#define FAB_IP_H

#include <stdbool.h>
#include <sys/socket.h>

#include "btl_fabric/util/text.h"

struct fab_ip {
    sa_family_t family; /* AF_UNSPEC where there is no IP address */
    uint8_t bytes[16];
};

struct fab_subnet {
    struct fab_ip address;
    unsigned prefix_bits;
};

/* `socket_address` need not be aligned, except for fab_ip_set_port. */
struct fab_ip fab_ip_of(const void *socket_address, size_t length);
uint16_t fab_ip_port_of(const void *socket_address);
void fab_ip_set_port(void *socket_address, uint16_t port);

bool fab_ip_equal(const struct fab_ip *a, const struct fab_ip *b);
bool fab_ip_is_loopback(const struct fab_ip *ip);
bool fab_ip_is_link_local(const struct fab_ip *ip);
void fab_ip_describe(const struct fab_ip *ip, struct fab_text *text);

/* Parses ADDRESS/BITS, or an address alone. */
bool fab_subnet_parse(const char *text, struct fab_subnet *subnet);
bool fab_subnet_contains(const struct fab_subnet *subnet, const struct fab_ip *ip);

/*
 * Returns the source address that the kernel would use to reach `socket_address`, or AF_UNSPEC if
 * there is no route. No packet is sent.
 */
struct fab_ip fab_ip_source_for(const void *socket_address, size_t length);

#endif
