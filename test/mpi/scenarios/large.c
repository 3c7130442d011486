/* SPDX-License-Identifier: BSD-3-Clause */
/* Large messages, by each of ob1's three protocols. The runner sets btl_fabric_flags to choose. */
#include "test/mpi/scenarios/scenario.h"

/* Returns how many bytes went from pair->from to pair->to. */
static size_t transfer_large(const struct pair *pair)
{
    const size_t sizes[] = {
        EAGER_LIMIT_OF_BOTH + 1, 256 * KIB - 1, 256 * KIB + 1, MIB, MIB + 1, 9 * MIB + 3};
    size_t total = 0;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        transfer(pair, MPI_Isend, sizes[i]);
        total += sizes[i];
    }
    return total;
}

static void check_provider_rdma(const struct pair *pair)
{
    if (pair->distance != SAME_PROCESS) {
        check_counter(pair->path, "rdma_posts", 1, UNLIMITED);
    }
}

PAIR_SCENARIO(large_by_get, TWO_SIDED)
{
    size_t total = transfer_large(pair);

    check_path_counter(pair->path, "put_messages", 0, 0);
    if (pair->receives) {
        check_path_counter(pair->path, "get_bytes", total, total);
    }
    /* Data that is pushed needs no read. In packets, it would fill more than this many. */
    int has_pushed = pair->sends && has_pushed_since_restart();

    if (has_pushed) {
        check_counter(pair->path, "packets_sent", 0, total / (256 * KIB));
    }
    if (pair->sends && !pair->receives) {
        MPI_Send(&has_pushed, 1, MPI_INT, pair->to, 0, MPI_COMM_WORLD);
    } else if (pair->receives && !pair->sends) {
        MPI_Recv(&has_pushed, 1, MPI_INT, pair->from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (pair->receives && !has_pushed) {
        check_provider_rdma(pair);
    }
}

PAIR_SCENARIO(large_by_put, TWO_SIDED)
{
    size_t total = transfer_large(pair);

    check_path_counter(pair->path, "get_messages", 0, 0);
    if (pair->sends) {
        /* ob1 may send the start of each message as fragments. */
        check_path_counter(pair->path, "put_bytes", total / 2, total);
        check_provider_rdma(pair);
    }
}

PAIR_SCENARIO(large_by_fragments, TWO_SIDED)
{
    transfer_large(pair);
    check_path_counter(pair->path, "get_messages", 0, 0);
    check_path_counter(pair->path, "put_messages", 0, 0);
    check_counter(pair->path, "rdma_posts", 0, 0);
}

/* One message too long for 32 bits. Takes twice its size in memory. */
PAIR_SCENARIO(past_4_gib, TWO_SIDED)
{
    const int words = (1 << 29) + 12345;
    const size_t size = (size_t) words * sizeof(uint64_t);
    struct buffer out = buffer_filled(pair->sends ? size : 0, size);
    struct buffer in = buffer_blank(pair->receives ? size : 0);
    MPI_Status status;
    int count = 0;

    meet();
    MPI_Sendrecv(out.data, pair->sends ? words : 0, MPI_UINT64_T,
                 pair->sends ? pair->to : MPI_PROC_NULL, 0, in.data, pair->receives ? words : 0,
                 MPI_UINT64_T, pair->receives ? pair->from : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                 &status);
    MPI_Get_count(&status, MPI_UINT64_T, &count);
    CHECK((size_t) count * sizeof(uint64_t) == in.size, "%d words arrived", count);
    claim(pair->path, ANY_BYTES, out.size);
    meet();
    buffer_free(out);
    buffer_consume(in, size);
}
