/* SPDX-License-Identifier: BSD-3-Clause */
/* The module that coll/fabric gives each communicator. */
#ifndef MCA_COLL_FABRIC_MODULE_H
#define MCA_COLL_FABRIC_MODULE_H

#include <stdatomic.h>

#include "btl_fabric/coll/coll.h"
#include "mca/abi/coll.h"

struct mca_coll_fabric_module {
    struct abi_coll super;
    struct abi_communicator *comm;
    struct fab_placement *placement;
    uint32_t rank;
    struct abi_mpi_datatype *byte;
    /*
     * The function and module that would have served each call without coll/fabric. The
     * communicator keeps those modules for as long as it keeps ours.
     */
    struct abi_coll_slot beneath[ABI_SLOTS_SERVED];
    struct abi_coll_slot reduce_local;
    atomic_uint nonblocking_calls;
};

static inline struct mca_coll_fabric_module *mca_coll_fabric_module(struct abi_coll *module)
{
    return (struct mca_coll_fabric_module *) module;
}

#endif
