/* SPDX-License-Identifier: BSD-3-Clause */
/* Calls that fail, rails that die and peers that vanish, over the simulated network. */
#include "test/unit/sim/cases.h"

#define TIMEOUT (10 * FAB_SECOND)

static struct sim_plan impatient(const struct sim_provider *provider, unsigned nic_count)
{
    return (struct sim_plan){
        .provider = provider, .nic_count = nic_count, .settings = {{"peer_timeout", "10"}}};
}

static void submit_one_of_each(unsigned from, unsigned to)
{
    sim_send(from, to, 8, SIM_MAY_HOLD);
    sim_send(from, to, 20 * FAB_KIB, SIM_IN_PACKET);
    sim_send(from, to, 70 * FAB_KIB, 0);
    sim_put(from, to, 100);
    sim_put(from, to, 20 * FAB_KIB);
    sim_get(from, to, 100);
    sim_get(from, to, 20 * FAB_KIB);
    sim_increment(from, to);
}

/* Returns the number of calls that could have failed. */
static uint64_t run_with_faults(const struct sim_provider *provider, uint64_t first, uint64_t count,
                                int status)
{
    sim_system_reset(first);
    sim.dice.state = 0;
    sim.first_fault = first;
    sim.fault_count = count;
    sim.fault_status = status;
    if (sim_open(impatient(provider, 2))) {
        world.losses_allowed = count > 0;
        network.delay = 50 * FAB_MICROSECOND;
        submit_one_of_each(0, 1);
        submit_one_of_each(1, 0);
        sim_run_until(sim_unfinished_work);
        sim_get(0, 1, provider == &sim_efa ? 0 : 512 * FAB_KIB);
        sim_increment(1, 0);
        sim_step();
        (void) sim_reset_a_connection();
        sim_settle();
        sim_finalize_all();
    }
    sim_close();
    return sim.fallible;
}

/*
 * The simulation does the checking: the data arrives or a loss is reported, and there is no leak,
 * breach of libfabric's rules or hang.
 */
static void fail_each_call(const struct sim_provider *provider, uint64_t count, int status)
{
    uint64_t calls = run_with_faults(provider, 0, 0, 0);

    assert_true(calls > 200);
    EACH_SEED (call, calls + 1) {
        assert_true(run_with_faults(provider, call, count, status) >= fab_min(call, calls));
    }
}

TEST(each_call_runs_out_of_memory_in_turn)
{
    fail_each_call(PROVIDER, 1, -FI_ENOMEM);
}

TEST(each_call_starts_a_spell_of_errors_in_turn)
{
    fail_each_call(PROVIDER, 5, -FI_EIO);
}

static const char *nobody_is_lost(void)
{
    return world.losses == 0 ? "the loss is not reported" : NULL;
}

static void assert_lost_in_time(const char *cause)
{
    fab_time since = sim.now;

    world.losses_allowed = true;
    sim_run_until(nobody_is_lost);
    assert_in_range(sim.now - since, TIMEOUT - FAB_SECOND, TIMEOUT + 5 * FAB_SECOND);
    assert_contains(world.ranks[0].failure.chars, "rank 0 on a lost rank 1 on ");
    assert_contains(world.ranks[0].failure.chars, cause);
    sim_settle();
}

TEST(a_peer_that_never_answers_is_reported)
{
    start(0, impatient(PROVIDER, 1));
    world.ranks[1].activity = SIM_STOPPED;
    sim_increment(0, 1);
    sim_end(&world.ranks[1]);
    assert_lost_in_time("it answered no call for 10 s");
    assert_int_equal(workload.failed, 1);
    sim_close();
}

TEST(a_death_is_reported_to_a_rank_that_only_waits)
{
    start_linked(0, impatient(PROVIDER, 1));
    sim_end(&world.ranks[1]);
    assert_lost_in_time("nothing was heard from it for 10 s");
    sim_send(0, 1, 8, 0);
    sim_settle();
    assert_int_equal(workload.failed, 1);
    sim_close();
}

/* Only long posts are refused, so keepalives get through all the while. */
TEST(a_post_that_is_always_refused_is_reported)
{
    for (int kind = 0; kind < 3; kind++) {
        start_linked(0, impatient(PROVIDER, 1));
        network.refused_from = FAB_KIB;
        if (kind == 0) {
            sim_send(0, 1, 2 * FAB_KIB, 0);
        } else {
            (kind == 1 ? sim_put : sim_get)(0, 1, 20 * FAB_KIB);
        }
        assert_lost_in_time("the provider has refused a transfer for 10 s");
        sim_close();
    }
}

/* Each burst takes all of rank 0's receives while it computes. */
TEST(a_death_is_reported_amid_another_peers_bursts)
{
    struct sim_plan plan = impatient(PROVIDER, 1);
    fab_time since;

    plan.rank_count = 3;
    plan.settings[1][0] = "batch";
    plan.settings[1][1] = "0";
    start_linked(0, plan);
    sim_end(&world.ranks[1]);
    world.losses_allowed = true;
    for (since = sim.now; world.losses == 0;) {
        assert_true(sim.now - since < TIMEOUT + 5 * FAB_SECOND);
        world.ranks[0].activity = SIM_COMPUTING;
        for (int i = 0; i < 200; i++) {
            sim_send(2, 0, 8, 0);
        }
        sim_run_for(300 * FAB_MILLISECOND);
        world.ranks[0].activity = SIM_POLLING;
        sim_run_until(sim_unfinished_work);
    }
    assert_contains(world.ranks[0].failure.chars, "lost rank 1");
    sim_close();
}

