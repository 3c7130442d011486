/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffers grow and shrink under their limit, and no peer can take what another needs. */
#include <stdio.h>

#include "test/unit/sim/cases.h"

#define SMALL_LIMIT "12m"

static struct sim_plan crowd(const struct sim_provider *provider, const char *limit)
{
    return (struct sim_plan){
        .provider = provider, .rank_count = SIM_RANKS_MAX, .settings = {{"buffer_limit", limit}}};
}

static void link_all_to_first(void)
{
    for (unsigned rank = 1; rank < world.plan.rank_count; rank++) {
        sim_send(0, rank, 1, 0);
    }
    sim_settle();
    workload.received = 0;
}

static size_t buffer_memory(unsigned rank)
{
    const struct fab_transport *transport = world.ranks[rank].transport;
    size_t size = transport->providers.pool.size + transport->channels.copied;

    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (transport->providers.domains[i] != NULL) {
            size += fab_domain_memory(transport->providers.domains[i]);
        }
    }
    return size;
}

/* Returns the peak of rank 0's buffer memory. */
static size_t run_within_limit(unsigned steps)
{
    size_t most = 0;

    while (steps-- > 0) {
        sim_step();
        most = fab_max(most, buffer_memory(0));
    }
    assert_true(most <= world.ranks[0].transport->context.settings.buffer_limit);
    return most;
}

TEST(stopped_peers_that_fill_the_pool_hold_up_no_other)
{
    EACH_SEED (seed, 5) {
        start(seed, crowd(PROVIDER, SMALL_LIMIT));
        link_all_to_first();
        for (unsigned rank = 2; rank < SIM_RANKS_MAX; rank++) {
            world.ranks[rank].activity = SIM_STOPPED;
            for (int i = 0; i < 40; i++) {
                sim_send(0, rank, 1 + sim_below(120 * FAB_KIB), 0);
            }
            (void) run_within_limit(2);
        }
        for (int i = 0; i < 20; i++) {
            sim_send(0, 1, 1 + sim_below(120 * FAB_KIB), 0);
        }
        sim_run_for(100 * FAB_MILLISECOND);
        assert_int_equal(workload.received, 20);
        SIM_EACH_RANK (rank) {
            rank->activity = SIM_POLLING;
        }
        sim_settle();
        sim_close();
    }
}

/* The accesses come from the rank that floods the target, and from one that does not. */
TEST(accesses_pass_any_number_of_waiting_messages)
{
    start(0,
          (struct sim_plan){.provider = PROVIDER, .rank_count = 3, .settings = {{"window", "1m"}}});
    link_all_to_first();
    world.ranks[0].activity = SIM_COMPUTING;
    for (int round = 0; round < 10; round++) {
        unsigned before;

        for (int i = 0; i < 1 << round; i++) {
            sim_send(1, 0, 5000, 0);
        }
        sim_run_for(FAB_SECOND / 2);
        before = workload.completed;
        for (unsigned from = 1; from <= 2; from++) {
            sim_get(from, 0, 100);
            sim_put(from, 0, 100);
            sim_increment(from, 0);
        }
        for (int ticks = 0; ticks < 10; ticks++) {
            sim_run_for(FAB_MILLISECOND / 10);
        }
        assert_int_equal(workload.completed - before, 6);
    }
    assert_true(workload.pending > 0 && workload.received == 0);
    world.ranks[0].activity = SIM_POLLING;
    sim_settle();
    sim_close();
}

/* The senders' send windows together exceed the receiver's room for copies. */
TEST(a_flood_at_a_busy_receiver_keeps_to_the_limit_and_loses_nothing)
{
    EACH_SEED (seed, 5) {
        struct sim_plan plan = crowd(PROVIDER, SMALL_LIMIT);
        uint64_t resent = 0;

        plan.settings[1][0] = "peer_timeout";
        plan.settings[1][1] = "5";
        start(seed, plan);
        link_all_to_first();
        network.delay = (fab_time) sim_below(FAB_MILLISECOND);
        world.ranks[0].activity = SIM_COMPUTING;
        for (int i = 0; i < 50 * (SIM_RANKS_MAX - 1); i++) {
            sim_send(1 + i % (SIM_RANKS_MAX - 1), 0, sim_below(100 * FAB_KIB), SIM_MAY_HOLD);
        }
        assert_true(run_within_limit(1000) > 4 * FAB_MIB);
        sim_run_for(20 * FAB_SECOND);
        world.ranks[0].activity = SIM_POLLING;
        (void) run_within_limit(100);
        sim_settle();
        SIM_EACH_RANK (rank) {
            resent += sim_count(rank, FAB_PACKETS_RESENT);
            assert_int_equal(sim_count(rank, FAB_LINKS_LOST), 0);
        }
        assert_true(resent > 0);
        sim_close();
    }
}

