/* SPDX-License-Identifier: BSD-3-Clause */
/* Large messages whose data follows the invitation to get it. */
#include "test/unit/sim/cases.h"

#define FACE (700 * FAB_KIB)

static uint64_t network_bytes(void)
{
    return world.ranks[0].transport->providers.rails[0].bytes;
}

static void start_pair(struct sim_plan plan)
{
    plan.provider = &sim_tcp;
    start_linked(0, plan);
}

TEST(a_large_message_travels_while_both_ranks_compute)
{
    start_pair((struct sim_plan){0});
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    assert_true(network_bytes() > 2 * FACE);
    world.ranks[0].activity = world.ranks[1].activity = SIM_COMPUTING;
    sim_run_for(FAB_MILLISECOND);
    assert_true(world.ranks[1].transport->channels.copied > 2 * FACE);
    world.ranks[0].activity = world.ranks[1].activity = SIM_POLLING;
    sim_settle();
    assert_int_equal(workload.rendezvous_done, 2);
    assert_int_equal(sim_count(&world.ranks[1], FAB_RDMA_POSTS), 0);
    sim_close();
}

TEST(every_answer_gets_the_right_bytes_and_frees_the_source_only_when_it_is_unused)
{
    EACH_SEED (seed, 40) {
        start_linked(seed, (struct sim_plan){.provider = PROVIDER, .nic_count = 1 + seed % 2});
        network.delay = (fab_time) sim_below(FAB_MILLISECOND);
        for (enum sim_answer answer = 0; answer < SIM_IGNORES_IT; answer++) {
            sim_rendezvous(0, 1, 1 + sim_below(FAB_MIB), answer);
            sim_rendezvous(1, 0, 1 + sim_below(FAB_MIB), answer);
            sim_run_for((fab_time) sim_below(2 * FAB_MILLISECOND));
            if (sim_chance(30)) {
                (void) sim_reset_a_connection();
            }
        }
        sim_settle();
        assert_int_equal(workload.rendezvous_done, 2 * SIM_IGNORES_IT);
        assert_int_equal(sim_count(&world.ranks[0], FAB_PUSHES) > 0, PROVIDER == &sim_tcp);
        sim_close();
    }
}

TEST(a_peer_has_only_so_much_pushed_at_it)
{
    start_pair((struct sim_plan){0});
    for (int i = 0; i < 20; i++) {
        sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    }
    assert_in_range(network_bytes(), FAB_PUSH_MAX - FACE, FAB_PUSH_MAX);
    sim_settle();
    sim_rendezvous(0, 1, FAB_PUSH_MAX, SIM_GETS_AT_ONCE);
    sim_settle();
    assert_int_equal(sim_count(&world.ranks[0], FAB_PUSHES), FAB_PUSH_MAX / FACE);
    assert_int_equal(workload.rendezvous_done, 21);
    sim_close();
}

TEST(data_that_nobody_asks_for_stays_within_the_limit_blocks_nothing_and_is_given_back)
{
    const struct fab_channels *channels;
    unsigned received;

    start_pair((struct sim_plan){.settings = {{"buffer_limit", "11m"}}});
    channels = &world.ranks[1].transport->channels;
    for (int i = 0; i < 5; i++) {
        sim_rendezvous(0, 1, FACE, SIM_IGNORES_IT);
    }
    received = workload.received;
    sim_send(0, 1, 8, 0);
    sim_increment(0, 1);
    sim_run_for(10 * FAB_MILLISECOND);
    assert_int_equal(workload.received, received + 6);
    assert_int_equal(workload.pending, 0);
    assert_in_range(channels->copied, FACE, channels->pool->limit / 4);
    sim_run_for(4 * FAB_SECOND);
    assert_int_equal(channels->copied, 0);
    assert_int_equal(sim_count(&world.ranks[1], FAB_PUSHES_DROPPED), 5);
    sim_close();
}

/* What has found room stays, however long the receiver computes. */
TEST(a_get_fetches_what_was_dropped)
{
    const fab_time absences[] = {10 * FAB_MILLISECOND, 5 * FAB_SECOND};

    for (size_t i = 0; i < FAB_COUNT(absences); i++) {
        start_pair((struct sim_plan){.settings = {{"buffer_limit", "11m"}}});
        world.ranks[1].activity = SIM_COMPUTING;
        for (int n = 0; n < 5; n++) {
            sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
        }
        sim_run_for(absences[i]);
        assert_int_equal(sim_count(&world.ranks[1], FAB_PUSHES_DROPPED), 4);
        world.ranks[1].activity = SIM_POLLING;
        sim_settle();
        assert_int_equal(workload.rendezvous_done, 5);
        sim_close();
    }
}

