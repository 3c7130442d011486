/* SPDX-License-Identifier: BSD-3-Clause */
/* fi_getinfo: shows the simulated provider and the real shm, and hides the rest. */

#include "test/rig/strict/objects.h"
#include "test/rig/strict/real.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TX_CAPS (FI_MSG | FI_RMA | FI_SEND | FI_READ | FI_WRITE)
#define RX_CAPS (FI_MSG | FI_RMA | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define REACH (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define ALL_CAPS (TX_CAPS | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | REACH)

/* A copy of the hints with every part present, so that each check is a plain comparison. */
struct wishes {
    uint64_t caps, mode;
    uint32_t addr_format;
    struct fi_tx_attr tx;
    struct fi_rx_attr rx;
    struct fi_ep_attr ep;
    struct fi_domain_attr domain;
    struct fi_fabric_attr fabric;
};

static struct wishes read_hints(const struct fi_info *hints)
{
    if (!hints) {
        return (struct wishes){.mode = UINT64_MAX, .domain.mr_mode = ~0};
    }
    return (struct wishes){
        .caps = hints->caps,
        .mode = hints->mode,
        .addr_format = hints->addr_format,
        .tx = hints->tx_attr ? *hints->tx_attr : (struct fi_tx_attr){0},
        .rx = hints->rx_attr ? *hints->rx_attr : (struct fi_rx_attr){0},
        .ep = hints->ep_attr ? *hints->ep_attr : (struct fi_ep_attr){0},
        .domain = hints->domain_attr ? *hints->domain_attr : (struct fi_domain_attr){0},
        .fabric = hints->fabric_attr ? *hints->fabric_attr : (struct fi_fabric_attr){0},
    };
}

/* A leading ^ in `wanted` allows every name except the one that follows. */
static bool allows(const char *wanted, const char *name)
{
    if (wanted && wanted[0] == '^') {
        return strcasecmp(wanted + 1, name) != 0;
    }
    return !wanted || strcasecmp(wanted, name) == 0;
}

static const char *fabric_name(const struct strict_profile *profile)
{
    return profile->fabric ? profile->fabric : profile->name;
}

static bool names_match(const struct wishes *wish, const struct strict_profile *profile)
{
    return allows(wish->fabric.prov_name, profile->name)
           && allows(wish->fabric.name, fabric_name(profile))
           && (wish->ep.type == FI_EP_UNSPEC || wish->ep.type == FI_EP_RDM)
           && (wish->addr_format == FI_FORMAT_UNSPEC || wish->addr_format == profile->addr_format);
}

static bool offers_enough(const struct wishes *wish, const struct strict_profile *profile)
{
    return !(profile->mode_required & ~wish->mode)
           && !(profile->mr_required & ~wish->domain.mr_mode);
}

static bool asks_too_much(const struct wishes *wish, const struct strict_profile *profile)
{
    return (wish->caps & ~ALL_CAPS) || ((wish->tx.msg_order | wish->rx.msg_order) & ~profile->order)
           || wish->tx.inject_size > STRICT_INJECT_SIZE || wish->tx.iov_limit > STRICT_IOV_LIMIT
           || wish->rx.iov_limit > STRICT_IOV_LIMIT || wish->tx.rma_iov_limit > STRICT_IOV_LIMIT
           || wish->ep.max_msg_size > profile->max_message || wish->domain.cq_data_size > 0
           || wish->domain.mr_key_size > profile->key_size
           || wish->domain.data_progress == FI_PROGRESS_AUTO
           || (profile->av_map_only && wish->domain.av_type == FI_AV_TABLE);
}

static char *copy(const char *text)
{
    return memcpy(strict_alloc(strlen(text) + 1), text, strlen(text));
}

static void describe_queues(struct fi_info *info, const struct wishes *wish)
{
    *info->tx_attr = (struct fi_tx_attr){
        .caps = TX_CAPS,
        .mode = info->mode,
        .op_flags = wish->tx.op_flags,
        .msg_order = strict_profile()->order,
        .inject_size = STRICT_INJECT_SIZE,
        .size = wish->tx.size ? wish->tx.size : STRICT_QUEUE_SIZE,
        .iov_limit = STRICT_IOV_LIMIT,
        .rma_iov_limit = STRICT_IOV_LIMIT,
    };
    *info->rx_attr = (struct fi_rx_attr){
        .caps = RX_CAPS,
        .mode = info->mode,
        .msg_order = strict_profile()->order,
        .size = wish->rx.size ? wish->rx.size : STRICT_QUEUE_SIZE,
        .iov_limit = STRICT_IOV_LIMIT,
    };
}

