/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whether the plugin fits the Open MPI that has loaded it, which checks no version but the MCA's.
 * Until that is known, only its variables can be trusted, and none of its structures.
 */
#include "mca/btl_fabric.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "opal/util/argv.h"

#include "btl_fabric/common/log.h"

/* Each component has Open MPI's version, and one of these two has loaded us. -1 if unknown. */
static int host_version(const char *part)
{
    static const char *const loaders[] = {"dlopen", "libltdl"};

    for (size_t i = 0; i < FAB_COUNT(loaders); i++) {
        struct fab_text name;
        const int *number;

        fab_text_set(&name, "dl_%s_%s_version", loaders[i], part);
        number = mca_btl_fabric_host_param(name.chars);
        if (number != NULL) {
            return *number;
        }
    }
    return -1;
}

int mca_btl_fabric_host_release(void)
{
    return host_version("release");
}

static bool find_misfit(const char *missing_symbol, struct fab_text *misfit)
{
    int major = host_version("major");
    int minor = host_version("minor");

    if (major < 0) {
        fab_text_set(misfit, "one that does not give its version");
    } else if (major != OPAL_MAJOR_VERSION || minor != OPAL_MINOR_VERSION) {
        fab_text_set(misfit, "%d.%d", major, minor);
    } else if (missing_symbol != NULL) {
        fab_text_set(misfit, "one that lacks %s", missing_symbol);
    } else if (OBJ_CLASS(opal_object_t)->cls_sizeof != sizeof(opal_object_t)) {
        fab_text_set(misfit, "one that differs in --enable-debug");
    } else {
        return false;
    }
    return true;
}

/* A home folder can serve several installations, so a job that did not ask for us hears nothing. */
static bool should_explain(void)
{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");

    if (strcmp(program_invocation_short_name, "ompi_info") == 0) {
        return true;
    }
    return mca_btl_fabric_is_listed("btl", "fabric", false)
           && (local_rank == NULL || strcmp(local_rank, "0") == 0);
}

bool mca_btl_fabric_fits_host(const void *caller)
{
    const char *missing_symbol = mca_btl_fabric_bind_symbols(caller);
    struct fab_text misfit;

    if (bound_mca_base_var_find_by_name == NULL || bound_mca_base_var_get_value == NULL
        || bound_opal_argv_split == NULL || bound_opal_argv_free == NULL) {
        return false;
    }
    if (!find_misfit(missing_symbol, &misfit)) {
        return true;
    }
    if (should_explain()) {
        fab_log(&mca_btl_fabric.host, FAB_LOG_ALWAYS,
                "error: this plugin was built for Open MPI %d.%d, and cannot run in %s; build it "
                "again with this Open MPI",
                OPAL_MAJOR_VERSION, OPAL_MINOR_VERSION, misfit.chars);
    }
    return false;
}
