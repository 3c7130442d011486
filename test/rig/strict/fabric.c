/* SPDX-License-Identifier: BSD-3-Clause */
/* fi_fabric: opens the simulated provider, and checks at exit that it was closed. */

#include "test/rig/strict/objects.h"
#include "test/rig/strict/real.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_uint open_fabrics;
static pid_t owner;

/*
 * Checking the fabrics is enough, because any open object keeps its fabric open. A failing process
 * or a forked child is not checked.
 */
static void check_all_closed(int status, void *argument STRICT_UNUSED)
{
    if (status == 0 && getpid() == owner && open_fabrics > 0) {
        strict_breach("left-open", "%u fabrics are open at exit", open_fabrics);
    }
}

static void watch_exit(void)
{
    owner = getpid();
    on_exit(check_all_closed, NULL);
}

static int fabric_close(struct fid *fid)
{
    struct strict_fabric *fabric = (struct strict_fabric *) fid;

    strict_check_unused("fabric", fabric->users);
    open_fabrics--;
    free(fabric);
    return 0;
}

static int fabric_trywait(struct fid_fabric *fabric STRICT_UNUSED, struct fid **fids STRICT_UNUSED,
                          int count STRICT_UNUSED)
{
    if (strict_profile()->lacks_trywait) {
        strict_breach("trywait", "fi_trywait is a null pointer on %s", strict_profile()->name);
    }
    return -FI_EINVAL; /* no queue has a wait object */
}

static struct fi_ops fid_ops = {.close = fabric_close};
static struct fi_ops_fabric fabric_ops = {.domain = strict_domain_open, .trywait = fabric_trywait};
STRICT_COMPLETE(fid_ops)
STRICT_COMPLETE(fabric_ops)

STRICT_EXPORT int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (real_is_calling() || !attr || !attr->prov_name
        || strcmp(attr->prov_name, strict_profile()->name) != 0) {
        return real_fabric(attr, fabric, context);
    }

    struct strict_fabric *opened = strict_alloc(sizeof(*opened));
    opened->fid = (struct fid_fabric){
        .fid = {FI_CLASS_FABRIC, context, &fid_ops},
        .ops = &fabric_ops,
        .api_version = attr->api_version,
    };
    pthread_once(&once, watch_exit);
    open_fabrics++;
    *fabric = &opened->fid;
    return 0;
}
