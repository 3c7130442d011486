// SPDX-License-Identifier: BSD-3-Clause
// Built twice: with -DLIBRARY as a shared library, and as the program that calls it.
#define OMPI_SKIP_MPICXX 1
#include <mpi.h>

namespace mesh {
int receive(int source);
}

#ifdef LIBRARY
int mesh::receive(int source)
{
    int number = 0;

    MPI_Recv(&number, 1, MPI_INT, source, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // line: receive
    return number;
}
#else
int main(int argc, char **argv)
{
    int rank = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return mesh::receive(rank ^ 1) + MPI_Finalize();
}
#endif
