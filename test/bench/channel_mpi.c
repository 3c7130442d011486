/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel over MPI: blocking calls for one message, nonblocking ones for a window. */
#include "test/bench/bench.h"

static void send_messages(const void *buffer, size_t bytes, int count)
{
    MPI_Request requests[WINDOW];

    if (count == 1) {
        MPI_Send(buffer, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        return;
    }
    for (int i = 0; i < count; i++) {
        MPI_Isend(buffer, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void receive_messages(void *buffer, size_t bytes, int count)
{
    MPI_Request requests[WINDOW];

    if (count == 1) {
        MPI_Recv(buffer, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    for (int i = 0; i < count; i++) {
        MPI_Irecv(buffer, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

const struct channel *mpi_channel(void)
{
    static const struct channel channel = {.send = send_messages, .receive = receive_messages};

    return &channel;
}
