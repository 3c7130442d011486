/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures for long and capped links, where a fixed amount of data could take minutes. */
#include "test/bench/bench.h"

#include <string.h>

enum {
    MOST_WINDOW_BYTES = 16 << 20,
    /* TCP needs about this many round trips to reach the rate of a long link. */
    WARMING_ROUND_TRIPS = 12
};

/* The tag of each message. */
enum phase {
    WARMING,
    WARM,
    MEASURED,
    LAST
};

static double time_round_trip(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();

    if (rank == 0) {
        MPI_Ssend(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return now() - start;
}

static void send_window(struct trial *trial, int window, enum phase phase)
{
    int bytes = (int) trial->bytes;
    MPI_Request requests[WINDOW];

    trial->payload += window * trial->bytes;
    if (window == 1) {
        MPI_Send(trial->out, bytes, MPI_BYTE, peer, phase, MPI_COMM_WORLD);
        return;
    }
    for (int i = 0; i < window; i++) {
        MPI_Isend(trial->out, bytes, MPI_BYTE, peer, phase, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
}

static void send_phase(struct trial *trial, int window, enum phase phase, double seconds)
{
    double end = now() + seconds;

    do {
        send_window(trial, window, phase);
    } while (now() < end);
}

/* Returns MB/s. The receiver does the timing, because a send ends as soon as its data is queued. */
static double receive_stream(struct trial *trial, int window)
{
    MPI_Request requests[WINDOW];
    MPI_Status statuses[WINDOW];
    double start = 0;
    double bytes = 0;

    do {
        for (int i = 0; i < window; i++) {
            MPI_Irecv(trial->in, (int) trial->bytes, MPI_BYTE, peer, MPI_ANY_TAG, MPI_COMM_WORLD,
                      &requests[i]);
        }
        MPI_Waitall(window, requests, statuses);
        if (statuses[0].MPI_TAG == WARM) {
            /* The sender waits for this go-ahead, so no timed message arrives before `start`. */
            start = now();
            MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        } else if (statuses[0].MPI_TAG != WARMING) {
            bytes += (double) (window * trial->bytes);
        }
    } while (statuses[0].MPI_TAG != LAST);
    return bytes / (now() - start) / MEGA;
}

/* Unlike in the measure "bandwidth", the receiver never answers. */
static void measure_one_way(struct trial *trial, int window)
{
    double warming = trial->seconds + WARMING_ROUND_TRIPS * time_round_trip();
    double rate = 0;

    if (rank == 0) {
        send_phase(trial, window, WARMING, warming);
        send_window(trial, window, WARM);
        MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        send_phase(trial, window, MEASURED, 2 * warming);
        send_window(trial, window, LAST);
    } else {
        rate = receive_stream(trial, window);
        check_pattern(trial->in, 0, trial->bytes);
    }
    MPI_Bcast(&rate, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
    report(trial, "value", rate);
}

void measure_stream(struct trial *trial)
{
    measure_one_way(trial, 1);
}

void measure_stream_windows(struct trial *trial)
{
    measure_one_way(trial, window_within(MOST_WINDOW_BYTES, trial->bytes));
}

/* Returns Mbit/s, on rank 0. */
static double transfer_once(struct trial *trial)
{
    memset(trial->in, 0, trial->bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();

    if (rank == 0) {
        trial->channel->receive(trial->in, trial->bytes, 1);
    } else {
        trial->channel->send(trial->out, trial->bytes, 1);
        trial->payload += trial->bytes;
    }
    double seconds = now() - start;

    if (rank == 0) {
        check_pattern(trial->in, 0, trial->bytes);
    }
    return 8 * (double) trial->bytes / seconds / MEGA;
}

void measure_transfer(struct trial *trial)
{
    report(trial, "value", transfer_once(trial));
    report(trial, "second", transfer_once(trial));
}
