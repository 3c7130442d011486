/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls into the real libfabric. */

#include "test/rig/strict/real.h"

#include "test/rig/strict/support.h"

#include <dlfcn.h>
#include <string.h>

#define CARRIER (FI_MAJOR_VERSION < 2 ? "net" : "tcp")

static _Thread_local unsigned depth;

/*
 * Asks the library itself, which answers with a symbol's default version: the one that matches the
 * headers. With RTLD_NEXT, some versions of glibc answer with the oldest.
 */
static void *find(const char *name)
{
    void *library = dlopen("libfabric.so.1", RTLD_LAZY);
    void *symbol = library ? dlsym(library, name) : NULL;

    if (!symbol) {
        strict_breach("internal", "no %s in libfabric.so.1", name);
    }
    return symbol;
}

int real_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                 const struct fi_info *hints, struct fi_info **info)
{
    __typeof__(fi_getinfo) *getinfo = __extension__(__typeof__(getinfo)) find("fi_getinfo");

    depth++;
    int status = getinfo(version, node, service, flags, hints, info);
    depth--;
    return status;
}

int real_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    __typeof__(fi_fabric) *open = __extension__(__typeof__(open)) find("fi_fabric");

    depth++;
    int status = open(attr, fabric, context);
    depth--;
    return status;
}

bool real_is_calling(void)
{
    return depth > 0;
}

static bool carries(const struct fi_info *info, const char *interface)
{
    return strcmp(info->fabric_attr->prov_name, CARRIER) == 0
           && (!interface || strcmp(info->domain_attr->name, interface) == 0);
}

struct fi_info *real_carriers(const char *interface)
{
    struct fi_info hints = {
        .caps = FI_MSG,
        .addr_format = FI_SOCKADDR_IN,
        .tx_attr = &(struct fi_tx_attr){.msg_order = FI_ORDER_SAS},
        .rx_attr = &(struct fi_rx_attr){0}, /* without it, FI_MULTI_RECV is on by default */
        .ep_attr = &(struct fi_ep_attr){.type = FI_EP_RDM},
        .domain_attr = &(struct fi_domain_attr){.threading = FI_THREAD_DOMAIN,
                                                .data_progress = FI_PROGRESS_MANUAL},
        .fabric_attr = &(struct fi_fabric_attr){.prov_name = (char *) CARRIER},
    };
    struct fi_info *all = NULL;
    struct fi_info *kept = NULL;
    struct fi_info **tail = &kept;

    if (real_getinfo(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), NULL, NULL, 0, &hints, &all)) {
        return NULL;
    }
    for (const struct fi_info *info = all; info; info = info->next) {
        if (carries(info, interface) && (*tail = fi_dupinfo(info))) {
            tail = &(*tail)->next;
        }
    }
    fi_freeinfo(all);
    return kept;
}
