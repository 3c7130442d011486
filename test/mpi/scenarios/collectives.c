/* SPDX-License-Identifier: BSD-3-Clause */
/* Collective operations, blocking and not. */
#include "test/mpi/scenarios/scenario.h"

/* Whatever the algorithm, the root's data has to enter every other host at least once. */
static void claim_spread(int root, size_t size)
{
    bool leads_host = job.rank % job.ranks_per_host == 0;

    if (job.size <= job.ranks_per_host ? job.rank != root
                                       : leads_host && distance_to(root) == OTHER_HOST) {
        claim(path_to(root), ANY_BYTES, size);
    }
}

static void broadcast(int root, size_t size, bool blocking)
{
    struct buffer data = job.rank == root ? buffer_filled(size, size) : buffer_blank(size);
    MPI_Request request = MPI_REQUEST_NULL;

    if (blocking) {
        MPI_Bcast(data.data, (int) size, MPI_BYTE, root, MPI_COMM_WORLD);
    } else {
        MPI_Ibcast(data.data, (int) size, MPI_BYTE, root, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    buffer_consume(data, size);
    claim_spread(root, size);
}

static void check_sums(const uint64_t *sums, size_t count)
{
    uint64_t ranks = (uint64_t) job.size;

    for (size_t i = 0; i < count; i++) {
        CHECK(sums[i] == (i + 1) * ranks * (ranks + 1) / 2, "sum %zu is wrong", i);
    }
}

static void reduce(int root, size_t size)
{
    size_t count = size / sizeof(uint64_t);
    uint64_t *terms = allocate(count, sizeof(*terms));
    uint64_t *sums = allocate(count, sizeof(*sums));

    for (size_t i = 0; i < count; i++) {
        terms[i] = (i + 1) * (uint64_t) (job.rank + 1);
    }
    MPI_Reduce(terms, sums, (int) count, MPI_UINT64_T, MPI_SUM, root, MPI_COMM_WORLD);
    check_sums(sums, job.rank == root ? count : 0);
    MPI_Allreduce(MPI_IN_PLACE, terms, (int) count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    check_sums(terms, count);
    claim_spread(root, size);
    free(sums);
    free(terms);
}

static void consume_blocks(struct buffer blocks, int to, size_t size)
{
    for (int from = 0; from < job.size; from++) {
        pattern_check(blocks.data + (size_t) from * size, size, message_seed(from, to, 0, size));
    }
    buffer_free(blocks);
}

static void gather_and_scatter(int root, size_t size)
{
    uint64_t seed = message_seed(job.rank, root, 0, size);
    struct buffer own = buffer_filled(size, seed);
    struct buffer returned = buffer_blank(size);
    struct buffer all = buffer_blank(size * (size_t) job.size);
    int count = (int) size;

    MPI_Gather(own.data, count, MPI_BYTE, all.data, count, MPI_BYTE, root, MPI_COMM_WORLD);
    MPI_Scatter(all.data, count, MPI_BYTE, returned.data, count, MPI_BYTE, root, MPI_COMM_WORLD);
    buffer_consume(returned, seed);
    memset(all.data, BLANK, all.size);
    MPI_Allgather(own.data, count, MPI_BYTE, all.data, count, MPI_BYTE, MPI_COMM_WORLD);
    consume_blocks(all, root, size);
    buffer_consume(own, seed);
    claim_spread(root, 2 * size);
}

static void all_to_all(size_t size)
{
    struct buffer out = buffer_blank(size * (size_t) job.size);
    struct buffer in = buffer_blank(out.size);

    for (int to = 0; to < job.size; to++) {
        pattern_fill(out.data + (size_t) to * size, size, message_seed(job.rank, to, 0, size));
        if (distance_to(to) == OTHER_HOST) {
            claim(path_to(to), ANY_BYTES, size);
        }
    }
    MPI_Alltoall(out.data, (int) size, MPI_BYTE, in.data, (int) size, MPI_BYTE, MPI_COMM_WORLD);
    consume_blocks(in, job.rank, size);
    buffer_free(out);
}

JOB_SCENARIO(collectives, TWO_SIDED)
{
    const size_t sizes[] = {8, 5000, 160 * KIB};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int root = (job.size - 1) * (int) i / 2;

        describe_step("collectives of %zu bytes, root %d", sizes[i], root);
        broadcast(root, sizes[i], true);
        broadcast(root, sizes[i], false);
        reduce(root, sizes[i]);
        gather_and_scatter(root, sizes[i]);
        all_to_all(sizes[i]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
