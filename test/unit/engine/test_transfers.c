/* SPDX-License-Identifier: BSD-3-Clause */
/* How large gets are cut into chunks, and how many of those are in flight. */
#include "btl_fabric/rma/lanes.h"
#include "test/unit/sim/cases.h"

enum {
    SEEDS = 20
};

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

TEST(one_lane_takes_long_chunks_except_while_more_connections_are_tried)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    assert_int_equal(reads_for(1, FAB_MIB), 8);
    sim_run_for(6 * FAB_SECOND);
    assert_int_equal(reads_for(3, FAB_MESSAGE_MAX), 3);
    sim_close();
}

TEST(a_slow_socket_gets_four_chunks_of_two_milliseconds)
{
    const size_t bytes_in_a_second = 125000000;
    struct fab_lane *lane;
    size_t most = 0;

    start_linked(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"connections", "1"}}});
    lane = fab_lane_of(first_link());
    lane->bytes = bytes_in_a_second;
    lane->time = FAB_SECOND;
    lane->measured_at = sim.now;
    sim_get(0, 1, FAB_MESSAGE_MAX);
    for (int steps = 0; lane->bytes == bytes_in_a_second; steps++) {
        assert_true(steps < 1000);
        most = fab_max(most, lane->in_flight);
        sim_step();
    }
    assert_int_equal(most, 4 * bytes_in_a_second / 500);
    sim_settle();
    sim_close();
}

TEST(a_socket_that_cannot_be_watched_takes_short_chunks)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    assert_int_equal(reads_for(1, FAB_MIB), 8);
    sim_close();
}

TEST(transfers_survive_resets)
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

/* For comparison, a nearby socket gets about 512 KiB in flight with short chunks. */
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
        most = fab_max(most, fab_lane_of(first_link())->in_flight);
    }
    assert_in_range(most, 4 * FAB_MIB, 9 * FAB_MIB);
    sim_settle();
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(tcp, one_lane_takes_long_chunks_except_while_more_connections_are_tried),
        ON(tcp, a_slow_socket_gets_four_chunks_of_two_milliseconds),
        ON(rxm, a_socket_that_cannot_be_watched_takes_short_chunks),
        ON(tcp, transfers_survive_resets),
        ON(tcp, a_distant_socket_gets_more_in_flight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
