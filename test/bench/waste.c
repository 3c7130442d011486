/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures what a transport costs, other than time, when one rank is far ahead of another. */
#include "test/bench/bench.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    QUICK_STEPS = 8,
    LONG_STEPS = 2,
    LONG_STEP_SECONDS = 4,
    MESSAGES_AHEAD = 2000
};

static void exchange_behind(struct trial *trial, useconds_t absence)
{
    MPI_Request requests[2];

    MPI_Irecv(trial->in, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(trial->out, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    usleep(absence);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    trial->payload += trial->bytes;
}

void measure_long_step(struct trial *trial)
{
    for (int step = 0; step < QUICK_STEPS; step++) {
        exchange_behind(trial, 20000);
    }
    double before = link_statistic("tx_bytes");

    for (int step = 0; step < LONG_STEPS; step++) {
        exchange_behind(trial, LONG_STEP_SECONDS * (useconds_t) MEGA);
    }
    report(trial, "value", (link_statistic("tx_bytes") - before) / LONG_STEPS / MEGA);
    check_pattern(trial->in, 0, trial->bytes);
}

/*
 * Rank 0 polls for a second before it posts a receive, so its transport has to accept the messages
 * that arrive meanwhile.
 */
void measure_run_ahead(struct trial *trial)
{
    struct rusage usage;
    int found = 0;

    for (double start = now(); rank == 0 && now() - start < 1;) {
        MPI_Iprobe(peer, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < MESSAGES_AHEAD; i++) {
        if (rank == 0) {
            MPI_Recv(trial->in, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        } else {
            MPI_Send(trial->out, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
            trial->payload += trial->bytes;
        }
    }
    getrusage(RUSAGE_SELF, &usage);
    report(trial, "value", (double) usage.ru_maxrss / 1024);
    if (rank == 0) {
        check_pattern(trial->in, 0, trial->bytes);
    }
}