TEST(once_the_job_is_over_a_stopped_peer_is_no_error)
{
    fab_time since;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    world.ranks[1].activity = SIM_STOPPED;
    sim_send(0, 1, 8, 0);
    sim_get(0, 1, 20 * FAB_KIB);
    fab_note_job_is_over(world.ranks[0].transport);
    sim_start_finalizing(&world.ranks[0]);
    for (since = sim.now; world.ranks[0].activity != SIM_ENDED; sim_step()) {
        assert_true(sim.now - since < 6 * FAB_SECOND);
    }
    assert_int_equal(sim.printed, 0);
    sim_close();
}

TEST(finalize_gives_up_on_a_stopped_peer)
{
    fab_time since;

    start_linked(0, impatient(PROVIDER, 1));
    world.ranks[1].activity = SIM_STOPPED;
    sim_send(0, 1, 8, 0);
    sim_start_finalizing(&world.ranks[0]);
    for (since = sim.now; world.ranks[0].activity != SIM_ENDED; sim_step()) {
        assert_true(sim.now - since < TIMEOUT + 5 * FAB_SECOND);
    }
    assert_contains(sim.last_printed.chars, "error: rank 0 on a lost rank 1");
    sim_close();
}

TEST(a_peer_that_computes_is_alive)
{
    start(0, impatient(PROVIDER, 1));
    world.ranks[1].activity = SIM_COMPUTING;
    submit_one_of_each(0, 1);
    sim_run_for(5 * TIMEOUT);
    world.ranks[1].activity = SIM_POLLING;
    sim_settle();
    assert_int_equal(sim_count(&world.ranks[0], FAB_LINKS_LOST), 0);
    sim_close();
}

TEST(an_outage_short_of_the_timeout_is_survived)
{
    EACH_SEED (seed, 50) {
        start_linked(seed, impatient(PROVIDER, 1));
        sim_run_for((fab_time) sim_below(2 * FAB_SECOND));
        network.dead[1][0] = true;
        submit_one_of_each(0, 1);
        sim_run_for(TIMEOUT - FAB_SECOND / 10);
        network.dead[1][0] = false;
        sim_settle();
        sim_run_for(TIMEOUT);
        sim_close();
    }
}

TEST(traffic_leaves_a_dead_rail_within_5_seconds)
{
    EACH_SEED (seed, 50) {
        fab_time since;

        start_linked(seed, impatient(PROVIDER, 2));
        sim_put(0, 1, 600 * FAB_KIB * (seed % 2));
        sim_run_for((fab_time) sim_below(2 * FAB_SECOND));
        submit_one_of_each(0, 1);
        submit_one_of_each(1, 0);
        sim_step();
        network.dead[1][0] = true;
        if (sim_chance(50)) {
            sim_reset_nic(1, 0);
        }
        since = sim.now;
        sim_run_until(sim_unfinished_work);
        assert_in_range(sim.now - since, 0, 5 * FAB_SECOND);
        assert_in_range(sim.printed, 1, 2);
        assert_contains(sim.last_printed.chars, "carries on over eth1");
        network.dead[1][0] = false;
        sim_settle();
        sim_close();
    }
}

/* Only the origin learns of the failure, so the target's endpoint would still accept the write. */
TEST(a_write_that_was_held_up_on_a_lost_rail_never_lands)
{
    EACH_SEED (seed, 20) {
        start_linked(seed, impatient(PROVIDER, 2));
        network.dead[0][0] = true;
        sim_put(0, 1, 20 * FAB_KIB);
        sim_step();
        sim_reset_nic(0, 0);
        sim_run_until(sim_unfinished_work);
        network.dead[0][0] = false;
        sim_settle();
        sim_close();
    }
}

TEST(a_call_that_outlasts_its_session_disturbs_no_later_one)
{
    start(0, impatient(PROVIDER, 2));
    network.dead[1][0] = true;
    for (int session = 0; session < 3; session++) {
        fab_remove_peer(world.ranks[0].peers[1]);
        sim_run_for(FAB_SECOND / 10);
        sim_send(0, 1, 8, 0);
        sim_run_until(sim_unfinished_work);
    }
    submit_one_of_each(0, 1);
    submit_one_of_each(1, 0);
    network.dead[1][0] = false;
    sim_settle();
    sim_run_for(2 * TIMEOUT);
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(a_peer_that_never_answers_is_reported),
        ON_ALL(a_death_is_reported_to_a_rank_that_only_waits),
        ON_ALL(a_post_that_is_always_refused_is_reported),
        ON_ALL(a_death_is_reported_amid_another_peers_bursts),
        ON_ALL(once_the_job_is_over_a_stopped_peer_is_no_error),
        ON_ALL(finalize_gives_up_on_a_stopped_peer),
        ON_ALL(a_peer_that_computes_is_alive),
        ON_NETWORKS(an_outage_short_of_the_timeout_is_survived),
        ON_CONNECTED(traffic_leaves_a_dead_rail_within_5_seconds),
        ON_CONNECTED(a_write_that_was_held_up_on_a_lost_rail_never_lands),
        ON_NETWORKS(a_call_that_outlasts_its_session_disturbs_no_later_one),
        ON_ALL(each_call_runs_out_of_memory_in_turn),
        ON_ALL(each_call_starts_a_spell_of_errors_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
