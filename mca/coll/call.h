/* SPDX-License-Identifier: BSD-3-Clause */
/* One collective call, from MPI's arguments to the PML's messages. */
#ifndef MCA_COLL_FABRIC_CALL_H
#define MCA_COLL_FABRIC_CALL_H

#include "mca/coll/module.h"
#include "mca/layout.h"

#pragma GCC visibility push(hidden)

enum {
    PASS_ON = INT32_MIN /* no status of Open MPI's */
};

/* A reduction's count and datatype are those of `output`. */
struct arguments {
    enum fab_coll_kind kind;
    struct buffer input;
    struct buffer output;
    struct abi_mpi_operation *op; /* NULL unless it is a reduction */
    int root;
    abi_counts counts;
    abi_displacements displacements;
};

/* It points into itself, and so stays where it was started. */
struct call {
    struct fab_coll_call outline;
    struct fab_collective *collective;
    const struct mca_coll_fabric_module *module;
    struct abi_mpi_datatype *type; /* of the messages */
    struct abi_mpi_operation *op;
    int first_tag;
    int status; /* the first error. The call goes on after one, so that no other rank hangs. */
    struct runs input_runs;
    struct runs output_runs;
};

/*
 * Fills in as much as all ranks know alike, and returns PASS_ON if the call is not for us.
 * Otherwise it returns a status.
 */
int mca_coll_fabric_outline(struct mca_coll_fabric_module *module,
                            const struct arguments *arguments, struct fab_coll_call *outline);

/*
 * `number` keeps the messages of calls apart that are under way together. False for want of memory,
 * and the call is then over.
 */
bool mca_coll_fabric_start_call(struct call *call, const struct mca_coll_fabric_module *module,
                                const struct arguments *arguments,
                                const struct fab_coll_call *outline, unsigned number);

/* True once the call is over, with its `status` set and its memory freed. */
bool mca_coll_fabric_advance_call(struct call *call);

/* A whole blocking call. Returns its status. */
int mca_coll_fabric_run_call(const struct mca_coll_fabric_module *module,
                             const struct arguments *arguments,
                             const struct fab_coll_call *outline);

#pragma GCC visibility pop

#endif
