/* SPDX-License-Identifier: BSD-3-Clause */
/* Datagrams beside a TCP link: when they are used, and that they are as safe as the link. */
#include "test/unit/sim/cases.h"
#include "test/unit/sim/forge.h"
#include "test/unit/sim/threads.h"

enum {
    SEEDS = 50
};

static uint64_t count(enum fab_event event)
{
    return sim_count(&world.ranks[0], event) + sim_count(&world.ranks[1], event);
}

static struct fab_link *link_of(unsigned rank)
{
    return world.ranks[rank].peers[1 - rank]->channel.bundle.primary;
}

static void talk(unsigned messages)
{
    sim_dialogue(0, 1, messages);
    sim_run_until(sim_unfinished_work);
}

static void start_talking(uint64_t seed)
{
    start_linked(seed, (struct sim_plan){.provider = &sim_tcp});
    talk(200);
    SIM_REQUIRE(link_of(0)->datagrams.limit > 0 && link_of(1)->datagrams.limit > 0);
}

TEST(a_dialogue_moves_to_datagrams_and_none_is_sent_twice)
{
    uint64_t before;

    start_talking(0);
    before = count(FAB_DATAGRAMS_SENT);
    talk(1000);
    /* The remaining messages are too long for a datagram. */
    assert_in_range(count(FAB_DATAGRAMS_SENT) - before, 900, 990);
    assert_int_equal(count(FAB_DATAGRAMS_RESENT), 0);
    sim_settle();
    sim_close();
}

/*
 * Sends many pairs of messages, so that the burst pattern is learnt, and returns the number of
 * datagrams that the last pair took.
 */
static uint64_t datagrams_of_pair(size_t length)
{
    uint64_t before = 0;

    for (int i = 0; i < 20; i++) {
        before = count(FAB_DATAGRAMS_SENT);
        sim_send(0, 1, length, SIM_MAY_HOLD);
        sim_send(0, 1, length, SIM_MAY_HOLD);
        sim_run_until(sim_unfinished_work);
        sim_send(1, 0, 2 * FAB_KIB, 0);
        sim_run_until(sim_unfinished_work);
    }
    return count(FAB_DATAGRAMS_SENT) - before;
}

TEST(two_messages_share_a_datagram_or_get_one_each)
{
    start_talking(0);
    assert_int_equal(datagrams_of_pair(400), 1);
    assert_int_equal(datagrams_of_pair(1000), 2);
    sim_settle();
    sim_close();
}

TEST(no_port_opens_for_a_few_messages_for_other_links_or_when_told)
{
    const struct {
        struct sim_plan plan;
        unsigned messages;
    } jobs[] = {{{.provider = &sim_tcp}, 10},
                {{.provider = &sim_verbs}, 200},
                {{.provider = &sim_rxm}, 200},
                {{.provider = &sim_shm}, 200},
                {{.provider = &sim_tcp, .settings = {{"datagrams", "0"}}}, 200},
                {{.provider = &sim_tcp, .settings = {{"provider", "^udp"}}}, 200}};

    for (size_t i = 0; i < FAB_COUNT(jobs); i++) {
        start_linked(i, jobs[i].plan);
        talk(jobs[i].messages);
        sim_settle();
        assert_null(world.ranks[0].transport->providers.datagrams);
        sim_close();
    }
}

TEST(no_port_opens_on_a_host_whose_ranks_share_cores)
{
    start_linked(0, (struct sim_plan){.provider = &sim_tcp});
    world.ranks[0].transport->context.crowding = 2;
    talk(200);
    sim_settle();
    assert_null(world.ranks[0].transport->providers.datagrams);
    assert_int_equal(count(FAB_DATAGRAMS_SENT), 0);
    sim_close();
}

/* In each of the `rounds`, both ranks send one small message and `long_ones` others. */
static uint64_t datagrams_among_long_messages(unsigned rounds, unsigned long_ones)
{
    uint64_t before = count(FAB_DATAGRAMS_SENT);

    for (unsigned i = 0; i < rounds * (1 + long_ones); i++) {
        for (unsigned rank = 0; rank < 2; rank++) {
            sim_send(rank, 1 - rank, i % (1 + long_ones) == 0 ? 8 : 5000, 0);
            sim_run_until(sim_unfinished_work);
        }
    }
    return count(FAB_DATAGRAMS_SENT) - before;
}

