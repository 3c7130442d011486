/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The chooser: a small library that opens the build of the plugin that matches the Open MPI that
 * has loaded it, and then acts as that component.
 *
 * It is needed because all of a user's Open MPI installations search the same folder for the same
 * file name. "make install-user" puts the chooser there, and each build of the plugin in
 * btl-fabric/SERIES/PREFIX beside it.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mca/component.h"
#include "mca/abi/fit.h"
#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

static bool name_build(char path[PATH_MAX])
{
    Dl_info self;
    const char *slash;
    int length;

    if (ompi.opal_install_dirs == NULL || dladdr((void *) name_build, &self) == 0) {
        return false;
    }
    slash = strrchr(self.dli_fname, '/');
    if (slash == NULL) {
        return false;
    }
    length = snprintf(path, PATH_MAX, "%.*s/btl-fabric/%d.%d%s%s", (int) (slash - self.dli_fname),
                      self.dli_fname, abi_version("major"), abi_version("minor"),
                      ompi.opal_install_dirs->prefix, slash);
    return length > 0 && length < PATH_MAX;
}

static const struct mca_btl_fabric_component *open_build(void)
{
    char path[PATH_MAX];
    const void *component;
    void *library;

    if (!name_build(path) || access(path, F_OK) != 0) {
        abi_explain_misfit("this plugin was built for other installations, and not for Open MPI "
                           "%d.%d in %s; build it with this one, and run make install-user",
                           abi_version("major"), abi_version("minor"),
                           ompi.opal_install_dirs != NULL ? ompi.opal_install_dirs->prefix : "?");
        return NULL;
    }
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    component = library != NULL ? dlsym(library, "mca_btl_fabric_component") : NULL;
    if (component == NULL) {
        abi_explain_misfit("unable to open mca_btl_fabric: %s; build it again", dlerror());
    }
    return component;
}

static int choose(void)
{
    const void *caller = __builtin_return_address(0);
    const struct mca_btl_fabric_component *build;
    int status;

    /* Ignore missing symbols: every Open MPI has the few that the chooser uses. */
    (void) abi_bind_symbols(caller);
    build = open_build();
    status = build != NULL ? build->register_in(caller) : ABI_NOT_AVAILABLE;
    if (status == ABI_SUCCESS) {
        mca_btl_fabric_component.super = build->super;
    }
    return status;
}

struct mca_btl_fabric_component mca_btl_fabric_component = {
    .super.base = {MCA_BTL_FABRIC_IDENTITY, .register_variables = choose},
};
