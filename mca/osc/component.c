/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The osc component, which is all that mca_osc_fabric.so does itself: it takes its `query` and
 * `select` from the fabric BTL that Open MPI has loaded. It reads none of Open MPI's structures, so
 * the same mca_osc_fabric.so works with every release series of Open MPI.
 */
#include <stdio.h>

#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"
#include "mca/osc/entry.h"

extern struct abi_osc_component mca_osc_fabric_component __attribute__((visibility("default")));

static const struct mca_osc_fabric_entry *entry;
static char *unattached; /* the BTL's library looks this parameter up by name */

static int component_register(void)
{
    struct abi_component *base = &mca_osc_fabric_component.base;

    /* Ignore a failure, since every Open MPI has the few symbols that are used here. */
    (void) abi_bind_symbols(__builtin_return_address(0));
    abi_adopt_version(base);
    unattached = (char *) "auto";
    (void) ompi.mca_base_component_var_register(
        base, "unattached",
        "Whether peers may access memory that a rank has not attached to a dynamic window: 1, 0, "
        "or auto, which allows it in a job that could have used osc/pt2pt",
        ABI_TYPE_STRING, NULL, 0, 0, ABI_FIRST_LEVEL + 2, ABI_READ_ONLY, (void *) &unattached);
    return ABI_SUCCESS;
}

static int component_open(void)
{
    const void *within_btl = abi_variable("btl_fabric_exclusivity");
    const struct mca_osc_fabric_entry *found =
        within_btl != NULL ? abi_find_symbol(within_btl, "mca_btl_fabric_windows") : NULL;

    if (found == NULL || found->version != MCA_OSC_FABRIC_ENTRY_VERSION
        || found->open() != ABI_SUCCESS) {
        if (abi_lists("osc", "fabric", false)) {
            (void) fputs("btl/fabric: warning: osc/fabric needs the fabric BTL of its own release "
                         "to be running; add --mca btl fabric\n",
                         stderr);
        }
        return ABI_NOT_AVAILABLE;
    }
    entry = found;
    mca_osc_fabric_component.query = entry->query;
    mca_osc_fabric_component.select = entry->select;
    return ABI_SUCCESS;
}

static int component_init(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads, (void) mpi_threads; /* the transport always locks */
    return ABI_SUCCESS;
}

static int component_finalize(void)
{
    entry->close();
    return ABI_SUCCESS;
}

struct abi_osc_component mca_osc_fabric_component = {
    .base = {.mca_major = ABI_MCA_MAJOR,
             .mca_minor = ABI_MCA_MINOR,
             .project = "ompi",
             .project_major = ABI_MAJOR,
             .project_minor = ABI_MINOR,
             .framework = "osc",
             .framework_major = ABI_OSC_INTERFACE_MAJOR,
             .name = "fabric",
             .register_variables = component_register,
             .open = component_open},
    .start = component_init,
    .finalize = component_finalize,
};
