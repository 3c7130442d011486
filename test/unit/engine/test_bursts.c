/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests which messages are held for a batch, as the transport learns the application's burst
 * patterns.
 */
#include "test/unit/sim/cases.h"
#include "test/unit/sim/threads.h"

#define WORK (300 * FAB_MICROSECOND)
#define AT_ONCE ((fab_time) 0)

enum {
    SEEDS = 20,
    SMALL = 40,
    LESSONS = 20 /* enough bursts for the transport to learn their pattern */
};

static uint64_t packets_sent(void)
{
    return sim_count(&world.ranks[0], FAB_PACKETS_SENT);
}

static bool is_holding(void)
{
    return world.ranks[0].peers[1]->channel.outbox.open != NULL;
}

struct outcome {
    uint64_t packets;
    bool waited; /* a message was still held while the application computed */
};

static void send_messages(unsigned count, size_t length, unsigned flags)
{
    for (unsigned i = 0; i < count; i++) {
        sim_send(0, 1, length, flags);
    }
}

/* The application sends, computes for `work`, and calls progress. */
static struct outcome run_burst(unsigned count, size_t length, fab_time work)
{
    uint64_t before = packets_sent();
    struct outcome outcome;

    send_messages(count, length, SIM_MAY_HOLD | sim_below(2) * SIM_TRY_NOW);
    outcome.waited = work > 0 && is_holding();
    sim.now += work;
    fab_progress(world.ranks[0].transport);
    sim_settle();
    outcome.packets = packets_sent() - before;
    return outcome;
}

static void teach(unsigned count, size_t length, fab_time work)
{
    for (int i = 0; i < LESSONS; i++) {
        (void) run_burst(count, length, work);
    }
}

TEST(without_evidence_nothing_is_held)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (unsigned count = 1; count <= 6; count++) {
        send_messages(1, SMALL, SIM_MAY_HOLD);
        assert_false(is_holding());
    }
    sim_settle();
    sim_close();
}

TEST(a_burst_of_its_usual_length_leaves_in_one_packet_with_its_last_message)
{
    for (unsigned count = 2; count <= 8; count++) {
        struct outcome outcome;

        start_linked(count, (struct sim_plan){.provider = PROVIDER});
        teach(count, SMALL, WORK);
        outcome = run_burst(count, SMALL, WORK);
        assert_int_equal(outcome.packets, 1);
        assert_false(outcome.waited);
        sim_close();
    }
}

TEST(bursts_are_told_apart_by_their_first_message)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (int i = 0; i < 2 * LESSONS; i++) {
        struct outcome three = run_burst(3, SMALL, WORK);
        struct outcome one = run_burst(1, SMALL + 8, WORK);

        assert_false(three.waited || one.waited);
        assert_true(i < LESSONS || three.packets == 1);
    }
    sim_close();
}

/* An application never calls progress if all its messages arrive before it asks for them. */
TEST(a_pause_ends_a_burst_as_a_progress_call_does)
{
    uint64_t before = 0;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (int i = 0; i <= 4; i++) {
        before = packets_sent();
        send_messages(2, 8, SIM_MAY_HOLD);
        assert_false(is_holding());
        sim.now += WORK;
        sim_network_run();
    }
    assert_int_equal(packets_sent() - before, 1);
    sim_settle();
    sim_close();
}

TEST(unpredictable_bursts_before_computing_all_but_never_wait)
{
    EACH_SEED (seed, SEEDS) {
        unsigned waits = 0;

        start_linked(seed, (struct sim_plan){.provider = PROVIDER});
        for (int i = 0; i < 200; i++) {
            waits += run_burst(1 + sim_below(12), SMALL, WORK).waited;
        }
        assert_in_range(waits, 0, 1);
        sim_close();
    }
}

TEST(unpredictable_bursts_that_the_host_waits_for_take_two_packets)
{
    EACH_SEED (seed, SEEDS) {
        start_linked(seed, (struct sim_plan){.provider = PROVIDER});
        for (int i = 0; i < 2 * LESSONS; i++) {
            struct outcome outcome = run_burst(2 + sim_below(20), SMALL, AT_ONCE);

            assert_true(i < LESSONS || outcome.packets <= 2);
        }
        sim_close();
    }
}

/* The first message has left already, so holding the second would save no packet. */
TEST(the_second_of_an_unpredictable_pair_is_not_held)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (unsigned i = 0; i < 10 * LESSONS; i++) {
        send_messages(1 + i % 2, SMALL, SIM_MAY_HOLD);
        assert_false(is_holding());
        fab_progress(world.ranks[0].transport);
        sim_settle();
    }
    sim_close();
}

TEST(after_a_message_has_had_to_wait_holding_backs_off_for_long)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    teach(3, SMALL, AT_ONCE);
    assert_true(run_burst(2, SMALL, WORK).waited);
    for (int i = 0; i < 100; i++) {
        assert_int_equal(run_burst(3, SMALL, AT_ONCE).packets, 3);
    }
    for (int i = 0; i < 200; i++) {
        (void) run_burst(3, SMALL, AT_ONCE);
    }
    assert_int_equal(run_burst(3, SMALL, AT_ONCE).packets, 1);
    sim_close();
}

