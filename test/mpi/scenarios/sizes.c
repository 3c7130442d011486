/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages of every size near a point where the plugin or ob1 changes protocol. */
#include "test/mpi/scenarios/scenario.h"

/* A limit may apply before or after the headers are added, so each sweep starts well below it. */
enum {
    BELOW = 112,
    ABOVE = 2,
    SMALL_LIMIT = 300,
    MAX_SIZES = 2048
};

struct sizes {
    size_t size[MAX_SIZES];
    size_t count;
};

static void add_range(struct sizes *sizes, size_t first, size_t last)
{
    for (size_t size = first; size <= last; size++) {
        CHECK(sizes->count < MAX_SIZES, "too many sizes");
        sizes->size[sizes->count++] = size;
    }
}

static const struct sizes *sizes_near_switches(void)
{
    /*
     * The limits, in order: a buffer class and a shm packet; a NIC's packet; one message to a
     * batch; too long to be held; the eager limits; a packet; a fragment.
     */
    const size_t message_limits[] = {4 * KIB,
                                     16 * KIB,
                                     31 * KIB,
                                     65 * KIB,
                                     EAGER_LIMIT_OF_SHM,
                                     EAGER_LIMIT_OF_BOTH,
                                     128 * KIB,
                                     btl_parameter("max_send_size")};
    /* The sizes of RDMA chunks, which have no header. */
    const size_t rdma_limits[] = {256 * KIB, 512 * KIB, MIB};
    static struct sizes sizes;
    size_t eager_limit = btl_parameter("eager_limit");

    CHECK(!job.has_plugin || eager_limit == EAGER_LIMIT_OF_SHM
              || eager_limit == EAGER_LIMIT_OF_BOTH,
          "no sweep covers the eager limit of %zu", eager_limit);
    sizes.count = 0;
    /*
     * This range covers the providers' inject sizes, ob1's inline limit and the smallest buffer
     * class.
     */
    add_range(&sizes, 0, SMALL_LIMIT);
    for (size_t i = 0; i < COUNT_OF(message_limits); i++) {
        add_range(&sizes, message_limits[i] - BELOW, message_limits[i] + ABOVE);
    }
    for (size_t i = 0; i < COUNT_OF(rdma_limits); i++) {
        add_range(&sizes, rdma_limits[i] - 1, rdma_limits[i] + 1);
    }
    return &sizes;
}

static void bounce_each_size(const struct pair *pair, start_send_fn *start)
{
    const struct sizes *sizes = sizes_near_switches();

    for (size_t i = 0; i < sizes->count; i++) {
        round_trip(pair, start, sizes->size[i]);
    }
    if (pair->sends || pair->receives) {
        check_path_counter(pair->path, "received_messages", sizes->count, UNLIMITED);
    }
}

/* One message at a time, so that small ones leave at once. */
PAIR_SCENARIO(sizes, TWO_SIDED)
{
    bounce_each_size(pair, MPI_Isend);
    if (pair->sends) {
        check_path_counter(pair->path, "immediate_messages", SMALL_LIMIT / 2, UNLIMITED);
    }
}

/* A rendezvous has a longer header, which shifts every point at which the protocol changes. */
PAIR_SCENARIO(sizes_synchronous, TWO_SIDED)
{
    bounce_each_size(pair, MPI_Issend);
}

/* All at once under one tag, in a scattered order: no protocol may overtake another. */
PAIR_SCENARIO(sizes_in_one_burst, TWO_SIDED)
{
    enum {
        STRIDE = 7919
    };
    const struct sizes *sizes = sizes_near_switches();
    struct message *messages = allocate(2 * sizes->count, sizeof(*messages));
    size_t count = 0;

    for (size_t i = 0; pair->sends && i < sizes->count; i++) {
        messages[count++] =
            start_send(MPI_Isend, pair->to, 0, sizes->size[i * STRIDE % sizes->count]);
    }
    for (size_t i = 0; pair->receives && i < sizes->count; i++) {
        messages[count++] = start_receive(pair->from, 0, sizes->size[i * STRIDE % sizes->count]);
    }
    finish_all(messages, count);
    free(messages);
}

/* One size of each protocol, between all ranks at once. */
JOB_SCENARIO(all_pairs, TWO_SIDED)
{
    const size_t sizes[] = {0, 8, 257, 4 * KIB + 1, 40 * KIB, 300 * KIB + 3};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        exchange_with_all(sizes[i]);
    }
}
