/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests large messages whose data is pushed on a stream, behind the message that expects a get. */
#include "test/unit/sim/cases.h"

#define FACE (700 * FAB_KIB)

static uint64_t pushes(void)
{
    return sim_count(&world.ranks[0], FAB_PUSHES);
}

static uint64_t reads(void)
{
    return sim_count(&world.ranks[1], FAB_RDMA_POSTS);
}

static const struct fab_link *stream(void)
{
    return fab_bundle_stream(&world.ranks[0].peers[1]->channel.bundle);
}

static unsigned optional_descriptors(unsigned rank)
{
    return world.ranks[rank].transport->context.descriptors.optional;
}

static void start_pair(struct sim_plan plan)
{
    plan.provider = &sim_tcp;
    start_linked(0, plan);
    sim_open_stream(0, 1);
    assert_non_null(stream());
}

/* Runs for a few round trips, which is less than a tick. */
static void run_briefly(void)
{
    for (int i = 0; i < 50; i++) {
        sim_run_for(20 * FAB_MICROSECOND);
    }
}

static void send_in_turn(unsigned count, size_t length, enum sim_answer answer)
{
    for (unsigned i = 0; i < count; i++) {
        sim_rendezvous(0, 1, length, answer);
        sim_run_until(sim_unfinished_work);
        sim_run_for(20 * FAB_MILLISECOND);
    }
}

TEST(a_stream_opens_only_after_several_large_messages_and_closes_when_idle)
{
    start_linked(0, (struct sim_plan){.provider = &sim_tcp});
    send_in_turn(3, 100 * FAB_KIB, SIM_GETS_AT_ONCE);
    assert_null(stream());
    send_in_turn(3, 100 * FAB_KIB, SIM_GETS_AT_ONCE);
    assert_true(pushes() == 2 && reads() == 4);
    /* The receiver's domain for streams takes three more, and stays open. */
    assert_true(optional_descriptors(0) == 1 && optional_descriptors(1) == 4);
    sim_run_for(11 * FAB_SECOND);
    assert_true(optional_descriptors(0) == 0 && optional_descriptors(1) == 3);
    assert_int_equal(sim_count(&world.ranks[0], FAB_LINKS_LOST), 0);
    sim_close();
}

TEST(a_large_message_travels_while_both_ranks_compute_however_long)
{
    start_pair((struct sim_plan){.settings = {{"peer_timeout", "2"}}});
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    world.ranks[0].activity = world.ranks[1].activity = SIM_COMPUTING;
    sim_run_for(30 * FAB_SECOND);
    assert_int_equal(stream()->posted, 0);
    assert_in_range(world.ranks[1].transport->channels.copied, 0, 4 * FAB_KIB);
    world.ranks[0].activity = world.ranks[1].activity = SIM_POLLING;
    sim_settle();
    assert_true(workload.rendezvous_done == 2 && reads() == 0);
    sim_close();
}

TEST(every_answer_gets_the_right_bytes_and_frees_the_source_only_when_it_is_unused)
{
    EACH_SEED (seed, 40) {
        start_linked(seed, (struct sim_plan){.provider = PROVIDER, .nic_count = 1 + seed % 2});
        sim_open_stream(0, 1);
        sim_open_stream(1, 0);
        network.delay = (fab_time) sim_below(FAB_MILLISECOND);
        for (enum sim_answer answer = 0; answer < SIM_IGNORES_IT; answer++) {
            sim_rendezvous(0, 1, 9 * FAB_KIB + sim_below(3 * FAB_MIB), answer);
            sim_rendezvous(1, 0, 1 + sim_below(FAB_MIB), answer);
            sim_run_for((fab_time) sim_below(2 * FAB_MILLISECOND));
            if (sim_chance(30)) {
                (void) sim_reset_a_connection();
            }
        }
        sim_settle();
        assert_int_equal(workload.rendezvous_done, 2 * SIM_IGNORES_IT);
        assert_int_equal(pushes() > 0, PROVIDER == &sim_tcp);
        sim_close();
    }
}

TEST(a_peer_has_only_so_much_pushed_at_it)
{
    start_pair((struct sim_plan){0});
    for (int i = 0; i < 20; i++) {
        sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    }
    sim_settle();
    sim_rendezvous(0, 1, FAB_PUSH_MAX, SIM_GETS_AT_ONCE);
    sim_settle();
    assert_int_equal(pushes(), FAB_PUSH_AHEAD / FACE + 1);
    assert_int_equal(workload.rendezvous_done, 21);
    sim_close();
}

static void report_rate(uint64_t bytes_in_a_second)
{
    network.reported_rate = bytes_in_a_second;
    sim_send(0, 1, 5000, 0);
    sim_run_for(300 * FAB_MILLISECOND);
}

TEST(a_long_message_is_pushed_only_if_the_link_takes_it_quickly)
{
    start_pair((struct sim_plan){0});
    report_rate(1000000000);
    send_in_turn(1, 7 * FAB_MIB, SIM_GETS_AT_ONCE);
    assert_true(pushes() == 1 && reads() == 0);
    send_in_turn(1, 8 * FAB_MIB, SIM_GETS_AT_ONCE);
    report_rate(100000000000);
    send_in_turn(1, FAB_PUSH_MAX, SIM_GETS_AT_ONCE);
    assert_true(pushes() == 1 && workload.rendezvous_done == 3);
    sim_close();
}

