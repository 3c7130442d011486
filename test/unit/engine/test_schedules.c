/* SPDX-License-Identifier: BSD-3-Clause */
/* Checked traffic through the real transport, while a seed decides what goes wrong and when. */
#include "test/unit/sim/workload.h"
#include "test/unit/unit.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SCHEDULES 2000
#else
#define SCHEDULES 10000
#endif

enum {
    ROUNDS_MAX = 3,
    ACTIONS_MAX = 60
};

static uint64_t totals[FAB_EVENT_COUNT];

static struct sim_plan random_plan(void)
{
    static const struct sim_provider *const providers[] = {
        &sim_tcp, &sim_tcp, &sim_tcp, &sim_verbs, &sim_verbs, &sim_rxm, &sim_efa, &sim_shm};
    struct sim_plan plan = {.settings = {{"window"}, {"batch"}, {"buffer_limit"}, {"connections"}}};

    plan.provider = providers[sim_below(FAB_COUNT(providers))];
    plan.rank_count = sim_chance(25) ? 3 : 2;
    plan.ranks_per_host = plan.rank_count == 3 && sim_chance(50) ? 2 : 1;
    plan.nic_count = 1 + sim_below(SIM_NICS_MAX);
    plan.settings[0][1] = sim_chance(50) ? "128k" : "auto";
    plan.settings[2][1] = sim_chance(50) ? "11m" : "";
    plan.settings[3][1] = sim_chance(30) ? "3" : "auto";
    plan.settings[1][1] = sim_chance(85) ? "1" : "0";
    sim_trace("%s, %u ranks, %u a host, %u NICs", plan.provider->name, plan.rank_count,
              plan.ranks_per_host, plan.nic_count);
    return plan;
}

static void choose_weather(void)
{
    network.delay = sim_chance(50) ? 0 : (fab_time) sim_below(FAB_MILLISECOND);
    network.busy_percent = sim_chance(50) ? 0 : sim_below(50);
    network.stall_percent = sim_chance(70) ? 0 : sim_below(10);
    network.lost_percent = sim_chance(50) ? 0 : sim_below(30);
    network.doubled_percent = sim_chance(50) ? 0 : sim_below(30);
    workload.reaction_percent = sim_chance(50) ? 0 : sim_below(30);
}

static unsigned random_rank(void)
{
    return sim_below(world.plan.rank_count);
}

static unsigned random_peer_of(unsigned rank)
{
    return (rank + 1 + sim_below(world.plan.rank_count - 1)) % world.plan.rank_count;
}

static void submit_burst(unsigned from)
{
    unsigned to = sim_chance(3) ? from : random_peer_of(from);

    /* Sometimes send a burst that is long enough for its last messages to be held. */
    for (uint64_t n = sim_chance(15) ? 20 : 0; n > 0; n--) {
        sim_send(from, to, sim_below(100), SIM_MAY_HOLD);
    }
    for (uint64_t n = 1 + sim_below(sim_chance(10) ? 20 : 3); n > 0; n--) {
        sim_random_operation(from, to);
    }
}

static void send_large_messages(unsigned from)
{
    unsigned to = random_peer_of(from);

    if (sim_chance(70)) {
        sim_open_stream(from, to);
    }
    for (uint64_t n = 1 + sim_below(3); n > 0; n--) {
        sim_rendezvous(from, to, 1 + sim_below(sim_chance(10) ? FAB_MIB : 100000),
                       sim_below(SIM_ANSWER_COUNT));
    }
}

static void toggle_nic(void)
{
    unsigned host = random_rank() / world.plan.ranks_per_host;
    unsigned nic = sim_below(network.nic_count);

    network.dead[host][nic] = !network.dead[host][nic];
    sim_trace("NIC %u of host %u is %s", nic, host, network.dead[host][nic] ? "dead" : "back");
    if (network.dead[host][nic] && sim_chance(50)) {
        sim_reset_nic(host, nic);
    }
}

static void remove_peer(unsigned rank)
{
    unsigned peer = random_peer_of(rank);

    sim_trace("rank %u removes %u", rank, peer);
    sim_excuse(rank, peer);
    fab_remove_peer(world.ranks[rank].peers[peer]);
}

