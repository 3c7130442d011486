/* SPDX-License-Identifier: BSD-3-Clause */
/* A preloaded library that flips one bit of each 1025-byte message that MPI_Sendrecv receives. */
#include <mpi.h>

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    int result = PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                               recvtype, source, recvtag, comm, status);

    if (recvcount == 1025) {
        ((char *) recvbuf)[1024] ^= 1;
    }
    return result;
}
