/* SPDX-License-Identifier: BSD-3-Clause */
/* How large gets are cut into chunks, and how many of those are in flight. */
#include "btl_fabric/rma/lanes.h"
#include "test/unit/sim/cases.h"

enum {
    SEEDS = 20
};

/* A machine, by its bytes per nanosecond at each depth. */
struct machine {
    double shallow;
    double deep;
};

/* Moves 1 GiB, at paces that waver by a tenth. Returns the percentage that went deep. */
static unsigned deep_share(struct fab_depth *depth, struct machine machine)
{
    size_t moved[2] = {0};

    while (moved[0] + moved[1] < 1024 * FAB_MIB) {
        size_t length = depth->deep ? FAB_MIB : 126 * FAB_KIB;
        double pace =
            (depth->deep ? machine.deep : machine.shallow) * (0.9 + (double) sim_below(200) / 1000);

        moved[depth->deep] += length;
        fab_depth_measure(depth, length, (fab_time) ((double) length / pace));
    }
    return (unsigned) (100 * moved[1] / (moved[0] + moved[1]));
}

TEST(a_socket_keeps_the_faster_depth_as_the_machine_changes)
{
    EACH_SEED (seed, SEEDS) {
        struct fab_depth depth = {0};

        sim_system_reset(seed);
        assert_in_range(deep_share(&depth, (struct machine){2.5, 3.2}), 85, 99);
        assert_in_range(deep_share(&depth, (struct machine){4.0, 2.5}), 1, 25);
        assert_in_range(deep_share(&depth, (struct machine){2.5, 3.2}), 75, 99);
    }
}

TEST(a_trial_ends_as_soon_as_it_has_lost)
{
    struct fab_depth depth = {0};

    fab_depth_measure(&depth, 8 * FAB_MIB, 2 * FAB_MILLISECOND);
    assert_true(depth.deep);
    fab_depth_measure(&depth, FAB_MIB, 2 * FAB_MILLISECOND);
    assert_false(depth.deep);
}

TEST(a_slow_socket_is_never_filled_deeply)
{
    struct fab_depth depth = {0};

    sim_system_reset(0);
    assert_int_equal(deep_share(&depth, (struct machine){0.12, 0.24}), 0);
}

static struct fab_link *first_link(void)
{
    return world.ranks[0].peers[1]->channel.bundle.primary;
}

/* Rank 0 gets from rank 1. Returns the number of reads. */
static uint64_t reads_for(unsigned count, size_t length)
{
    uint64_t before = sim_count(&world.ranks[0], FAB_RDMA_POSTS);

    for (unsigned i = 0; i < count; i++) {
        sim_get(0, 1, length);
    }
    sim_settle();
    return sim_count(&world.ranks[0], FAB_RDMA_POSTS) - before;
}

TEST(a_socket_cuts_by_its_depth_and_measures_what_it_moves)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    assert_int_equal(reads_for(1, FAB_MIB), 8);
    assert_int_equal(first_link()->depth.bytes, FAB_MIB);
    first_link()->depth.deep = true;
    assert_int_equal(reads_for(1, 3 * FAB_MIB), 3);
    assert_int_equal(first_link()->depth.bytes, 4 * FAB_MIB);
    sim_close();
}

TEST(a_stream_each_way_is_not_filled_deeply)
{
    static uint8_t bytes[2][16 * FAB_KIB];
    struct fab_region regions[2];
    struct fab_peer *peer;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    peer = world.ranks[0].peers[1];
    first_link()->depth.deep = true;
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(fab_choose_fill(&peer->work->rma), FAB_FILL_DEEP);
        assert_int_equal(fab_register(fab_transport_of(peer), peer, bytes[i], sizeof(bytes[i]),
                                      FAB_ACCESS_REMOTE_READ, &regions[i]),
                         0);
    }
    assert_int_equal(fab_choose_fill(&peer->work->rma), FAB_FILL_DUPLEX);
    for (size_t i = 0; i < 2; i++) {
        fab_deregister(fab_transport_of(peer), &regions[i]);
        assert_int_equal(fab_choose_fill(&peer->work->rma), FAB_FILL_DEEP);
    }
    sim_close();
}

/* The first 16 fill the link, and one more has been cut by then. The other 39 wait together. */
TEST(gets_that_wait_for_a_socket_share_reads)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    assert_int_equal(reads_for(16 + 1 + 39, 32 * FAB_KIB), 16 + 1 + 39 / (FAB_CHUNK_PARTS - 1));
    sim_close();
}

/* shm copies between processes at once only for a read of one range. */
TEST(gets_on_other_providers_share_none)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    assert_int_equal(reads_for(400, 32 * FAB_KIB), 400);
    sim_close();
}

TEST(shared_reads_survive_resets)
{
    EACH_SEED (seed, SEEDS) {
        start_linked(seed, (struct sim_plan){.provider = PROVIDER});
        for (int i = 0; i < 100; i++) {
            (sim_chance(80) ? sim_get : sim_put)(0, 1, 9 * FAB_KIB + sim_below(60 * FAB_KIB));
        }
        for (int steps = 0; steps < 200; steps++) {
            sim_step();
            if (sim_chance(5)) {
                (void) sim_reset_a_connection();
            }
        }
        sim_settle();
        assert_int_equal(workload.failed, 0);
        sim_close();
    }
}

/* A near one gets about 512 KiB. */
TEST(a_distant_socket_gets_more_in_flight)
{
    size_t most = 0;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    network.distance = 10 * FAB_MILLISECOND;
    for (int i = 0; i < 4; i++) {
        sim_get(0, 1, FAB_MESSAGE_MAX);
    }
    for (int steps = 0; workload.pending > 0 && steps < 100000; steps++) {
        sim_step();
        most = fab_max(most, first_link()->pace.in_flight);
    }
    assert_in_range(most, 4 * FAB_MIB, 9 * FAB_MIB);
    sim_settle();
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_socket_keeps_the_faster_depth_as_the_machine_changes),
        cmocka_unit_test(a_trial_ends_as_soon_as_it_has_lost),
        cmocka_unit_test(a_slow_socket_is_never_filled_deeply),
        ON(tcp, a_socket_cuts_by_its_depth_and_measures_what_it_moves),
        ON(tcp, a_stream_each_way_is_not_filled_deeply),
        ON(tcp, gets_that_wait_for_a_socket_share_reads),
        ON(rxm, gets_that_wait_for_a_socket_share_reads),
        ON(shm, gets_on_other_providers_share_none),
        ON(verbs, gets_on_other_providers_share_none),
        ON(tcp, shared_reads_survive_resets),
        ON(tcp, a_distant_socket_gets_more_in_flight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