TEST(a_stream_is_its_own_evidence)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    assert_in_range(run_burst(500, SMALL, AT_ONCE).packets, 17,
                    PROVIDER == &sim_shm ? 17 + 500 / FAB_SHM_BATCH : 22);
    sim_close();
}

TEST(a_stream_with_work_between_its_messages_stops_being_held)
{
    unsigned held = 0;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    send_messages(100, SMALL, SIM_MAY_HOLD);
    assert_true(is_holding());
    for (int i = 0; i < 100; i++) {
        sim.now += 20 * FAB_MICROSECOND;
        sim_network_run();
        send_messages(1, SMALL, SIM_MAY_HOLD);
        held += is_holding();
    }
    assert_in_range(held, 0, 16);
    sim_settle();
    sim_close();
}

TEST(a_message_to_another_peer_after_a_pause_sends_what_is_held)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER, .rank_count = 3});
    teach(3, SMALL, AT_ONCE);
    send_messages(1, SMALL, SIM_MAY_HOLD);
    assert_true(is_holding());
    sim.now += WORK;
    sim_send(0, 2, SMALL, SIM_MAY_HOLD);
    assert_false(is_holding());
    sim_settle();
    sim_close();
}

/* Makes rank 0 hold three messages. Returns what workload.received will be once they arrive. */
static unsigned start_holding(const struct sim_provider *provider)
{
    start_linked(0, (struct sim_plan){.provider = provider});
    teach(5, SMALL, AT_ONCE);
    send_messages(3, SMALL, SIM_MAY_HOLD);
    assert_true(is_holding());
    assert_int_equal(workload.pending, 0);
    return workload.received + 3;
}

static void expect_without_sender(unsigned received)
{
    world.ranks[0].activity = SIM_STOPPED;
    sim_run_for(FAB_MILLISECOND);
    assert_int_equal(workload.received, received);
    sim_close();
}

TEST(the_ticker_sends_a_burst_that_falls_short)
{
    unsigned received = start_holding(PROVIDER);

    sim_tick(&world.ranks[0]);
    assert_int_equal(sim_count(&world.ranks[0], FAB_TIMER_FLUSHES), 1);
    expect_without_sender(received);
}

TEST(a_control_message_takes_the_batch_with_it)
{
    unsigned received = start_holding(PROVIDER);

    send_messages(1, SMALL, 0);
    expect_without_sender(received + 1);
}

TEST(a_held_message_survives_the_senders_end)
{
    unsigned received = start_holding(PROVIDER);

    sim_start_finalizing(&world.ranks[0]);
    sim_run_for(FAB_SECOND);
    assert_int_equal(workload.received, received);
    sim_close();
}

TEST(invitations_to_get_are_batched_only_on_a_socket)
{
    (void) start_holding(PROVIDER);
    send_messages(1, SMALL, SIM_EXPECTS_GET);
    assert_int_equal(is_holding(), PROVIDER == &sim_tcp || PROVIDER == &sim_rxm);
    sim_settle();
    sim_close();
}

/* Sent alone, each of these messages would take two packets. */
TEST(a_burst_of_long_messages_fills_its_packets)
{
    size_t length;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    length = world.ranks[0].peers[1]->channel.packet_limit;
    teach(64, length, AT_ONCE);
    assert_in_range(run_burst(64, length, AT_ONCE).packets, 65, 70);
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(without_evidence_nothing_is_held),
        ON_ALL(a_burst_of_its_usual_length_leaves_in_one_packet_with_its_last_message),
        ON(tcp, bursts_are_told_apart_by_their_first_message),
        ON(tcp, a_pause_ends_a_burst_as_a_progress_call_does),
        ON(tcp, unpredictable_bursts_before_computing_all_but_never_wait),
        ON(tcp, unpredictable_bursts_that_the_host_waits_for_take_two_packets),
        ON(tcp, the_second_of_an_unpredictable_pair_is_not_held),
        ON(tcp, after_a_message_has_had_to_wait_holding_backs_off_for_long),
        ON(tcp, a_stream_is_its_own_evidence),
        ON(shm, a_stream_is_its_own_evidence),
        ON(tcp, a_stream_with_work_between_its_messages_stops_being_held),
        ON(tcp, a_message_to_another_peer_after_a_pause_sends_what_is_held),
        ON_ALL(the_ticker_sends_a_burst_that_falls_short),
        ON_ALL(a_control_message_takes_the_batch_with_it),
        ON_ALL(a_held_message_survives_the_senders_end),
        ON_ALL(invitations_to_get_are_batched_only_on_a_socket),
        ON(shm, a_burst_of_long_messages_fills_its_packets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
