/* SPDX-License-Identifier: BSD-3-Clause */
/* One collective call, from MPI's arguments to the PML's messages. */
#ifndef MCA_COLL_FABRIC_CALL_H
#define MCA_COLL_FABRIC_CALL_H

#include "mca/coll/module.h"
#include "mca/layout.h"

#pragma GCC visibility push(hidden)

enum {
    PASS_ON = INT32_MIN /* leave the call to another component; no status has this value */
};

/* A reduction's count and datatype are those of `output`. */
struct arguments {
    enum fab_coll_kind kind;
    struct buffer input;
    struct buffer output;
    struct abi_mpi_operation *op; /* NULL unless the call is a reduction */
    int root;
    abi_counts counts;
    abi_displacements displacements;
};

/* A call in progress. It contains pointers to itself, so it must not move once started. */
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
 * Decides whether coll/fabric serves the call. Returns PASS_ON if another component should.
 * Otherwise returns ABI_SUCCESS, and has filled in the parts of `outline` that are the same on all
 * ranks. Only those parts are used to decide, so that all ranks decide alike.
 */
int mca_coll_fabric_outline(struct mca_coll_fabric_module *module,
                            const struct arguments *arguments, struct fab_coll_call *outline);

/*
 * `number` selects the call's tags, which keep apart the messages of concurrent calls. Returns
 * false if out of memory, and the call has then already been cleaned up.
 */
bool mca_coll_fabric_start_call(struct call *call, const struct mca_coll_fabric_module *module,
                                const struct arguments *arguments,
                                const struct fab_coll_call *outline, unsigned number);

/* Returns true once the call has ended; its `status` is then set. */
bool mca_coll_fabric_advance_call(struct call *call);

/* Runs a blocking call to its end, and returns its status. */
int mca_coll_fabric_run_call(const struct mca_coll_fabric_module *module,
                             const struct arguments *arguments,
                             const struct fab_coll_call *outline);

/* Frees the scratch memory that is kept between calls. */
void mca_coll_fabric_close_calls(void);

#pragma GCC visibility pop

#endif
