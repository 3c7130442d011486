/* SPDX-License-Identifier: BSD-3-Clause */
/* Credits and the bounds on memory, over the simulated network. */
#include "test/unit/sim/cases.h"
#include "test/unit/sim/threads.h"

enum {
    SEEDS = 100
};

static uint64_t packets_sent(void)
{
    return sim_count(&world.ranks[0], FAB_PACKETS_SENT);
}

static void send_burst(unsigned count, unsigned flags)
{
    for (unsigned i = 0; i < count; i++) {
        sim_send(0, 1, sim_below(300), flags);
    }
}

TEST(without_batching_each_message_is_a_packet)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"batch", "0"}}});
    send_burst(1000, SIM_MAY_HOLD);
    sim_settle();
    assert_int_equal(packets_sent(), 1 + 1000);
    sim_close();
}

TEST(a_sender_stops_at_the_window_and_goes_on_when_it_opens)
{
    EACH_SEED (seed, SEEDS / 4) {
        const size_t window = 128 * FAB_KIB;
        uint64_t *sent;

        start_linked(seed,
                     (struct sim_plan){.provider = PROVIDER, .settings = {{"window", "128k"}}});
        sent = &world.ranks[0].transport->providers.rails[0].bytes;
        *sent = 0;
        world.ranks[1].activity = SIM_STOPPED;
        for (size_t offered = 0; offered < 4 * window;) {
            size_t length = sim_below(1U << sim_below(18));

            sim_send(0, 1, length, sim_below(2 * SIM_TRY_NOW));
            offered += length;
            sim_step();
        }
        sim_run_for(FAB_SECOND / 2);
        assert_in_range(*sent, 1, window + FAB_PACKET_MAX);
        assert_int_equal(sim_count(&world.ranks[0], FAB_CREDIT_STALLS), 1);
        assert_true(workload.pending > 0);
        world.ranks[1].activity = SIM_POLLING;
        sim_settle();
        sim_close();
    }
}

enum {
    MORE_THAN_THE_RECEIVES = 300
};

/*
 * Of the messages that were dispatched together, the last one's callback waits until all remaining
 * messages have arrived.
 */
static void wait_inside_callback(struct sim_rank *rank)
{
    if (!fab_queue_empty(&rank->transport->delivery.taken.packets)) {
        return;
    }
    workload.on_message = NULL;
    for (int steps = 0; workload.received <= MORE_THAN_THE_RECEIVES; steps++) {
        assert_true(steps < 10000);
        sim_step();
    }
}

TEST(a_callback_that_waits_for_more_packets_gets_them)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"batch", "0"}}});
    world.ranks[1].activity = SIM_COMPUTING;
    send_burst(MORE_THAN_THE_RECEIVES, 0);
    sim_run_for(FAB_SECOND);
    workload.on_message = wait_inside_callback;
    world.ranks[1].activity = SIM_POLLING;
    sim_settle();
    assert_null(workload.on_message);
    sim_close();
}

TEST(the_largest_message_arrives_and_a_larger_is_refused)
{
    struct fab_op op = {.kind = FAB_OP_SEND, .message.payload_length = FAB_MESSAGE_MAX + 1};

    start(0, (struct sim_plan){.provider = PROVIDER, .nic_count = 2});
    assert_int_equal(fab_submit(world.ranks[0].peers[1], &op), -FI_EMSGSIZE);
    sim_send(0, 1, FAB_MESSAGE_MAX, 0);
    sim_put(0, 1, FAB_MESSAGE_MAX);
    sim_get(0, 1, FAB_MESSAGE_MAX);
    sim_settle();
    sim_close();
}

TEST(more_atomics_than_may_await_replies_all_apply)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"window", "128k"}}});
    for (int i = 0; i < 1000; i++) {
        sim_increment(0, 1);
        sim_increment(1, 0);
        sim_get(0, 1, 8 * FAB_KIB);
    }
    sim_settle();
    sim_close();
}

TEST(sequence_numbers_wrap_around)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (unsigned i = 0; i < 2; i++) {
        struct fab_peer *peer = world.ranks[i].peers[1 - i];

        peer->channel.outbox.next_sequence = peer->channel.outbox.posted_sequence = UINT32_MAX - 20;
        peer->channel.outbox.acknowledged = peer->channel.inbox.announced = UINT32_MAX - 20;
        peer->channel.inbox.expected = peer->channel.inbox.ack = peer->channel.inbox.ack_sent =
            UINT32_MAX - 20;
    }
    network.delay = FAB_MILLISECOND;
    for (unsigned i = 0; i < 200; i++) {
        sim_random_operation(i % 2, 1 - i % 2);
        if (i % 20 == 0) {
            (void) sim_reset_a_connection();
        }
        sim_step();
    }
    sim_settle();
    assert_in_range(world.ranks[0].peers[1]->channel.outbox.acknowledged, 1, 100000);
    sim_close();
}