TEST(datagrams_are_used_only_while_most_packets_are_small)
{
    start_linked(0, (struct sim_plan){.provider = &sim_tcp});
    assert_int_equal(datagrams_among_long_messages(100, 2), 0);
    assert_null(world.ranks[0].transport->providers.datagrams);
    for (int phase = 0; phase < 5; phase++) {
        assert_in_range(datagrams_among_long_messages(300, 0), 500, 600);
        (void) datagrams_among_long_messages(300, 2);
        assert_int_equal(datagrams_among_long_messages(100, 2), 0);
        assert_int_equal(world.ranks[0].transport->links.datagrams.hot_ticks, 0);
    }
    sim_settle();
    sim_close();
}

TEST(the_requests_of_large_messages_do_not_go_as_datagrams)
{
    start_linked(0, (struct sim_plan){.provider = &sim_tcp});
    for (unsigned i = 0; i < 200; i++) {
        sim_rendezvous(i % 2, 1 - i % 2, 100 * FAB_KIB, SIM_GETS_AT_ONCE);
        sim_run_until(sim_unfinished_work);
    }
    assert_int_equal(count(FAB_DATAGRAMS_SENT), 0);
    sim_settle();
    sim_close();
}

TEST(a_libfabric_without_udp_is_asked_once)
{
    start_linked(0, (struct sim_plan){.provider = &sim_tcp});
    network.lacks_udp = true;
    talk(200);
    network.lacks_udp = false;
    talk(200);
    assert_int_equal(count(FAB_DATAGRAMS_SENT), 0);
    assert_int_equal(sim.printed, 0);
    sim_close();
}

TEST(messages_come_once_and_in_order_through_loss_doubling_reordering_and_resets)
{
    uint64_t resent = 0;

    EACH_SEED (seed, SEEDS) {
        start_talking(seed);
        network.lost_percent = 5;
        network.doubled_percent = 20;
        network.delay = 200 * FAB_MICROSECOND;
        network.stall_percent = 1;
        for (int i = 0; i < 200; i++) {
            sim_random_operation(i % 2, 1 - i % 2);
            sim_dialogue(i % 2, 1 - i % 2, 3);
            if (sim_chance(1)) {
                (void) sim_reset_a_connection();
            }
            sim_run_for((fab_time) sim_below(5 * FAB_MILLISECOND));
        }
        sim_settle();
        resent += count(FAB_DATAGRAMS_RESENT);
        sim_close();
    }
    assert_true(resent > SEEDS);
}

TEST(a_lost_datagram_is_sent_again_by_the_ticker_and_while_draining)
{
    for (int drains = 0; drains < 2; drains++) {
        unsigned received;

        start_talking(0);
        received = workload.received;
        network.lost_percent = 100;
        sim_send(0, 1, 8, 0);
        world.ranks[0].activity = drains ? SIM_FINALIZING : SIM_COMPUTING;
        sim_run_for(FAB_MILLISECOND);
        assert_int_equal(workload.received, received);
        sim_run_for(10 * FAB_MILLISECOND);
        assert_int_equal(workload.received, received + 1);
        sim_close();
    }
}

TEST(a_lost_datagram_is_sent_again_at_once_if_the_next_arrives)
{
    unsigned received;

    start_talking(0);
    received = workload.received;
    for (int lost = 100; lost >= 0; lost -= 100) {
        network.lost_percent = lost;
        sim_send(0, 1, 8, 0);
        sim_run_for(20 * FAB_MICROSECOND);
    }
    for (int steps = 0; steps < 20; steps++) {
        sim_run_for(20 * FAB_MICROSECOND);
    }
    assert_int_equal(workload.received, received + 2);
    assert_int_equal(count(FAB_DATAGRAMS_RESENT), 1);
    sim_close();
}

TEST(an_acknowledgement_goes_on_the_link)
{
    uint64_t sent;

    start_talking(0);
    sent = sim_count(&world.ranks[1], FAB_DATAGRAMS_SENT);
    sim_put(0, 1, 8);
    network.lost_percent = 100;
    sim_run_for(20 * FAB_MILLISECOND);
    assert_int_equal(sim_count(&world.ranks[1], FAB_DATAGRAMS_SENT), sent);
    assert_int_equal(workload.pending, 0);
    sim_close();
}

