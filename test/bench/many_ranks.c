/* SPDX-License-Identifier: BSD-3-Clause */
/* Measures in which a rank talks to every other at once. */
#include "test/bench/bench.h"

#include <stdlib.h>
#include <string.h>

enum {
    INCAST_BYTES_PER_RANK = 128 << 10
};

/* A block for each rank. */
struct inbox {
    char *blocks;
    MPI_Request *requests; /* two for each rank */
};

static struct inbox open_inbox(const struct trial *trial)
{
    struct inbox inbox = {malloc(rank_count() * trial->bytes),
                          calloc(2 * (size_t) rank_count(), sizeof(MPI_Request))};

    if (!inbox.blocks || !inbox.requests) {
        fail("out of memory");
    }
    memset(inbox.blocks, 0, rank_count() * trial->bytes);
    return inbox;
}

static void check_inbox(const struct trial *trial, const struct inbox *inbox)
{
    for (peer = 0; peer < rank_count(); peer++) {
        if (peer != rank) {
            check_pattern(inbox->blocks + peer * trial->bytes, 0, trial->bytes);
        }
    }
}

static void close_inbox(struct inbox *inbox)
{
    free(inbox->blocks);
    free(inbox->requests);
}

static void post_receives(const struct trial *trial, struct inbox *inbox)
{
    for (int step = 1; step < rank_count(); step++) {
        int from = (rank + step) % rank_count();

        MPI_Irecv(inbox->blocks + from * trial->bytes, (int) trial->bytes, MPI_BYTE, from, 0,
                  MPI_COMM_WORLD, &inbox->requests[step - 1]);
    }
}

/* MPI_Alltoall may forward small blocks, and then connects only a few of the pairs. */
static double time_alltoall(struct trial *trial)
{
    struct inbox inbox = open_inbox(trial);
    int others = rank_count() - 1;

    MPI_Barrier(MPI_COMM_WORLD);
    double times[2] = {-now()};

    post_receives(trial, &inbox);
    for (int step = 1; step <= others; step++) {
        MPI_Isend(trial->out, (int) trial->bytes, MPI_BYTE, (rank + step) % rank_count(), 0,
                  MPI_COMM_WORLD, &inbox.requests[others + step - 1]);
    }
    MPI_Waitall(2 * others, inbox.requests, MPI_STATUSES_IGNORE);
    times[1] = now();

    /* The time runs from the earliest start of any rank to the latest end. */
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    check_inbox(trial, &inbox);
    close_inbox(&inbox);
    /* Whatever the layout, half of the ranks or more are on other hosts. */
    trial->payload += trial->bytes * (size_t) (rank_count() / 2);
    return (times[0] + times[1]) * 1e3;
}

void measure_first_alltoall(struct trial *trial)
{
    report(trial, "value", time_alltoall(trial));
    report(trial, "second", time_alltoall(trial));
}

/* As when a program hands out its input. Each send may have to wait for a new connection. */
void measure_first_sends(struct trial *trial)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();

    if (rank == 0) {
        for (int to = 1; to < rank_count(); to++) {
            MPI_Ssend(trial->out, (int) trial->bytes, MPI_BYTE, to, 0, MPI_COMM_WORLD);
        }
        trial->payload += trial->bytes * (size_t) (rank_count() / 2);
    } else {
        MPI_Recv(trial->in, (int) trial->bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        peer = 0;
        check_pattern(trial->in, 0, trial->bytes);
    }
    report(trial, "value", (now() - start) * 1e3);
}

static void send_to_rank_0(struct trial *trial, long times)
{
    struct inbox *inbox = trial->state;
    long count = times * window_within(INCAST_BYTES_PER_RANK, trial->bytes);
    int go = 0;

    /* Rank 0 may be the last to leave a barrier, and would receive there with its clock stopped. */
    MPI_Bcast(&go, 1, MPI_INT, 0, MPI_COMM_WORLD);
    for (long i = 0; i < count; i++) {
        if (rank == 0) {
            post_receives(trial, inbox);
            MPI_Waitall(rank_count() - 1, inbox->requests, MPI_STATUSES_IGNORE);
        } else {
            MPI_Send(trial->out, (int) trial->bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
    }
    trial->payload += rank >= rank_count() / 2 ? count * trial->bytes : 0;
}

void measure_incast(struct trial *trial)
{
    struct inbox inbox = rank == 0 ? open_inbox(trial) : (struct inbox){0};

    trial->state = &inbox;
    report(trial, "value", time_repetitions(trial, send_to_rank_0) * 1e3);
    trial->state = NULL;
    if (rank == 0) {
        check_inbox(trial, &inbox);
    }
    close_inbox(&inbox);
}