/* The senders move to the second rail first, so the receiver drops what they send again. */
TEST(a_request_to_resend_outlasts_the_link_that_it_left_on)
{
    struct sim_plan plan = crowd(&sim_tcp, SMALL_LIMIT);

    plan.nic_count = 2;
    start(0, plan);
    for (unsigned rank = 1; rank < SIM_RANKS_MAX; rank++) {
        sim_get(rank, 0, FAB_MIB);
        sim_settle();
    }
    world.ranks[0].activity = SIM_COMPUTING;
    for (int i = 0; i < 50 * (SIM_RANKS_MAX - 1); i++) {
        sim_send(1 + i % (SIM_RANKS_MAX - 1), 0, sim_below(100 * FAB_KIB), SIM_MAY_HOLD);
    }
    sim_run_for(FAB_SECOND);
    assert_false(fab_list_empty(&world.ranks[0].transport->channels.refusing));
    network.dead[0][0] = true;
    world.ranks[0].activity = SIM_STOPPED;
    sim_run_for(5 * FAB_SECOND);
    world.ranks[0].activity = SIM_COMPUTING;
    sim_run_for(FAB_SECOND / 2);
    world.ranks[0].activity = SIM_POLLING;
    sim_run_until(sim_unfinished_work);
    assert_int_equal(workload.received, 50 * (SIM_RANKS_MAX - 1));
    network.dead[0][0] = false;
    sim_settle();
    sim_close();
}

TEST(all_ranks_at_their_limits_do_not_deadlock)
{
    start(0, crowd(PROVIDER, SMALL_LIMIT));
    for (int i = 0; i < 1000; i++) {
        unsigned from = sim_below(SIM_RANKS_MAX);

        sim_send(from, (from + 1 + sim_below(SIM_RANKS_MAX - 1)) % SIM_RANKS_MAX,
                 sim_below(140 * FAB_KIB), SIM_MAY_HOLD);
    }
    for (int spell = 0; spell < 10; spell++) {
        SIM_EACH_RANK (rank) {
            rank->activity = spell < 9 && sim_chance(70) ? SIM_COMPUTING : SIM_POLLING;
        }
        (void) run_within_limit(30);
    }
    sim_settle();
    sim_close();
}

TEST(a_bursts_memory_is_given_back)
{
    size_t at_rest;

    start(0, crowd(PROVIDER, ""));
    link_all_to_first();
    at_rest = sim.peak_memory = sim.memory;
    for (int i = 0; i < 700; i++) {
        sim_send(0, 1 + i % (SIM_RANKS_MAX - 1), sim_below(100 * FAB_KIB), SIM_MAY_HOLD);
    }
    sim_settle();
    assert_true(sim.peak_memory > at_rest + FAB_MIB);
    sim_run_for(3 * FAB_SECOND);
    assert_in_range(sim.memory, 0, at_rest + SIM_RANKS_MAX * FAB_KIB);
    sim_close();
}

TEST(a_limit_that_is_too_small_is_refused_with_the_least_that_works)
{
    static char least[16];
    const char *advice;

    sim_system_reset(0);
    assert_false(sim_open(crowd(PROVIDER, "1m")));
    advice = strstr(world.ranks[0].failure.chars, "use at least ");
    assert_non_null(advice);
    snprintf(least, sizeof(least), "%s", advice + strlen("use at least "));
    sim_close();
    start(0, crowd(PROVIDER, least));
    sim_send(0, 1, FAB_MESSAGE_MAX, 0);
    sim_settle();
    sim_close();
}