/*
 * The first path drops all datagrams. The second lets short ones through, but drops some that would
 * fit a TCP segment.
 */
TEST(no_message_is_risked_on_a_path_that_drops_datagrams)
{
    const size_t lost_from[] = {1, 1200};

    for (size_t i = 0; i < FAB_COUNT(lost_from); i++) {
        start_linked(0, (struct sim_plan){.provider = &sim_tcp});
        network.lost_from = lost_from[i];
        talk(3000);
        assert_true(network.longest_datagram > 0);
        assert_int_equal(count(FAB_DATAGRAMS_SENT), 0);
        assert_int_equal(world.ranks[0].transport->links.datagrams.hot_ticks, 0);
        sim_close();
    }
}

TEST(a_firewall_that_comes_later_costs_a_few_timeouts)
{
    start_talking(0);
    network.lost_percent = 100;
    talk(3000);
    assert_in_range(count(FAB_DATAGRAMS_RESENT), 1, 70);
    network.lost_percent = 0;
    sim_run_for(200 * FAB_SECOND);
    talk(200);
    assert_true(link_of(0)->datagrams.limit > 0);
    sim_close();
}

static uint64_t datagrams_among(unsigned messages)
{
    uint64_t before = count(FAB_DATAGRAMS_SENT);

    sim_dialogue(0, 1, messages);
    /*
     * Keep the steps short, as for ranks that spin. The simulation would otherwise lengthen them.
     */
    for (fab_time end = sim.now + 100 * FAB_SECOND; sim_unfinished_work() != NULL;) {
        SIM_REQUIRE(sim.now < end);
        world.stride = 5 * FAB_MICROSECOND;
        sim_step();
    }
    return count(FAB_DATAGRAMS_SENT) - before;
}

TEST(datagrams_stop_where_only_they_are_lost_or_late)
{
    for (int late = 0; late < 2; late++) {
        start_talking(0);
        network.lost_percent = late ? 0 : 2;
        network.datagram_delay = late ? 800 * FAB_MICROSECOND : 0;
        assert_in_range(datagrams_among(3000), 1, 600);
        sim_settle();
        sim_close();
    }
}

TEST(a_lost_race_stops_datagrams_to_every_peer_for_a_while)
{
    start_linked(0, (struct sim_plan){.provider = &sim_tcp, .rank_count = 3});
    talk(200);
    network.datagram_delay = 800 * FAB_MICROSECOND;
    (void) datagrams_among(3000);
    network.datagram_delay = 0;
    for (int is_later = 0; is_later < 2; is_later++) {
        unsigned users = 0;

        for (unsigned rank = 0; rank < 2; rank++) {
            uint64_t before = sim_count(&world.ranks[rank], FAB_DATAGRAMS_SENT);

            sim_dialogue(rank, 2, 300);
            sim_run_until(sim_unfinished_work);
            users += sim_count(&world.ranks[rank], FAB_DATAGRAMS_SENT) > before;
        }
        /* The first rank to lose a race may have ended the other's races too. */
        assert_int_equal(users == 2, is_later);
        sim_run_for(10 * FAB_SECOND);
    }
    sim_settle();
    sim_close();
}

TEST(datagrams_go_on_where_tcp_loses_packets_too)
{
    start_talking(0);
    network.lost_percent = 1;
    network.retransmitted = 1;
    assert_in_range(datagrams_among(2000), 1600, 2400);
    sim_settle();
    sim_close();
}

TEST(datagrams_keep_to_the_paths_mtu)
{
    start(0, (struct sim_plan){.provider = &sim_tcp});
    network.segment_size = 536;
    talk(500);
    assert_true(count(FAB_DATAGRAMS_SENT) > 50);
    assert_int_equal(network.longest_datagram, 536);
    sim_close();
}

TEST(a_peer_that_is_away_has_few_datagrams_waiting)
{
    uint64_t before;

    start_talking(0);
    before = count(FAB_DATAGRAMS_SENT);
    world.ranks[1].activity = SIM_STOPPED;
    for (int i = 0; i < 100; i++) {
        sim_send(0, 1, 8, 0);
        sim_run_for(FAB_MILLISECOND);
    }
    assert_in_range(count(FAB_DATAGRAMS_SENT) - before, 1, FAB_DATAGRAMS_IN_FLIGHT);
    world.ranks[1].activity = SIM_POLLING;
    sim_settle();
    sim_close();
}

