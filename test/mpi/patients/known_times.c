/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A program that waits in two MPI calls, and times them itself. Rank 2 works 20% longer than the
 * others before the first call, and rank 0 works alone before the second. The work is a sleep,
 * whose length stays accurate on a busy machine.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    double times[3] = {0}; /* in each of the two calls, and in total */
    int rank = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    times[2] = -MPI_Wtime();
    for (int round = 0; round < 100; round++) {
        usleep(rank == 2 ? 120000 : 100000);
        times[0] -= MPI_Wtime();
        MPI_Barrier(MPI_COMM_WORLD); /* line: barrier */
        times[0] += MPI_Wtime();
        usleep(rank == 0 && argc > 1 ? 50000 : 0);
        times[1] -= MPI_Wtime();
        MPI_Bcast(&round, 1, MPI_INT, 0, MPI_COMM_WORLD); /* line: bcast */
        times[1] += MPI_Wtime();
    }
    times[2] += MPI_Wtime();
    printf("test: times %f %f %f\n", times[0], times[1], times[2]);
    MPI_Finalize();
    return 0;
}
