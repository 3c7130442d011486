/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks when links open, and how many. Each of these scenarios must come first in its job. */
#include <inttypes.h>

#include "test/mpi/scenarios/scenario.h"

static void check_links(uint64_t expected)
{
    meet();
    uint64_t links = links_so_far();

    CHECK(links == expected, "this rank has had %" PRIu64 " links, not %" PRIu64, links, expected);
    meet();
}

static uint64_t links_for(int peer)
{
    return peer != job.rank && path_to(peer) != OTHER_BTL;
}

JOB_SCENARIO(lazy_ring, TWO_SIDED)
{
    int next = rank_after(1);
    int previous = rank_after(-1);

    check_links(0);
    shift(0, 0, 8);
    check_links(0);
    shift(1, 0, 8);
    shift(-1, 0, 200 * KIB);
    check_links(links_for(next) + (next != previous ? links_for(previous) : 0));
}

/* Every rank connects to every other before it has polled for incoming connections. */
JOB_SCENARIO(simultaneous_connects, TWO_SIDED)
{
    struct message *out = allocate((size_t) job.size, sizeof(*out));
    uint64_t expected = 0;

    check_links(0);
    meet_outside_mpi();
    for (int peer = 0; peer < job.size; peer++) {
        out[peer] = start_send(MPI_Isend, peer, 0, 100);
        expected += links_for(peer);
    }
    meet_outside_mpi();
    for (int peer = 0; peer < job.size; peer++) {
        struct message in = start_receive(peer, 0, 100);

        finish(&in);
    }
    finish_all(out, (size_t) job.size);
    free(out);
    /* The link that survived carries traffic both ways. */
    exchange_with_all(8);
    check_links(expected);
}
