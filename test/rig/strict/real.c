/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls into the real libfabric. */

#include "test/rig/strict/real.h"

#include "test/rig/strict/support.h"

#include <dlfcn.h>
#include <string.h>

#define CARRIER (FI_MAJOR(fi_version()) < 2 ? "net" : "tcp")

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
    /* Not on the stack: the library's structures may be longer than the headers'. */
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *all = NULL;
    struct fi_info *kept = NULL;
    struct fi_info **tail = &kept;

    if (!hints) {
        return NULL;
    }
    hints->caps = FI_MSG;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->tx_attr->msg_order = FI_ORDER_SAS;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = strdup(CARRIER);
    int status =
        real_getinfo(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), NULL, NULL, 0, hints, &all);

    fi_freeinfo(hints);
    if (status != 0) {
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