/* The simulated network has no limit on its rate, so the send window alone sets the time. */
TEST(the_window_follows_a_long_round_trip)
{
    const fab_time round_trip = 20 * FAB_MILLISECOND;
    fab_time since;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    network.distance = round_trip / 4;
    network.reported_rate = 1000000000;
    since = sim.now;
    for (int i = 0; i < 4000; i++) {
        sim_send(0, 1, 15000, SIM_MAY_HOLD);
    }
    while (workload.received <= 4000) {
        world.stride = FAB_MILLISECOND;
        sim_step();
        assert_true(sim.now - since < 12 * round_trip);
    }
    sim_settle();
    sim_close();
}

TEST(the_window_holds_sixteen_round_trips_within_its_bounds)
{
    static const struct {
        uint64_t rate;
        size_t window;
    } paths[] = {{0, FAB_MIB}, {50000000, 8000000}, {1000000000, 32 * FAB_MIB}, {100, FAB_MIB}};

    start_linked(0, (struct sim_plan){.provider = &sim_tcp});
    network.distance = 5 * FAB_MILLISECOND;
    for (size_t i = 0; i < FAB_COUNT(paths); i++) {
        network.reported_rate = paths[i].rate;
        sim_send(0, 1, 5000, 0);
        sim_run_for(300 * FAB_MILLISECOND);
        assert_int_equal(world.ranks[0].peers[1]->channel.outbox.send_window, paths[i].window);
    }
    sim_close();
}

TEST(a_distant_peer_is_sent_what_a_near_one_would_get)
{
    for (int distant = 0; distant < 2; distant++) {
        start(0, (struct sim_plan){.provider = PROVIDER});
        network.distance = distant * FAB_MILLISECOND;
        link_all_to_first();
        assert_int_equal(fab_plan_large_message(world.ranks[0].peers[1], FAB_MIB), !distant);
        sim_open_stream(0, 1);
        assert_true(fab_plan_large_message(world.ranks[0].peers[1], FAB_MIB));
        assert_int_equal(fab_plan_large_message(world.ranks[0].peers[1], FAB_PUSH_AHEAD), !distant);
        assert_true(fab_plan_large_message(world.ranks[0].peers[1], 64 * FAB_MIB));
        sim_close();
    }
}

static uint64_t packets_for_blocking_sends(fab_time work)
{
    uint64_t before = sim_count(&world.ranks[0], FAB_PACKETS_SENT);

    for (int i = 0; i < 200; i++) {
        sim.now += work;
        sim_send(0, 1, 8, SIM_MAY_HOLD);
    }
    sim_settle();
    return sim_count(&world.ranks[0], FAB_PACKETS_SENT) - before;
}

TEST(sends_with_a_little_work_between_share_packets_only_to_a_distant_peer)
{
    for (int distant = 0; distant < 2; distant++) {
        start(0, (struct sim_plan){.provider = PROVIDER});
        network.distance = distant * FAB_MILLISECOND;
        link_all_to_first();
        assert_int_equal(packets_for_blocking_sends(50 * FAB_MICROSECOND), 200);
        assert_in_range(packets_for_blocking_sends(10 * FAB_MICROSECOND), distant ? 1 : 200,
                        distant ? 20 : 200);
        sim_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(stopped_peers_that_fill_the_pool_hold_up_no_other),
        ON_ALL(accesses_pass_any_number_of_waiting_messages),
        ON_ALL(a_flood_at_a_busy_receiver_keeps_to_the_limit_and_loses_nothing),
        cmocka_unit_test(a_request_to_resend_outlasts_the_link_that_it_left_on),
        ON_ALL(all_ranks_at_their_limits_do_not_deadlock),
        ON_ALL(a_bursts_memory_is_given_back),
        ON_ALL(a_limit_that_is_too_small_is_refused_with_the_least_that_works),
        ON(tcp, the_window_follows_a_long_round_trip),
        cmocka_unit_test(the_window_holds_sixteen_round_trips_within_its_bounds),
        ON(tcp, sends_with_a_little_work_between_share_packets_only_to_a_distant_peer),
        ON(tcp, a_distant_peer_is_sent_what_a_near_one_would_get),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
