/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Loads libfabric at run time, and only for a job that will use it, because the libraries that it
 * depends on can take 200 ms to start. The transport's calls to fi_getinfo and the like reach the
 * wrappers in this file, which forward them to the loaded library.
 */
#include "mca/btl_fabric.h"

#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/provider/traits.h"

#define LIBRARY "libfabric.so.1"

/*
 * Each pointer is to the library's newest version of the function, which may use longer structures
 * than our headers declare. An fi_info must therefore always be allocated by libfabric, and never
 * on the stack.
 */
static struct {
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_freeparams) *freeparams;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_getparams) *getparams;
    __typeof__(fi_open) *open;
    __typeof__(fi_strerror) *strerror;
    __typeof__(fi_version) *version;
} real;

/* Some libraries that libfabric depends on replace the program's signal handlers as they load. */
static void *load_keeping_signal_actions(void)
{
    struct sigaction before[NSIG];
    bool known[NSIG];
    void *library;

    for (int number = 1; number < NSIG; number++) {
        known[number] = sigaction(number, NULL, &before[number]) == 0;
    }
    library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;

        /*
         * Restore only the actions that have changed, because setting an action that ignores a
         * signal discards that signal if it is pending.
         */
        if (known[number] && sigaction(number, NULL, &now) == 0
            && now.sa_handler != before[number].sa_handler) {
            (void) sigaction(number, &before[number], NULL);
        }
    }
    return library;
}

/* A preloaded library takes precedence, as it would if the plugin were linked with libfabric. */
static void *find(void *library, const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);

    return address != NULL ? address : dlsym(library, name);
}

#define FIND(name) ((real.name = find(library, "fi_" #name)) != NULL)

/*
 * fi_getparams is the only call that initialises libfabric and has no other effect. Providers read
 * the environment then, so it can be put back at once.
 */
static void start_library(void)
{
    bool sets_variable = getenv(FAB_TCP_POOL_VARIABLE) == NULL
                         && setenv(FAB_TCP_POOL_VARIABLE, FAB_TCP_POOL_VALUE, 0) == 0;
    struct fi_param *parameters;
    int count;

    if (fab_verbs_starts_without_device()) {
        mca_btl_fabric_hide_kallsyms((const void *) real.getparams);
    }
    if (real.getparams(&parameters, &count) == 0) {
        real.freeparams(parameters);
    }
    mca_btl_fabric_show_kallsyms();
    if (sets_variable) {
        (void) unsetenv(FAB_TCP_POOL_VARIABLE);
    }
}

/* libfabric is never unloaded, because providers leave threads and exit handlers behind. */
bool mca_btl_fabric_load_libfabric(struct fab_text *error)
{
    void *library = load_keeping_signal_actions();

    if (library == NULL) {
        fab_text_set(error, "cannot load libfabric: %s; install it, or set LD_LIBRARY_PATH",
                     dlerror());
        return false;
    }
    if (!(FIND(dupinfo) && FIND(fabric) && FIND(freeinfo) && FIND(freeparams) && FIND(getinfo)
          && FIND(getparams) && FIND(open) && FIND(strerror) && FIND(version))
        || real.version() < FI_VERSION(1, 17)) {
        fab_text_set(error, "the " LIBRARY " that was found is older than libfabric 1.17; set "
                            "LD_LIBRARY_PATH for a newer one");
        return false;
    }
    fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "using libfabric %u.%u",
            FI_MAJOR(real.version()), FI_MINOR(real.version()));
    start_library();
    return true;
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return real.dupinfo(info);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    return real.fabric(attr, fabric, context);
}

void fi_freeinfo(struct fi_info *info)
{
    real.freeinfo(info);
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    return real.getinfo(version, node, service, flags, hints, info);
}

int fi_open(uint32_t version, const char *name, void *attr, size_t attr_len, uint64_t flags,
            struct fid **fid, void *context)
{
    return real.open(version, name, attr, attr_len, flags, fid, context);
}

/* libfabric is not loaded if the transport serves only the windows of a job on one host. */
const char *fi_strerror(int errnum)
{
    return real.strerror != NULL ? real.strerror(errnum) : strerror(errnum);
}

uint32_t fi_version(void)
{
    return real.version();
}
