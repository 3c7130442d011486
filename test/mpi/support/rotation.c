/* SPDX-License-Identifier: BSD-3-Clause */
/* A short test of a window. It does not use MPI_COMM_WORLD, which a session lacks. */
#include "test/mpi/support/rotation.h"

#include "test/mpi/support/check.h"

void rotate_in_window(MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win win = MPI_WIN_NULL;
    int memory = 1000;
    int seen = 0;
    int rank = 0;
    int size = 0;
    int next;

    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    next = (rank + 1) % size;
    MPI_Win_create(&memory, sizeof(memory), 1, MPI_INFO_NULL, comm, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Accumulate(&next, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(next, win);
    MPI_Rget(&seen, 1, MPI_INT, next, 0, 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(*.MPI-Checker)
    MPI_Win_unlock(next, win);
    MPI_Win_free(&win);
    CHECK(seen == 1000 + next && memory == 1000 + rank, "the window holds %d, and the next %d",
          memory, seen);
}
