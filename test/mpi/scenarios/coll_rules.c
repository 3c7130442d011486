/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Collectives whose behaviour coll/fabric must preserve, and corner cases of those that it serves.
 */
#include <limits.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

static long digest(const void *data, size_t size)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const uint8_t *) data)[i]) * 0x100000001b3U;
    }
    return (long) (hash >> 2);
}

/* The runner compares the bits between ranks and between jobs. */
JOB_SCENARIO(floating_sums, TWO_SIDED)
{
    const size_t count = 50000;
    double *terms = allocate(count, sizeof(*terms));
    double *sums = allocate(count + 100, sizeof(*sums));
    MPI_Request request = MPI_REQUEST_NULL;

    for (size_t i = 0; i < count; i++) {
        terms[i] = 1.0 / (double) (1 + (i * 7 + (size_t) job.rank * 13) % 101);
    }
    MPI_Allreduce(terms, sums, (int) count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Iallreduce(terms, sums + count, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    tell_runner("bits %ld", digest(sums, (count + 100) * sizeof(*sums)));
    claim(job.route[OTHER_HOST], ANY_BYTES, KIB);
    free(terms);
    free(sums);
}

/* Composes maps x -> ax + b, for which the order matters and the grouping does not. */
static void compose(void *from, void *into, int *count, MPI_Datatype *type)
{
    const uint32_t *first = from;
    uint32_t *second = into;

    (void) type;
    for (int i = 0; i < *count; i++, first += 2, second += 2) {
        second[1] += second[0] * first[1];
        second[0] *= first[0];
    }
}

JOB_SCENARIO(ordered_reduction, TWO_SIDED)
{
    uint32_t own[] = {3 + 2 * (uint32_t) job.rank, 1};
    uint32_t expected[] = {1, 0};
    MPI_Op op = MPI_OP_NULL;

    for (uint32_t rank = 0; rank < (uint32_t) job.size; rank++) {
        expected[0] *= 3 + 2 * rank;
        expected[1] = expected[1] * (3 + 2 * rank) + 1;
    }
    MPI_Op_create(compose, false, &op);
    MPI_Allreduce(MPI_IN_PLACE, own, 1, MPI_2INT, op, MPI_COMM_WORLD);
    same_check(own, expected, sizeof(own));
    MPI_Op_free(&op);
}

/* Open MPI makes nonblocking calls of its own for MPI_Comm_idup, at moments that differ by rank. */
JOB_SCENARIO(blocking_calls_beside_idup, TWO_SIDED)
{
    for (int round = 0; round < 10; round++) {
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Request request = MPI_REQUEST_NULL;

        MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
        for (int i = 0; i < 5; i++) {
            int sum = job.rank + i;

            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            CHECK(sum == job.size * (job.size - 1) / 2 + i * job.size, "the sum is %d", sum);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(copy);
        MPI_Comm_free(&copy);
    }
}

JOB_SCENARIO(barrier_waits_for_all, TWO_SIDED)
{
    for (int late = 0; late < job.size; late++) {
        MPI_Request request = MPI_REQUEST_NULL;
        int is_over = 0;

        if (job.rank != late) {
            MPI_Ibarrier(MPI_COMM_WORLD, &request);
        }
        for (int i = 0; i < 10; i++) {
            meet();
        }
        if (job.rank != late) {
            MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
            CHECK(!is_over, "the barrier has ended without rank %d", late);
        }
        meet();
        if (job.rank == late) {
            MPI_Ibarrier(MPI_COMM_WORLD, &request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

JOB_SCENARIO(many_calls_under_way, TWO_SIDED)
{
    enum {
        CALLS = 500
    };
    MPI_Request requests[CALLS];
    int sums[CALLS];
    long least_growth = LONG_MAX;

    /* A leak shows in every round. Open MPI's pools grow only when more calls overlap than before.
     */
    for (int round = 0; round < 6; round++) {
        long heap = heap_bytes();
        long growth;

        for (int i = 0; i < CALLS; i++) {
            sums[i] = i + job.rank;
            MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                           &requests[i]);
        }
        MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < CALLS; i++) {
            CHECK(sums[i] == job.size * (job.size - 1) / 2 + i * job.size, "sum %d is wrong", i);
        }
        growth = heap_bytes() - heap;
        least_growth = growth < least_growth ? growth : least_growth;
    }
    measure("heap_growth_per_call", least_growth / CALLS);
}

/* A receiver with too small a buffer gets the error, and the others do not hang. */
JOB_SCENARIO(truncated_broadcast, TWO_SIDED)
{
    int numbers[2] = {job.rank, job.rank};
    bool is_short = job.rank == job.size - 1;
    MPI_Comm comm = MPI_COMM_NULL;
    int class = 0;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Bcast(numbers, is_short ? 1 : 2, MPI_INT, 0, comm), &class);
    CHECK(class == (is_short ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "the error class is %d", class);
    CHECK(numbers[1] == (is_short ? job.rank : 0), "the second number is %d", numbers[1]);
    MPI_Comm_free(&comm);
}

JOB_SCENARIO(collectives_beyond_2_gib, TWO_SIDED)
{
    const size_t count = (2048 * MIB + 40 * KIB) / sizeof(uint64_t);
    uint64_t *words = allocate(count, sizeof(*words));
    uint64_t ranks = (uint64_t) job.size;

    for (size_t i = 0; job.rank == 1 && i < count; i++) {
        words[i] = i;
    }
    MPI_Bcast(words, (int) count, MPI_UINT64_T, 1, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, words, (int) count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; i < count; i++) {
        CHECK(words[i] == i * ranks, "word %zu is wrong", i);
    }
    claim(job.route[OTHER_HOST], ANY_BYTES, 2048 * MIB);
    free(words);
}

JOB_SCENARIO(many_floating_sums, TWO_SIDED)
{
    for (int round = 0; round < 1000; round++) {
        double sum = round;

        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        CHECK(sum == (double) round * job.size, "the sum is %g", sum);
    }
}