TEST(a_receiver_that_asks_for_copies_is_soon_left_alone)
{
    start_pair((struct sim_plan){0});
    for (int i = 0; i < 100; i++) {
        sim_rendezvous(0, 1, 20 * FAB_KIB, SIM_ASKS_FOR_COPY);
        sim_run_until(sim_unfinished_work);
    }
    assert_int_equal(workload.rendezvous_done, 100);
    assert_in_range(sim_count(&world.ranks[0], FAB_PUSHES), 2, 3);
    sim_close();
}

TEST(pushes_that_make_tcp_retransmit_become_rare)
{
    start_pair((struct sim_plan){0});
    network.distance = FAB_MILLISECOND;
    for (int i = 0; i < 100; i++) {
        sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
        network.retransmitted += 10;
        sim_run_until(sim_unfinished_work);
    }
    assert_int_equal(workload.rendezvous_done, 100);
    assert_in_range(sim_count(&world.ranks[0], FAB_PUSHES), 2, 3);
    sim_close();
}

static size_t pushed_of_next(fab_time work)
{
    uint64_t before = network_bytes();
    size_t pushed;

    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    pushed = network_bytes() - before;
    sim.now += work;
    sim_run_until(sim_unfinished_work);
    return pushed;
}

TEST(after_a_transfer_too_quick_to_hide_a_copy_only_a_lead_is_pushed)
{
    start_pair((struct sim_plan){0});
    assert_true(pushed_of_next(0) > FACE);
    assert_in_range(pushed_of_next(FAB_MILLISECOND), FACE / 16, FACE / 8);
    assert_true(pushed_of_next(0) > FACE);
    sim_close();
}

TEST(a_quick_stream_has_one_lead)
{
    start_pair((struct sim_plan){0});
    (void) pushed_of_next(0);
    for (int i = 0; i < 4; i++) {
        sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    }
    sim_settle();
    assert_int_equal(workload.rendezvous_done, 5);
    assert_int_equal(sim_count(&world.ranks[0], FAB_PUSHES), 2);
    sim_close();
}

TEST(pushed_messages_still_open_a_second_rail_and_use_it)
{
    start_pair((struct sim_plan){.nic_count = 2});
    for (int i = 0; i < 5; i++) {
        (void) pushed_of_next(FAB_MILLISECOND);
    }
    assert_true(world.ranks[1].transport->providers.rails[1].bytes > FACE / 2);
    sim_close();
}

TEST(a_get_that_waits_for_a_push_ends_when_its_peer_is_lost)
{
    start_pair((struct sim_plan){.settings = {{"peer_timeout", "1"}}});
    world.losses_allowed = true;
    network.refused_from = 32 * FAB_KIB;
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    sim_run_for(FAB_MILLISECOND);
    assert_int_equal(workload.pending, 1);
    sim_end(&world.ranks[0]);
    sim_run_for(10 * FAB_SECOND);
    assert_int_equal(workload.failed, 1);
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_message_travels_while_both_ranks_compute),
        ON_ALL(every_answer_gets_the_right_bytes_and_frees_the_source_only_when_it_is_unused),
        cmocka_unit_test(a_peer_has_only_so_much_pushed_at_it),
        cmocka_unit_test(
            data_that_nobody_asks_for_stays_within_the_limit_blocks_nothing_and_is_given_back),
        cmocka_unit_test(a_get_fetches_what_was_dropped),
        cmocka_unit_test(a_receiver_that_asks_for_copies_is_soon_left_alone),
        cmocka_unit_test(after_a_transfer_too_quick_to_hide_a_copy_only_a_lead_is_pushed),
        cmocka_unit_test(pushes_that_make_tcp_retransmit_become_rare),
        cmocka_unit_test(a_quick_stream_has_one_lead),
        cmocka_unit_test(pushed_messages_still_open_a_second_rail_and_use_it),
        cmocka_unit_test(a_get_that_waits_for_a_push_ends_when_its_peer_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
