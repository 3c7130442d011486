/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Collectives on any number of ranks and hosts. The size is the message's, or one rank's block.
 * Besides the time of a call, each reports what the busiest host's link carried for it.
 */
#include "test/bench/bench.h"

#include <stdlib.h>
#include <string.h>

struct collective {
    const char *name;
    void (*call)(int count, int root);
    enum {
        ROOTED,
        TO_ALL,
        IN_BLOCKS,
        IN_PAIRS
    } shape;
};

static double *input, *output;
static int ranks;

static void expect(bool is_right)
{
    if (!is_right) {
        fail("wrong data");
    }
}

static void expect_sum(int count)
{
    expect(output[0] == ranks * (ranks + 1) / 2.0 && output[count - 1] == output[0]);
    output[0] = output[count - 1] = 0;
}

static void expect_blocks(int count)
{
    for (size_t from = 0; from < (size_t) ranks; from++) {
        expect(output[from * count] == (double) from + 1);
        output[from * count] = 0;
    }
}

static void barrier(int count, int root)
{
    (void) count, (void) root;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void bcast(int count, int root)
{
    MPI_Bcast(rank == root ? input : output, count, MPI_DOUBLE, root, MPI_COMM_WORLD);
    expect(rank == root || output[count - 1] == root + 1);
}

static void ibcast(int count, int root)
{
    MPI_Request request;

    MPI_Ibcast(rank == root ? input : output, count, MPI_DOUBLE, root, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(rank == root || output[count - 1] == root + 1);
}

static void reduce(int count, int root)
{
    MPI_Reduce(input, output, count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
    if (rank == root) {
        expect_sum(count);
    }
}

static void allreduce(int count, int root)
{
    (void) root;
    MPI_Allreduce(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    expect_sum(count);
}

static void iallreduce(int count, int root)
{
    MPI_Request request;

    (void) root;
    MPI_Iallreduce(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_sum(count);
}

static void reduce_scatter(int count, int root)
{
    (void) root;
    MPI_Reduce_scatter_block(input, output, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    expect_sum(count);
}

static void allgather(int count, int root)
{
    (void) root;
    MPI_Allgather(input, count, MPI_DOUBLE, output, count, MPI_DOUBLE, MPI_COMM_WORLD);
    expect_blocks(count);
}

static void alltoall(int count, int root)
{
    (void) root;
    MPI_Alltoall(input, count, MPI_DOUBLE, output, count, MPI_DOUBLE, MPI_COMM_WORLD);
    expect_blocks(count);
}

static void split(int count, int root)
{
    MPI_Comm part;

    (void) count, (void) root;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &part);
    MPI_Comm_free(&part);
}

static const struct collective collectives[] = {
    {"cluster-barrier", barrier, TO_ALL},
    {"cluster-bcast", bcast, ROOTED},
    {"cluster-ibcast", ibcast, ROOTED},
    {"cluster-reduce", reduce, ROOTED},
    {"cluster-allreduce", allreduce, TO_ALL},
    {"cluster-iallreduce", iallreduce, TO_ALL},
    {"cluster-reduce-scatter", reduce_scatter, IN_BLOCKS},
    {"cluster-allgather", allgather, IN_BLOCKS},
    {"cluster-alltoall", alltoall, IN_PAIRS},
    {"cluster-split", split, TO_ALL},
};

/* Returns the least that the busiest link must carry for a call, in one direction. Collective. */
static double least_bytes(const struct collective *collective, double bytes)
{
    MPI_Comm host;
    int neighbours = 0;
    double own[2];
    double hosts;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    MPI_Comm_free(&host);
    own[0] = 1.0 / neighbours;
    MPI_Allreduce(own, &hosts, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    own[0] = bytes * (ranks - neighbours) * (collective->shape == IN_PAIRS ? neighbours : 1);
    MPI_Allreduce(&own[0], &own[1], 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return collective->shape == ROOTED   ? bytes
           : collective->shape == TO_ALL ? 2 * bytes * (hosts - 1) / hosts
                                         : own[1];
}

/* The root moves on with each call, so that no rank runs ahead of the others for long. */
static void repeat(struct trial *trial, long times)
{
    const struct collective *collective = trial->state;
    static unsigned calls;

    for (long i = 0; i < times; i++) {
        collective->call((int) (trial->bytes / sizeof(double)), (int) (calls++ * 5 % ranks));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Uses a fixed root, because an average over all roots would hide a busy link. */
static void report_link(struct trial *trial, double least)
{
    static const char *const names[] = {"tx_bytes", "rx_bytes", "tx_packets"};
    const struct collective *collective = trial->state;
    int calls = least > 1e6 ? 1 : least > 3e4 ? 4 : 40;
    double counts[COUNT_OF(names)];
    double most[COUNT_OF(names)];

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        counts[i] = -link_statistic(names[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < calls; i++) {
        collective->call((int) (trial->bytes / sizeof(double)), 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        counts[i] = (counts[i] + link_statistic(names[i])) / calls;
    }
    MPI_Reduce(counts, most, COUNT_OF(names), MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        report(trial, "link", (most[0] > most[1] ? most[0] : most[1]) / least);
        report(trial, "packets", most[2]);
    }
}

/*
 * Connects all ranks before the timing. Each new root needs other connections, and opening one
 * takes as long as a hundred short calls.
 */
static void connect_all_pairs(void)
{
    for (int step = 1; step < ranks; step++) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % ranks, 0, NULL, 0, MPI_BYTE,
                     (rank + ranks - step) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

void measure_on_cluster(struct trial *trial)
{
    const struct collective *collective = collectives;
    size_t count = trial->bytes / sizeof(double);
    double least;
    double seconds;

    while (strncmp(trial->name, collective->name, strcspn(trial->name, ":")) != 0) {
        collective++;
    }
    ranks = rank_count();
    count *= collective->shape >= IN_BLOCKS ? ranks : 1;
    input = calloc(count, sizeof(double));
    output = calloc(count, sizeof(double));
    if (count == 0 || input == NULL || output == NULL) {
        fail("%s: the size is below 8 bytes, or beyond the memory", trial->name);
    }
    for (size_t i = 0; i < count; i++) {
        input[i] = rank + 1;
        /* Otherwise each root would fault these pages in during a timed call. */
        output[i] = -1;
    }
    trial->state = (void *) collective;
    connect_all_pairs();
    least = least_bytes(collective, (double) trial->bytes);
    seconds = time_repetitions(trial, repeat);
    report(trial, "value", seconds * MEGA);
    report(trial, "rate", 8 * least / seconds / MEGA);
    report_link(trial, least);
    trial->payload += rank == 0 ? trial->bytes : 0;
    free(input);
    free(output);
}
