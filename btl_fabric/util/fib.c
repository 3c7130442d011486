/* SPDX-License-Identifier: BSD-3-Clause */
/* Queries the kernel's routing rules and routes over rtnetlink. */
#include "btl_fabric/util/fib.h"

#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    REPLY_SIZE = 8192 /* the kernel cuts a dump into parts of at most this size */
};

/* A request for rules or for a route: struct fib_rule_hdr has the same layout as struct rtmsg. */
struct request {
    struct nlmsghdr header;
    struct rtmsg route;
    uint8_t attributes[2 * RTA_SPACE(16)];
};

typedef bool match_fn(const struct nlmsghdr *reply, const void *wanted);

static size_t size_of(const struct fab_ip *ip)
{
    return ip->family == AF_INET ? 4 : 16;
}

static void add_address(struct request *request, uint16_t type, const struct fab_ip *ip)
{
    struct rtattr attribute = {.rta_len = RTA_LENGTH(size_of(ip)), .rta_type = type};
    uint8_t *end = (uint8_t *) request + request->header.nlmsg_len;

    memcpy(end, &attribute, sizeof(attribute));
    memcpy(end + sizeof(attribute), ip->bytes, size_of(ip));
    request->header.nlmsg_len += attribute.rta_len;
}

static bool read_attribute(const struct nlmsghdr *reply, uint16_t type, void *value, size_t size)
{
    int left = (int) RTM_PAYLOAD(reply);

    for (const struct rtattr *attribute = RTM_RTA(NLMSG_DATA(reply)); RTA_OK(attribute, left);
         attribute = RTA_NEXT(attribute, left)) {
        if (attribute->rta_type == type && RTA_PAYLOAD(attribute) == size) {
            memcpy(value, RTA_DATA(attribute), size);
            return true;
        }
    }
    return false;
}

/*
 * Sends `request`, and returns whether any reply matches. The socket need not block, because the
 * kernel queues each reply before the call that causes the reply returns.
 */
static bool any_reply(const struct request *request, match_fn *matches, const void *wanted)
{
    /* The buffer is on the heap, because the program may call the plugin on a small stack. */
    void *bytes = malloc(REPLY_SIZE);
    int kernel = bytes != NULL
                     ? socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE)
                     : -1;
    bool found = false;
    ssize_t left;

    if (kernel < 0) {
        free(bytes);
        return false;
    }
    (void) send(kernel, request, request->header.nlmsg_len, 0);
    while (!found && (left = recv(kernel, bytes, REPLY_SIZE, 0)) > 0) {
        for (const struct nlmsghdr *reply = bytes; !found && NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            found = reply->nlmsg_type >= RTM_BASE && matches(reply, wanted);
        }
    }
    close(kernel);
    free(bytes);
    return found;
}

static bool is_rule_from(const struct nlmsghdr *reply, const void *wanted)
{
    const struct fab_ip *source = wanted;
    const struct fib_rule_hdr *rule = NLMSG_DATA(reply);
    struct fab_subnet from = {.address.family = rule->family, .prefix_bits = rule->src_len};

    return read_attribute(reply, FRA_SRC, from.address.bytes, size_of(source))
           && fab_subnet_contains(&from, source);
}

bool fab_fib_has_rule_from(const struct fab_ip *source)
{
    struct request request = {.header = {.nlmsg_len = offsetof(struct request, attributes),
                                         .nlmsg_type = RTM_GETRULE,
                                         .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                              .route.rtm_family = (uint8_t) source->family};

    return source->family != AF_UNSPEC && any_reply(&request, is_rule_from, source);
}

static bool is_route_by(const struct nlmsghdr *reply, const void *wanted)
{
    char name[IF_NAMESIZE];
    uint32_t index;

    return read_attribute(reply, RTA_OIF, &index, sizeof(index))
           && if_indextoname(index, name) != NULL && strcmp(name, wanted) == 0;
}

bool fab_fib_leaves_by(const char *interface, const struct fab_ip *source,
                       const struct fab_ip *destination)
{
    struct request request = {.header = {.nlmsg_len = offsetof(struct request, attributes),
                                         .nlmsg_type = RTM_GETROUTE,
                                         .nlmsg_flags = NLM_F_REQUEST},
                              .route = {.rtm_family = (uint8_t) source->family,
                                        .rtm_dst_len = (uint8_t) (8 * size_of(destination)),
                                        .rtm_src_len = (uint8_t) (8 * size_of(source))}};

    add_address(&request, RTA_SRC, source);
    add_address(&request, RTA_DST, destination);
    return source->family == destination->family && any_reply(&request, is_route_by, interface);
}
