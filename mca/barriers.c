/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Copes with a missing barrier in MPI_Init or MPI_Finalize. Each normally has one, but an MCA
 * parameter can remove it, and Slurm may end it as soon as the ranks of a single host have arrived.
 */
#include "mca/btl_fabric.h"

#include <stdlib.h>
#include <string.h>

#include "mca/abi/pml.h"

static bool was_started_by_srun(void)
{
    const char *job = getenv("PMIX_NAMESPACE");

    return job != NULL && strncmp(job, "slurm.", strlen("slurm.")) == 0;
}

#if ABI_POLLS_BEFORE_WORLD

static struct abi_pml *pml;
static abi_add_communicator *add_in_pml;

/* Replaces the PML's add_communicator for its first call only, which adds MPI_COMM_WORLD. */
static int add_communicator(struct abi_communicator *comm)
{
    int status;

    pml->add_communicator = add_in_pml;
    status = add_in_pml(comm);
    mca_btl_fabric.awaits_world = false;
    mca_btl_fabric_run_in_background(true);
    return status;
}

/*
 * Without the barrier, a rank that has left MPI_Init can send us a message before our ob1 knows
 * MPI_COMM_WORLD, and ob1 would crash on it. Hold messages back until then.
 */
void mca_btl_fabric_await_world(void)
{
    const bool *skipped = abi_variable("async_mpi_init");
    const volatile int32_t *state;

    if (skipped == NULL || !(*skipped || was_started_by_srun())) {
        return;
    }
    state = abi_find_symbol(skipped, "ompi_mpi_state");
    pml = abi_find_symbol(skipped, "mca_pml");
    if (state != NULL && *state == ABI_INITIALIZING && pml != NULL) {
        add_in_pml = pml->add_communicator;
        pml->add_communicator = add_communicator;
        mca_btl_fabric.awaits_world = true;
    }
}

#else

void mca_btl_fabric_await_world(void)
{
}

#endif

void mca_btl_fabric_watch_for_closing_barrier(void)
{
    const bool *skipped = abi_variable("async_mpi_finalize");

    if (skipped != NULL && !*skipped && !was_started_by_srun()) {
        mca_btl_fabric.mpi_state = abi_find_symbol(skipped, "ompi_mpi_state");
    }
}

/*
 * Whether this rank is in MPI_Finalize and has passed its barrier, so that no rank of the job waits
 * for a message any more. MPI_Finalized would give the wrong answer if an MPI session outlives
 * MPI_Finalize: it is still true when that session ends and btl_finalize runs, although no barrier
 * comes before that.
 */
bool mca_btl_fabric_is_behind_closing_barrier(void)
{
    return mca_btl_fabric.mpi_state != NULL && *mca_btl_fabric.mpi_state == ABI_FINALIZING;
}
