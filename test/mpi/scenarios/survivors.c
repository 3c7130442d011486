/* SPDX-License-Identifier: BSD-3-Clause */
/* Under ULFM, the ranks that outlive the last one learn of its end and carry on. */
#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/cues.h"

/* Needs mpi.h first. */
#include <mpi-ext.h>

#ifdef OMPI_HAVE_MPI_EXT_FTMPI

static void expect_failed_peer(int status)
{
    int class = MPI_SUCCESS;

    MPI_Error_class(status, &class);
    CHECK(class == MPIX_ERR_PROC_FAILED, "a call that needs the lost rank gave class %d", class);
}

static void carry_on(MPI_Comm comm)
{
    int size = 0;
    int sum = 1;

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_size(comm, &size);
    CHECK(size == job.size - 1, "%d of %d ranks survived", size, job.size);
    for (int peer = 0; peer < size; peer++) {
        swap(comm, peer, 8, 1);
        swap(comm, peer, MIB, 2);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == size, "the survivors count %d of themselves, not %d", sum, size);
    check_path_counter(job.route[OTHER_HOST], "received_messages", 2, UNLIMITED);
    MPI_Barrier(comm);
}

/* Exits the process itself, because the usual final checks would wait for the lost rank. */
JOB_SCENARIO(survivors, FINAL)
{
    static uint8_t data[MIB];
    int lost = job.size - 1;
    MPI_Comm rest = MPI_COMM_NULL;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    exchange_with_all(8);
    pause_for_script();
    CHECK(job.rank != lost, "the last rank is still running");

    describe_step("waiting for the lost rank");
    if (job.rank == 0) {
        expect_failed_peer(MPI_Send(data, sizeof(data), MPI_BYTE, lost, 0, MPI_COMM_WORLD));
    }
    expect_failed_peer(MPI_Recv(NULL, 0, MPI_BYTE, lost, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (job.rank == 0) {
        give_cue("noticed");
    }

    describe_step("among the survivors");
    CHECK(MPIX_Comm_shrink(MPI_COMM_WORLD, &rest) == MPI_SUCCESS, "cannot shrink the job");
    counters_restart();
    carry_on(rest);
    MPI_Comm_free(&rest);
    counters_close();
    MPI_Finalize();
    tell_runner("rank %d survived", job.rank);
    exit(EXIT_SUCCESS);
}

#endif
