/* SPDX-License-Identifier: BSD-3-Clause */
/* How large gets are cut into chunks, and how many of those are in flight. */
#include "btl_fabric/peer/connections.h"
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

TEST(a_socket_takes_short_chunks_until_its_pace_is_known)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"connections", "1"}}});
    assert_true(reads_for(1, FAB_MIB) > 4);
    fab_lane_of(first_link())->bytes = 1024 * FAB_MIB;
    fab_lane_of(first_link())->time = 100 * FAB_MILLISECOND;
    assert_int_equal(reads_for(3, FAB_MESSAGE_MAX), 3);
    sim_close();
}

static struct fab_search *search_of_first(void)
{
    return &world.ranks[0].transport->peers.search;
}

/*
 * The simulated network has no rates. So this holds a get back, and tells the search that one
 * connection moves `alone` bytes in a millisecond, and any more of them `together`.
 */
static void search_with_rates(unsigned peer_rank, uint64_t alone, uint64_t together)
{
    struct fab_peer *peer = world.ranks[0].peers[peer_rank];
    struct fab_search *search = search_of_first();
    struct fab_rma *rma = &peer->work->rma;

    fab_rma_pause(rma);
    sim_get(0, peer_rank, FAB_MIB);
    assert_ptr_equal(search->peer, peer);
    for (int turns = 0; search->peer == peer; turns++) {
        assert_true(turns < 20);
        sim_run_for(30 * FAB_MILLISECOND);
        rma->moved.bytes += 20 * (search->connections == 1 ? alone : together);
        rma->moved.time += 20 * FAB_MILLISECOND;
        fab_lock(world.ranks[0].transport);
        fab_connections_measure(peer);
        fab_unlock(world.ranks[0].transport);
    }
    fab_lock(world.ranks[0].transport);
    fab_rma_resume(rma);
    fab_unlock(world.ranks[0].transport);
    sim_settle();
    sim_run_for(200 * FAB_MILLISECOND);
}

static unsigned links_to(unsigned rank)
{
    unsigned count = 0;

    FAB_BUNDLE_EACH (link, &world.ranks[0].peers[rank]->channel.bundle) {
        count++;
    }
    return count;
}

TEST(a_cap_that_a_second_search_does_not_find_is_forgotten)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    search_with_rates(1, 25000, 100000);
    assert_int_equal(links_to(1), 4);
    search_with_rates(1, 100000, 100000);
    assert_int_equal(links_to(1), 1);
    sim_close();
}

TEST(a_confirmed_cap_is_not_searched_again_and_serves_a_peer_that_pushes)
{
    start(0, (struct sim_plan){.provider = PROVIDER, .rank_count = 3});
    sim_send(0, 1, 1, 0);
    sim_send(0, 2, 1, 0);
    sim_settle();
    search_with_rates(1, 25000, 100000);
    search_with_rates(1, 25000, 100000);
    (void) reads_for(1, FAB_MIB);
    assert_null(search_of_first()->peer);
    assert_int_equal(links_to(1), 4);
    sim_open_stream(2, 0);
    sim_rendezvous(2, 0, FAB_MIB, SIM_GETS_AT_ONCE);
    sim_settle();
    sim_run_for(FAB_SECOND);
    assert_int_equal(sim_count(&world.ranks[2], FAB_PUSHES), 1);
    assert_int_equal(links_to(2), 4 + 1);
    sim_close();
}

TEST(ranks_that_share_cores_search_for_no_cap)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    world.ranks[0].transport->context.crowding = 2;
    assert_true(reads_for(1, FAB_MIB) > 0);
    assert_null(search_of_first()->peer);
    sim_close();
}

TEST(a_search_ends_soon_after_the_last_chunk)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    (void) reads_for(1, FAB_MIB);
    sim_run_for(300 * FAB_MILLISECOND);
    assert_non_null(search_of_first()->peer);
    sim_run_for(400 * FAB_MILLISECOND);
    assert_null(search_of_first()->peer);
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
        ON(tcp, a_socket_takes_short_chunks_until_its_pace_is_known),
        ON(tcp, a_cap_that_a_second_search_does_not_find_is_forgotten),
        ON(tcp, a_confirmed_cap_is_not_searched_again_and_serves_a_peer_that_pushes),
        ON(tcp, ranks_that_share_cores_search_for_no_cap),
        ON(tcp, a_search_ends_soon_after_the_last_chunk),
        ON(tcp, a_slow_socket_gets_four_chunks_of_two_milliseconds),
        ON(rxm, a_socket_takes_short_chunks_until_its_pace_is_known),
        ON(tcp, transfers_survive_resets),
        ON(tcp, a_distant_socket_gets_more_in_flight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