/* Covers 100 ms, with ten ticks and a whole number of polls for handshakes. */
static uint64_t calls_while_idle(void)
{
    uint64_t before = sim.calls;

    for (int i = 0; i < 160; i++) {
        sim.now += 100 * FAB_MILLISECOND / 160;
        FAB_POKE(world.ranks[0].transport->tick_state.housekeeping_due, i % 16 == 0);
        assert_int_equal(fab_progress(world.ranks[0].transport), 0);
    }
    return sim.calls - before;
}

TEST(idle_peers_cost_little_memory_and_no_progress)
{
    enum {
        PEERS = 10000
    };
    static struct fab_peer *peers[PEERS];
    struct fab_text error;
    uint64_t calls_with_two;
    size_t before, size;
    const void *record;

    start_linked(0, (struct sim_plan){.provider = PROVIDER, .nic_count = 2});
    (void) calls_while_idle(), (void) calls_while_idle(); /* until the link counts as silent */
    calls_with_two = calls_while_idle();
    record = fab_own_record(world.ranks[1].transport, &size);
    before = sim.memory;
    for (uint32_t i = 0; i < PEERS; i++) {
        struct fab_name name = {.job = 2, .rank = i};

        peers[i] = fab_add_peer(world.ranks[0].transport, name, record, size, &error);
        assert_non_null(peers[i]);
    }
    assert_in_range((sim.memory - before) / PEERS, size, 750);

    /* Under AddressSanitizer, this makes it an error for progress even to read the idle peers. */
    for (size_t i = 0; i < PEERS; i++) {
        sim_fence(peers[i], sizeof(*peers[i]));
    }
    assert_int_equal(calls_while_idle(), calls_with_two);
    for (size_t i = 0; i < PEERS; i++) {
        sim_unfence(peers[i], sizeof(*peers[i]));
    }
    sim_close();
}

static unsigned polls_in(unsigned calls, fab_time step)
{
    const struct fab_domain *domain = world.ranks[0].peers[1]->channel.bundle.primary->domain;
    unsigned before = domain->empty_polls;

    for (unsigned i = 0; i < calls; i++) {
        sim.now += step;
        assert_int_equal(fab_progress(world.ranks[0].transport), 0);
    }
    return domain->empty_polls - before;
}

TEST(a_silent_socket_is_polled_once_a_microsecond_until_a_send)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    (void) polls_in(1000, FAB_MICROSECOND);
    assert_int_equal(polls_in(1000, FAB_MICROSECOND / 10), 100);
    assert_int_equal(polls_in(1000, FAB_MICROSECOND), 1000);
    sim_send(0, 1, 1, 0);
    assert_int_equal(polls_in(100, FAB_MICROSECOND / 10), 100);
    sim_settle();
    sim_close();
}

TEST(progress_calls_almost_nothing_before_the_first_link)
{
    uint64_t before;

    start(0, (struct sim_plan){.provider = PROVIDER});
    before = sim.calls;
    for (int i = 0; i < 10000; i++) {
        sim.now += FAB_MICROSECOND / 10;
        assert_int_equal(fab_progress(world.ranks[0].transport), 0);
    }
    assert_in_range(sim.calls - before, 0, 10000 / 25);
    sim_close();
}

/* No tick comes, as this test does not call sim_step. */
TEST(a_waiting_rank_accepts_a_link_without_a_tick)
{
    EACH_SEED (seed, SEEDS / 4) {
        start(seed, (struct sim_plan){.provider = PROVIDER});
        sim_send(0, 1, 8, 0);
        for (fab_time end = sim.now + 2 * FAB_MILLISECOND; workload.received == 0 && sim.now < end;
             sim.now += FAB_MICROSECOND) {
            (void) sim_network_run();
            SIM_EACH_RANK (rank) {
                (void) fab_progress(rank->transport);
            }
        }
        assert_int_equal(workload.received, 1);
        sim_settle();
        sim_close();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(without_batching_each_message_is_a_packet),
        ON_ALL(a_sender_stops_at_the_window_and_goes_on_when_it_opens),
        ON_ALL(a_callback_that_waits_for_more_packets_gets_them),
        ON_ALL(the_largest_message_arrives_and_a_larger_is_refused),
        ON_ALL(more_atomics_than_may_await_replies_all_apply),
        ON_ALL(sequence_numbers_wrap_around),
        ON_ALL(idle_peers_cost_little_memory_and_no_progress),
        ON(tcp, a_silent_socket_is_polled_once_a_microsecond_until_a_send),
        ON_ALL(progress_calls_almost_nothing_before_the_first_link),
        ON(tcp, a_waiting_rank_accepts_a_link_without_a_tick),
        ON(verbs, a_waiting_rank_accepts_a_link_without_a_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
