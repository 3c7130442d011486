/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How long the last message of a burst takes to arrive when its sender goes on to compute.
 * A transport that holds it until the next MPI call shows the whole time of the computation.
 */
#include "test/bench/bench.h"

enum {
    BURST = 32,
    FEWEST_SAMPLES = 20,
    MOST_SAMPLES = 4096
};

static const double compute_seconds = 0.008;

/* The length varies, so that the bursts do not keep step with a transport's timer. */
static void compute(size_t sample)
{
    double end = now() + compute_seconds + (double) (sample * 37 % 100) * 1e-5;

    while (now() < end) {
    }
}

/* Returns the time at which the last message was handed to MPI. */
static double send_burst(struct trial *trial, bool blocking, size_t sample)
{
    MPI_Request requests[BURST];
    double last = 0;

    MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < BURST; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (i == BURST - 1) {
            last = now();
        }
        if (blocking) {
            MPI_Send(trial->out, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
        } else {
            MPI_Isend(trial->out, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                      &requests[i]);
        }
    }
    compute(sample);
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
    trial->payload += BURST * trial->bytes;
    return last;
}

/* Returns the time at which the last message arrived. */
static double receive_burst(struct trial *trial)
{
    MPI_Request requests[BURST];

    for (int i = 0; i < BURST; i++) {
        MPI_Irecv(trial->in, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Send(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
    return now();
}

static void measure_tail(struct trial *trial, bool blocking)
{
    static double times[MOST_SAMPLES];
    static double delays[MOST_SAMPLES];
    size_t count = FEWEST_SAMPLES + (size_t) (trial->seconds / compute_seconds);

    count = count < MOST_SAMPLES ? count : MOST_SAMPLES;
    for (size_t i = 0; i < count; i++) {
        times[i] = rank == 0 ? -send_burst(trial, blocking, i) : receive_burst(trial);
    }
    MPI_Allreduce(times, delays, (int) count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    report(trial, "value", percentile(delays, count, 50) * MEGA);
    report(trial, "p90", percentile(delays, count, 90) * MEGA);
    if (rank == 1) {
        check_pattern(trial->in, 0, trial->bytes);
    }
}

void measure_tail_send(struct trial *trial)
{
    measure_tail(trial, true);
}

void measure_tail_isend(struct trial *trial)
{
    measure_tail(trial, false);
}