TEST(a_long_push_that_is_lost_is_read_in_several_chunks)
{
    for (int is_first = 0; is_first < 2; is_first++) {
        start_pair((struct sim_plan){0});
        report_rate(5000000000);
        network.streams_are_dead = true;
        if (!is_first) {
            sim_rendezvous(0, 1, FACE, SIM_IGNORES_IT);
        }
        sim_rendezvous(0, 1, 20 * FAB_MIB, SIM_GETS_AT_ONCE);
        sim_run_for(4 * FAB_SECOND);
        assert_int_equal(pushes(), 2 - is_first);
        assert_int_equal(workload.rendezvous_done, 1);
        assert_true(reads() >= 4);
        sim_close();
    }
}

TEST(data_that_nobody_asks_for_blocks_nothing)
{
    unsigned received;

    start_pair((struct sim_plan){0});
    for (int i = 0; i < 4; i++) {
        sim_rendezvous(0, 1, FACE, SIM_IGNORES_IT);
    }
    received = workload.received;
    sim_send(0, 1, 8, 0);
    sim_increment(0, 1);
    run_briefly();
    assert_int_equal(workload.received, received + 5);
    assert_int_equal(workload.pending, 0);
    assert_non_null(stream());
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    run_briefly();
    assert_int_equal(workload.rendezvous_done, 1);
    assert_int_equal(sim_count(&world.ranks[1], FAB_PUSHES_DROPPED), 5);
    assert_null(stream());
    sim_close();
}

/*
 * The first push is too long for the sockets' buffers, so the provider still holds it when the send
 * ends.
 */
TEST(a_receiver_that_asks_for_copies_is_soon_left_alone)
{
    start_pair((struct sim_plan){0});
    send_in_turn(100, 3 * FAB_MIB, SIM_ASKS_FOR_COPY);
    assert_int_equal(workload.rendezvous_done, 100);
    assert_in_range(pushes(), 2, 4);
    sim_close();
}

TEST(a_push_that_makes_tcp_retransmit_pauses_the_next)
{
    start_pair((struct sim_plan){0});
    network.retransmitted += 10;
    send_in_turn(100, FACE, SIM_GETS_AT_ONCE);
    assert_int_equal(workload.rendezvous_done, 100);
    assert_int_equal(pushes(), 1);
    sim_run_for(4 * FAB_SECOND);
    send_in_turn(10, FACE, SIM_GETS_AT_ONCE);
    assert_int_equal(pushes(), 11);
    sim_close();
}

TEST(a_get_reads_what_a_silent_stream_does_not_bring)
{
    start_pair((struct sim_plan){0});
    network.streams_are_dead = true;
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    sim_run_for(2 * FAB_SECOND);
    assert_int_equal(workload.rendezvous_done, 0);
    sim_run_for(2 * FAB_SECOND);
    assert_true(workload.rendezvous_done == 1 && reads() > 0);
    network.streams_are_dead = false;
    sim_settle();
    sim_close();
}

TEST(pushed_messages_still_open_a_second_rail_and_use_it)
{
    start_pair((struct sim_plan){.nic_count = 2});
    send_in_turn(5, FACE, SIM_GETS_AT_ONCE);
    assert_true(world.ranks[1].transport->providers.rails[1].bytes > FACE / 2);
    sim_close();
}

TEST(a_get_that_waits_for_a_push_ends_when_its_peer_is_lost)
{
    start_pair((struct sim_plan){.settings = {{"peer_timeout", "1"}}});
    world.losses_allowed = true;
    network.streams_are_dead = true;
    sim_rendezvous(0, 1, FACE, SIM_GETS_AT_ONCE);
    run_briefly();
    assert_int_equal(workload.pending, 1);
    sim_end(&world.ranks[0]);
    sim_run_for(10 * FAB_SECOND);
    assert_int_equal(workload.failed, 1);
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_opens_only_after_several_large_messages_and_closes_when_idle),
        cmocka_unit_test(a_large_message_travels_while_both_ranks_compute_however_long),
        ON_ALL(every_answer_gets_the_right_bytes_and_frees_the_source_only_when_it_is_unused),
        cmocka_unit_test(a_peer_has_only_so_much_pushed_at_it),
        cmocka_unit_test(a_long_message_is_pushed_only_if_the_link_takes_it_quickly),
        cmocka_unit_test(a_long_push_that_is_lost_is_read_in_several_chunks),
        cmocka_unit_test(data_that_nobody_asks_for_blocks_nothing),
        cmocka_unit_test(a_receiver_that_asks_for_copies_is_soon_left_alone),
        cmocka_unit_test(a_push_that_makes_tcp_retransmit_pauses_the_next),
        cmocka_unit_test(a_get_reads_what_a_silent_stream_does_not_bring),
        cmocka_unit_test(pushed_messages_still_open_a_second_rail_and_use_it),
        cmocka_unit_test(a_get_that_waits_for_a_push_ends_when_its_peer_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
