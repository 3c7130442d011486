/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures of collectives that are called back to back. The size is what one rank gives to one
 * other rank.
 */
#include "test/bench/bench.h"

#include <string.h>

enum {
    REDUCES_IN_A_ROW = 4
};

static void allreduce(struct trial *trial, long times)
{
    for (long i = 0; i < times; i++) {
        MPI_Allreduce(trial->out, trial->in, (int) (trial->bytes / sizeof(uint32_t)), MPI_UINT32_T,
                      MPI_SUM, MPI_COMM_WORLD);
    }
    trial->payload += times * trial->bytes;
}

void measure_allreduce(struct trial *trial)
{
    if (trial->bytes % sizeof(uint32_t) != 0) {
        fail("%s: the size is not a multiple of %zu", trial->name, sizeof(uint32_t));
    }
    report(trial, "value", time_repetitions(trial, allreduce) * MEGA);

    /* The pattern's bytes are below 128, so their sums carry nothing into the next byte. */
    for (size_t i = 0; i < trial->bytes; i++) {
        trial->in[i] = (char) (trial->in[i] - trial->out[i]);
    }
    check_pattern(trial->in, 0, trial->bytes);
}

/*
 * Reports the mean. Rare long waits dominate a mean, so this measure runs thirty times as long as
 * the others. All ranks but rank 1 contribute zeroes, so the result is rank 1's pattern.
 */
void measure_reduce(struct trial *trial)
{
    int count = (int) (trial->bytes / sizeof(uint32_t));
    double start = now();
    long calls = 0;

    if (rank != 1) {
        memset(trial->out, 0, trial->bytes);
    }
    for (int goes_on = 1; goes_on;) {
        for (int i = 0; i < REDUCES_IN_A_ROW; i++, calls++) {
            MPI_Reduce(trial->out, trial->in, count, MPI_UINT32_T, MPI_BXOR, 0, MPI_COMM_WORLD);
        }
        goes_on = now() - start < 30 * trial->seconds;
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    report(trial, "value", (now() - start) / (double) calls * 1e3);
    trial->payload += rank == 1 ? calls * trial->bytes : 0;
    if (rank == 0) {
        peer = 1;
        check_pattern(trial->in, 0, count * sizeof(uint32_t));
    }
}

static void alltoall(struct trial *trial, long times)
{
    int bytes = (int) trial->bytes;

    for (long i = 0; i < times; i++) {
        MPI_Alltoall(trial->out, bytes, MPI_BYTE, trial->in, bytes, MPI_BYTE, MPI_COMM_WORLD);
    }
    trial->payload += times * trial->bytes;
}

void measure_alltoall(struct trial *trial)
{
    report(trial, "value", time_repetitions(trial, alltoall) * MEGA);

    /* The peer's block number `rank` has landed in our block number `peer`. */
    for (size_t i = 0; i < trial->bytes; i++) {
        trial->in[rank * trial->bytes + i] = trial->in[peer * trial->bytes + i];
    }
    check_pattern(trial->in, rank * trial->bytes, trial->bytes);
}

/*
 * The root alternates. A fixed root would run ahead, and the result would be a rate, not a latency.
 */
static void broadcast_from_each(struct trial *trial, long times)
{
    for (long i = 0; i < 2 * times; i++) {
        int root = (int) (i % 2);

        MPI_Bcast(root == rank ? trial->out : trial->in, (int) trial->bytes, MPI_BYTE, root,
                  MPI_COMM_WORLD);
    }
    trial->payload += times * trial->bytes;
}

void measure_broadcast(struct trial *trial)
{
    report(trial, "value", time_repetitions(trial, broadcast_from_each) / 2 * MEGA);
    check_pattern(trial->in, 0, trial->bytes);
}

static void count_ranks(struct trial *trial, long times)
{
    const uint64_t one = 1;
    uint64_t sum = 0;
    int ranks = rank_count();

    for (long i = 0; i < times; i++) {
        MPI_Allreduce(&one, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
        if (sum != (uint64_t) ranks) {
            fail("wrong data");
        }
    }
    /* Whatever the algorithm, this much crosses between the hosts. */
    trial->payload += rank == 0 ? times * sizeof(sum) : 0;
}

void measure_crowd(struct trial *trial)
{
    report(trial, "value", time_repetitions(trial, count_ranks) * MEGA);
}