static void describe_domain(struct fi_info *info, const struct wishes *wish, const char *interface)
{
    const struct strict_profile *profile = strict_profile();

    *info->domain_attr = (struct fi_domain_attr){
        .name = copy(interface),
        .threading = wish->domain.threading == FI_THREAD_DOMAIN ? FI_THREAD_DOMAIN : FI_THREAD_SAFE,
        .control_progress = FI_PROGRESS_MANUAL,
        .data_progress = FI_PROGRESS_MANUAL,
        .resource_mgmt = FI_RM_ENABLED,
        .av_type = profile->av_map_only ? FI_AV_MAP : wish->domain.av_type,
        .mr_mode = profile->mr_required | profile->mr_imposed
                   | (profile->mr_if_offered & wish->domain.mr_mode),
        .mr_key_size = profile->key_size,
        .cq_cnt = STRICT_QUEUE_SIZE,
        .ep_cnt = STRICT_QUEUE_SIZE,
        .max_ep_tx_ctx = 1,
        .max_ep_rx_ctx = 1,
        .mr_iov_limit = 1,
        .caps = REACH,
    };
}

static struct fi_info *describe(uint32_t version, const struct wishes *wish, const char *interface)
{
    const struct strict_profile *profile = strict_profile();
    struct fi_info *info = fi_allocinfo();

    if (!info) {
        strict_breach("internal", "no memory for an fi_info");
    }
    info->caps = ALL_CAPS;
    info->mode = profile->mode_required | profile->mode_imposed;
    info->addr_format = profile->addr_format;
    describe_queues(info, wish);
    describe_domain(info, wish, interface);
    *info->ep_attr = (struct fi_ep_attr){
        .type = FI_EP_RDM,
        .max_msg_size = profile->max_message,
        .tx_ctx_cnt = 1,
        .rx_ctx_cnt = 1,
    };
    *info->fabric_attr = (struct fi_fabric_attr){
        .name = copy(fabric_name(profile)),
        .prov_name = copy(profile->name),
        .prov_version = FI_VERSION(1, 0),
        .api_version = version,
    };
    return info;
}

static bool is_listed(const struct fi_info *list, const char *interface)
{
    while (list && strcmp(list->domain_attr->name, interface) != 0) {
        list = list->next;
    }
    return list != NULL;
}

/*
 * No real NIC is a loopback, so the loopback is offered only if it is named or is the only choice.
 */
static struct fi_info *list_simulated(uint32_t version, const struct wishes *wish)
{
    struct fi_info *carriers = real_carriers(wish->domain.name);
    struct fi_info *list = NULL;
    struct fi_info **tail = &list;

    for (const struct fi_info *carrier = carriers; carrier; carrier = carrier->next) {
        const char *interface = carrier->domain_attr->name;
        if (strcmp(interface, "lo") != 0 && !is_listed(list, interface)) {
            *tail = describe(version, wish, interface);
            tail = &(*tail)->next;
        }
    }
    if (!list && carriers) {
        list = describe(version, wish, "lo");
    }
    fi_freeinfo(carriers);
    return list;
}

/* Moves the shm entries of `from` to the end of a list, and frees the others. */
static void append_shm(struct fi_info **tail, struct fi_info *from)
{
    while (*tail) {
        tail = &(*tail)->next;
    }
    for (struct fi_info *next = NULL; from; from = next) {
        next = from->next;
        from->next = NULL;
        if (strcmp(from->fabric_attr->prov_name, "shm") == 0) {
            *tail = from;
            tail = &from->next;
        } else {
            fi_freeinfo(from);
        }
    }
}

STRICT_EXPORT int fi_getinfo(uint32_t version, const char *node, const char *service,
                             uint64_t flags, const struct fi_info *hints, struct fi_info **info)
{
    if (real_is_calling()) {
        return real_getinfo(version, node, service, flags, hints, info);
    }

    const struct strict_profile *profile = strict_profile();
    struct wishes wish = read_hints(hints);
    struct fi_info *real = NULL;

    *info = NULL;
    if (!node && !service && names_match(&wish, profile) && offers_enough(&wish, profile)
        && !asks_too_much(&wish, profile)) {
        *info = list_simulated(version, &wish);
    }
    if (real_getinfo(version, node, service, flags, hints, &real) == 0) {
        append_shm(info, real);
    }
    return *info ? 0 : -FI_ENODATA;
}
