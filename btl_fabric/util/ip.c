/* SPDX-License-Identifier: BSD-3-Clause */
/* IPv4 and IPv6 addresses behind one type. */
#include "btl_fabric/util/ip.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static union socket_address aligned_copy(const void *socket_address, size_t length)
{
    union socket_address address;

    memset(&address, 0, sizeof(address));
    memcpy(&address, socket_address, fab_min(length, sizeof(address)));
    return address;
}

struct fab_ip fab_ip_of(const void *socket_address, size_t length)
{
    union socket_address address = aligned_copy(socket_address, length);
    struct fab_ip ip = {.family = AF_UNSPEC};

    if (address.any.sa_family == AF_INET && length >= sizeof(address.v4)) {
        ip.family = AF_INET;
        memcpy(ip.bytes, &address.v4.sin_addr, sizeof(address.v4.sin_addr));
    } else if (address.any.sa_family == AF_INET6 && length >= sizeof(address.v6)) {
        ip.family = AF_INET6;
        memcpy(ip.bytes, &address.v6.sin6_addr, sizeof(address.v6.sin6_addr));
    }
    return ip;
}

uint16_t fab_ip_port_of(const void *socket_address)
{
    uint16_t port;

    memcpy(&port, (const uint8_t *) socket_address + offsetof(struct sockaddr_in, sin_port),
           sizeof(port));
    return ntohs(port);
}

void fab_ip_set_port(void *socket_address, uint16_t port)
{
    /* Both families keep the port in the same place. */
    ((struct sockaddr_in *) socket_address)->sin_port = htons(port);
}

bool fab_ip_equal(const struct fab_ip *a, const struct fab_ip *b)
{
    return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

bool fab_ip_is_loopback(const struct fab_ip *ip)
{
    if (ip->family == AF_INET6) {
        return memcmp(ip->bytes, &in6addr_loopback, sizeof(ip->bytes)) == 0;
    }
    return ip->family == AF_INET && ip->bytes[0] == IN_LOOPBACKNET;
}

bool fab_ip_is_link_local(const struct fab_ip *ip)
{
    static const struct fab_subnet link_local = {{AF_INET6, {0xfe, 0x80}}, 10};

    return fab_subnet_contains(&link_local, ip);
}

void fab_ip_describe(const struct fab_ip *ip, struct fab_text *text)
{
    char name[INET6_ADDRSTRLEN];

    if (inet_ntop(ip->family, ip->bytes, name, sizeof(name)) != NULL) {
        fab_text_add(text, "%s", name);
    }
}

bool fab_subnet_parse(const char *text, struct fab_subnet *subnet)
{
    char address[INET6_ADDRSTRLEN] = {0};
    size_t length = strcspn(text, "/");
    struct fab_subnet parsed = {.address.family = strchr(text, ':') != NULL ? AF_INET6 : AF_INET};
    unsigned long most = parsed.address.family == AF_INET6 ? 128 : 32;
    unsigned long bits = most;

    if (length >= sizeof(address)) {
        return false;
    }
    memcpy(address, text, length);
    if (inet_pton(parsed.address.family, address, parsed.address.bytes) != 1) {
        return false;
    }
    if (text[length] == '/') {
        const char *digits = text + length + 1;
        char *end;

        bits = strtoul(digits, &end, 10);
        if (!isdigit((unsigned char) *digits) || *end != '\0' || bits > most) {
            return false;
        }
    }
    parsed.prefix_bits = (unsigned) bits;
    *subnet = parsed;
    return true;
}

bool fab_subnet_contains(const struct fab_subnet *subnet, const struct fab_ip *ip)
{
    unsigned whole = subnet->prefix_bits / 8;
    unsigned rest = subnet->prefix_bits % 8;

    return ip->family == subnet->address.family
           && memcmp(ip->bytes, subnet->address.bytes, whole) == 0
           && (rest == 0 || (ip->bytes[whole] ^ subnet->address.bytes[whole]) >> (8 - rest) == 0);
}

struct fab_ip fab_ip_source_for(const void *socket_address, size_t length)
{
    union socket_address address = aligned_copy(socket_address, length);
    socklen_t size = sizeof(address);
    struct fab_ip source = {.family = AF_UNSPEC};
    int route_socket = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (route_socket < 0) {
        return source;
    }
    /* Connecting a datagram socket only consults the routing table. */
    if (connect(route_socket, &address.any, size) == 0
        && getsockname(route_socket, &address.any, &size) == 0) {
        source = fab_ip_of(&address, size);
    }
    close(route_socket);
    return source;
}