TEST(an_idle_link_gives_up_its_place_and_the_polling)
{
    const struct fab_datagram_port *port;

    start_talking(0);
    port = &world.ranks[0].transport->links.datagrams;
    sim_run_for(60 * FAB_SECOND);
    assert_int_equal(port->user_count + port->hot_ticks, 0);
    sim_close();
}

TEST(datagrams_do_not_keep_a_dead_connection_in_use)
{
    start_talking(0);
    sim_settle();
    link_of(1)->received = false;
    link_of(1)->all->datagrams.hot_ticks = 1;
    sim_send(0, 1, 8, 0);
    SIM_REQUIRE(link_of(0)->datagrams.limit > 0 && sim_network_run());
    sim.now += FAB_MICROSECOND;
    assert_true(fab_progress(world.ranks[1].transport) > 0);
    assert_false(link_of(1)->received);
    sim_close();
}

struct forgery {
    struct fab_wire_packet header;
    struct fab_wire_frame frame;
};

static struct forgery honest_datagram(void)
{
    return (struct forgery){sim_honest_header(0, 1, FAB_PACKET_DATA | FAB_PACKET_MESSAGES),
                            {.type = FAB_FRAME_MESSAGE}};
}

static bool is_taken(struct forgery forgery)
{
    unsigned received = workload.received;

    sim_forge_datagram(1, &forgery, sizeof(forgery));
    world.ranks[0].activity = SIM_STOPPED;
    sim_run_for(FAB_MILLISECOND);
    return workload.received > received;
}

TEST(a_datagram_needs_the_secret_of_the_current_session)
{
    struct forgery earlier, forgery;

    start_talking(0);
    earlier = honest_datagram();
    fab_remove_peer(world.ranks[0].peers[1]);
    sim_settle();
    talk(200);
    workload.takes_anything = true;

    forgery = honest_datagram();
    forgery.header.secret = earlier.header.secret;
    assert_false(is_taken(forgery));
    earlier.header.sequence = forgery.header.sequence;
    assert_false(is_taken(earlier));
    for (int bit = 0; bit < 64; bit++) {
        forgery = honest_datagram();
        forgery.header.secret ^= UINT64_C(1) << bit;
        assert_false(is_taken(forgery));
    }
    forgery = honest_datagram();
    forgery.header.flags |= FAB_PACKET_HELLO;
    assert_false(is_taken(forgery));
    assert_true(is_taken(honest_datagram()));
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dialogue_moves_to_datagrams_and_none_is_sent_twice),
        cmocka_unit_test(two_messages_share_a_datagram_or_get_one_each),
        cmocka_unit_test(no_port_opens_for_a_few_messages_for_other_links_or_when_told),
        cmocka_unit_test(no_port_opens_on_a_host_whose_ranks_share_cores),
        cmocka_unit_test(datagrams_are_used_only_while_most_packets_are_small),
        cmocka_unit_test(the_requests_of_large_messages_do_not_go_as_datagrams),
        cmocka_unit_test(a_libfabric_without_udp_is_asked_once),
        cmocka_unit_test(
            messages_come_once_and_in_order_through_loss_doubling_reordering_and_resets),
        cmocka_unit_test(a_lost_datagram_is_sent_again_by_the_ticker_and_while_draining),
        cmocka_unit_test(a_lost_datagram_is_sent_again_at_once_if_the_next_arrives),
        cmocka_unit_test(an_acknowledgement_goes_on_the_link),
        cmocka_unit_test(no_message_is_risked_on_a_path_that_drops_datagrams),
        cmocka_unit_test(a_firewall_that_comes_later_costs_a_few_timeouts),
        cmocka_unit_test(datagrams_stop_where_only_they_are_lost_or_late),
        cmocka_unit_test(a_lost_race_stops_datagrams_to_every_peer_for_a_while),
        cmocka_unit_test(datagrams_go_on_where_tcp_loses_packets_too),
        cmocka_unit_test(datagrams_keep_to_the_paths_mtu),
        cmocka_unit_test(a_peer_that_is_away_has_few_datagrams_waiting),
        cmocka_unit_test(an_idle_link_gives_up_its_place_and_the_polling),
        cmocka_unit_test(datagrams_do_not_keep_a_dead_connection_in_use),
        cmocka_unit_test(a_datagram_needs_the_secret_of_the_current_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