static void act(bool may_remove)
{
    uint64_t choice = sim_below(100);
    unsigned rank = random_rank();

    if (choice < 3) {
        sim_dialogue(rank, random_peer_of(rank), 40);
    } else if (choice < 6) {
        send_large_messages(rank);
    } else if (choice < 25) {
        submit_burst(rank);
    } else if (choice < 33) {
        (void) sim_reset_a_connection();
    } else if (choice < 36) {
        toggle_nic();
    } else if (choice < 42) {
        world.ranks[rank].activity = sim_chance(50) ? SIM_POLLING : SIM_COMPUTING + sim_below(2);
        sim_trace("rank %u has activity %d", rank, world.ranks[rank].activity);
    } else if (choice < 47 && may_remove) {
        remove_peer(rank);
    } else if (choice < 50) {
        sim_run_for((fab_time) sim_below(sim_chance(25) ? 5 * FAB_SECOND : FAB_SECOND / 4));
    } else {
        for (uint64_t n = 1 + sim_below(6); n > 0; n--) {
            sim_step();
        }
    }
}

static void recover(void)
{
    sim_trace("all is well again");
    memset(network.dead, 0, sizeof(network.dead));
    SIM_EACH_RANK (rank) {
        rank->activity = SIM_POLLING;
    }
}

/*
 * Messages that a rank sends just before it ends must arrive, and no peer may report its end as a
 * failure.
 */
static void finalize_in_turn(void)
{
    unsigned first = random_rank();

    /* Turn stalls off, because a rank waits only briefly for its last acknowledgement to leave. */
    network.stall_percent = 0;
    workload.reaction_percent = 0;
    for (uint64_t n = sim_below(6); n > 0; n--) {
        unsigned to = random_peer_of(first);

        sim_send(first, to, sim_below(40 * FAB_KIB), SIM_MAY_HOLD);
    }
    sim_start_finalizing(&world.ranks[first]);
    for (uint64_t n = sim_below(12); n > 0; n--) {
        sim_step();
        if (sim_chance(15)) {
            (void) sim_reset_a_connection();
        }
    }
    if (sim_chance(50)) {
        sim_settle();
    } else {
        sim_run_until(sim_unfinished_work);
    }
    sim_finalize_all();
    if (strstr(sim.last_printed.chars, "error") != NULL) {
        sim_fail("%s", sim.last_printed.chars);
    }
}

static void run_schedule(uint64_t seed)
{
    sim_system_reset(seed);
    SIM_REQUIRE(sim_open(random_plan()));
    /* Sometimes begin with a dialogue, so that datagrams are in use from the start. */
    if (world.plan.provider == &sim_tcp && sim_chance(50)) {
        sim_dialogue(0, 1, 60);
        sim_run_until(sim_unfinished_work);
    }
    for (uint64_t rounds = 1 + sim_below(ROUNDS_MAX); rounds > 0; rounds--) {
        bool may_remove = sim_chance(30);

        choose_weather();
        for (uint64_t actions = sim_below(ACTIONS_MAX); actions > 0; actions--) {
            act(may_remove);
        }
        recover();
        sim_settle();
    }
    SIM_EACH_RANK (rank) {
        for (size_t event = 0; event < FAB_EVENT_COUNT; event++) {
            totals[event] += sim_count(rank, event);
        }
    }
    if (sim_chance(20)) {
        finalize_in_turn();
    }
    sim_close();
}

TEST(every_schedule_delivers_exactly_once)
{
    static const enum fab_event hardships[] = {
        FAB_CONNECTS_CROSSED, FAB_LINKS_LOST,   FAB_PACKETS_RESENT, FAB_TIMER_FLUSHES,
        FAB_CREDIT_STALLS,    FAB_POST_RETRIES, FAB_RDMA_POSTS,     FAB_DATAGRAMS_SENT,
        FAB_DATAGRAMS_RESENT, FAB_PUSHES,       FAB_PUSHES_DROPPED};
    uint64_t count = sim_seed_count(SCHEDULES);

    for (uint64_t i = 0; i < count; i++) {
        run_schedule(sim_first_seed() + i);
    }
    for (size_t i = 0; count >= SCHEDULES && i < FAB_COUNT(hardships); i++) {
        print_message("%s: %llu\n", fab_event_labels[hardships[i]].name,
                      (unsigned long long) totals[hardships[i]]);
        assert_true(totals[hardships[i]] > count / 10);
    }
}

/* These seeds produce situations that are too rare for a run of the usual length. */
TEST(rare_schedules_deliver_exactly_once)
{
    /* A goodbye races calls on two unordered rails. */
    run_schedule(15543);
    run_schedule(35790);
    /* The provider refuses the read that proves a write, and there is a second rail. */
    run_schedule(28949);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_schedule_delivers_exactly_once),
        cmocka_unit_test(rare_schedules_deliver_exactly_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
