/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The coll component, which is all of mca_coll_fabric.so. It takes its functions from the fabric
 * BTL that Open MPI has loaded. It reads none of Open MPI's structures, so one binary serves every
 * series of Open MPI.
 */
#include <stdio.h>

#include "mca/coll/entry.h"
#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

enum {
    /* Above coll/han's 35, and below the components that wrap others, such as coll/sync. */
    DEFAULT_PRIORITY = 40
};

extern struct abi_coll_component mca_coll_fabric_component __attribute__((visibility("default")));

static const struct mca_coll_fabric_entry *entry;
/* The BTL's library reads these as the MCA variables coll_fabric_priority and _reorder. */
static int priority;
static char *reorder;

/* Each series of Open MPI accepts only components that claim its version of the coll interface. */
static void claim_interface(struct abi_component *base)
{
    base->framework_major = base->major < 6 ? 2 : 3;
    base->framework_minor = base->major == 5 ? 4 : 0;
}

static int component_register(void)
{
    struct abi_component *base = &mca_coll_fabric_component.base;

    /* Ignore missing symbols: every Open MPI has the few that this file uses. */
    (void) abi_bind_symbols(__builtin_return_address(0));
    abi_adopt_version(base);
    claim_interface(base);
    priority = DEFAULT_PRIORITY;
    (void) ompi.mca_base_component_var_register(
        base, "priority",
        "Its rank among the coll components; setting it also makes coll/fabric serve a job that "
        "tunes another one, and a negative value turns it off",
        ABI_TYPE_INT, NULL, 0, 0, ABI_FIRST_LEVEL + 2, ABI_READ_ONLY, &priority);
    reorder = (char *) "auto";
    (void) ompi.mca_base_component_var_register(
        base, "reorder",
        "Whether floating-point and user-defined reductions may change their order, and so their "
        "last bits: 1, 0, or auto, which allows it in a job that names fabric",
        ABI_TYPE_STRING, NULL, 0, 0, ABI_FIRST_LEVEL + 2, ABI_READ_ONLY, (void *) &reorder);
    return ABI_SUCCESS;
}

static int component_open(void)
{
    const void *within_btl = abi_variable("btl_fabric_exclusivity");
    const struct mca_coll_fabric_entry *found =
        within_btl != NULL ? abi_find_symbol(within_btl, "mca_btl_fabric_collectives") : NULL;

    if (found == NULL || found->version != MCA_COLL_FABRIC_ENTRY_VERSION) {
        if (abi_lists("coll", "fabric", false)) {
            (void) fputs("btl/fabric: warning: coll/fabric needs the fabric BTL of its own release "
                         "to be running; add --mca btl fabric\n",
                         stderr);
        }
        return ABI_NOT_AVAILABLE;
    }
    entry = found;
    entry->open();
    mca_coll_fabric_component.query = entry->query;
    return ABI_SUCCESS;
}

static int component_close(void)
{
    if (entry != NULL) {
        entry->close();
        entry = NULL;
    }
    return ABI_SUCCESS;
}

static int component_init(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads, (void) mpi_threads; /* shared state is always guarded */
    return ABI_SUCCESS;
}

struct abi_coll_component mca_coll_fabric_component = {
    .base = {.mca_major = ABI_MCA_MAJOR,
             .mca_minor = ABI_MCA_MINOR,
             .project = "ompi",
             .project_major = ABI_MAJOR,
             .project_minor = ABI_MINOR,
             .framework = "coll",
             .name = "fabric",
             .register_variables = component_register,
             .open = component_open,
             .close = component_close},
    .start = component_init,
};
