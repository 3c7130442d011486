/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gives a communicator a coll/fabric module on top of its other modules, if the communicator spans
 * hosts and all its ranks offer coll/fabric. Deciding that takes no messages. Whether the module
 * serves a call is decided at each call.
 *
 * Other communicators must get no module, not even one that passes every call on. When coll/han
 * gives up on a communicator, it removes itself from the communicator's table, which it cannot do
 * while another module is above it. It would then repeat its own allreduce at each call, and wait
 * for ever for the ranks on which it had removed itself.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mca/btl_fabric.h"
#include "mca/coll/entry.h"
#include "mca/coll/functions.h"
#include "mca/coll/module.h"
#include "mca/coll/offer.h"
#include "mca/coll/request.h"
#include "mca/handover.h"
#include "mca/abi/mpi.h"

enum {
    /*
     * coll/fabric gains by sending between hosts once for all the ranks of a host. Two ranks leave
     * nothing to gain, as they either share a host or are each alone on one.
     */
    FEWEST_RANKS = 3,
    /* Between the default priorities of coll/tuned and coll/han. */
    BENEATH_HAN = 34,
};

static struct abi_mpi_datatype *byte;

static void destruct(struct abi_object *object)
{
    free(((struct mca_coll_fabric_module *) object)->placement);
}

static int enable(struct abi_coll *super, struct abi_communicator *comm)
{
    struct mca_coll_fabric_module *module = mca_coll_fabric_module(super);
    struct abi_coll_slot *table = abi_fields_of(comm)->table;
    void *own[ABI_SLOTS_SERVED];
    bool has_all_beneath = table[ABI_REDUCE_LOCAL_SLOT].function != NULL;

    memcpy((void *) own, (const char *) super + offsetof(struct abi_coll, allgather), sizeof(own));
    for (size_t slot = 0; slot < ABI_SLOTS_SERVED; slot++) {
        has_all_beneath &= own[slot] == NULL || table[slot].function != NULL;
        module->beneath[slot] = table[slot];
    }
    if (!has_all_beneath) {
        return ABI_NOT_AVAILABLE;
    }
    module->reduce_local = table[ABI_REDUCE_LOCAL_SLOT];
    for (size_t slot = 0; ABI_LETS_COLL_INSTALL && slot < ABI_SLOTS_SERVED; slot++) {
        if (own[slot] != NULL) {
            table[slot] = (struct abi_coll_slot){own[slot], super};
        }
    }
    /* After MPI_Comm_idup, this may be another thread than the one that uses the communicator. */
    HAND_OVER(module);
    return ABI_SUCCESS;
}

/* Ends the job if `memory` is NULL, as the other ranks would wait for ever for our messages. */
static void *checked(void *memory)
{
    if (memory == NULL) {
        mca_btl_fabric_error("coll", "coll/fabric has no memory for a new communicator");
        mca_btl_fabric_raise(NULL);
    }
    return memory;
}

/* Returns NULL unless the group spans hosts and all its ranks offer coll/fabric. */
static struct fab_placement *place(const struct abi_group *group)
{
    uint64_t *host_ids = checked(calloc((size_t) group->size, sizeof(*host_ids)));
    struct fab_placement *placement = NULL;

    if (host_ids != NULL && mca_coll_fabric_find_hosts(group, host_ids)) {
        placement = checked(fab_place_ranks(host_ids, (uint32_t) group->size));
    }
    free(host_ids);
    if (placement != NULL && placement->hosts == 1) {
        free(placement);
        return NULL;
    }
    return placement;
}

static struct abi_coll *query(struct abi_communicator *comm, int *priority)
{
    static abi_destructor *destructors[] = {destruct, NULL};
    static const struct abi_class module_class = {.destructors = destructors};
    const struct abi_communicator_fields *fields;
    struct mca_coll_fabric_module *module;
    struct fab_placement *placement;

    /*
     * coll/fabric serves only jobs whose PML is ob1, which is the only one that sets
     * error_callback. All ranks of a job have the same PML, so they all decide alike.
     */
    if (mca_coll_fabric_terms.version == 0 || mca_btl_fabric.error_callback == NULL
        || !abi_bind_communicators()) {
        return NULL;
    }
    fields = abi_fields_of(comm);
    if (fields->group != fields->remote_group || fields->group->size < FEWEST_RANKS) {
        return NULL;
    }
    placement = place(fields->group);
    module = placement != NULL ? checked(abi_new(sizeof(*module), &module_class)) : NULL;
    if (module == NULL) {
        free(placement);
        return NULL;
    }
    module->super.enable = enable;
    mca_coll_fabric_offer_functions(&module->super);
    module->comm = comm;
    module->placement = placement;
    module->rank = (uint32_t) fields->group->rank;
    module->byte = byte;
    *priority = mca_coll_fabric_terms.priority;
    /*
     * With one rank on each host, coll/han gives up at its first call. Stay beneath it, so that it
     * hands the calls over to coll/fabric.
     */
    if (placement->hosts == placement->ranks && *priority > BENEATH_HAN) {
        *priority = BENEATH_HAN;
    }
    return &module->super;
}

static void open_collectives(void)
{
    if (abi_lists("coll", "fabric", false)
        && !(abi_lists("coll", "basic", false) && abi_lists("coll", "libnbc", false))) {
        (void) fputs("btl/fabric: error: coll/fabric passes many calls on, so the coll parameter "
                     "has to name basic and libnbc too; or leave it unset\n",
                     stderr);
    }
    if (abi_bind_mpi()) {
        byte = abi_predefined_type("byte");
        mca_coll_fabric_prepare_offer();
    }
}

static void close_collectives(void)
{
    mca_coll_fabric_withdraw_offer();
    mca_coll_fabric_close_requests();
    mca_coll_fabric_close_calls();
}

const struct mca_coll_fabric_entry mca_btl_fabric_collectives = {
    .version = MCA_COLL_FABRIC_ENTRY_VERSION,
    .open = open_collectives,
    .close = close_collectives,
    .query = query,
};
