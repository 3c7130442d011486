/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests windows in situations that an MPI program cannot arrange: an origin that sends forged
 * frames, resets at any moment, and lost ranks.
 */
#include <string.h>

#include "btl_fabric/win/lock.h"
#include "test/unit/sim/cases.h"
#include "test/unit/sim/windows.h"

enum {
    SEEDS = 6,
    WORDS = 40000,
    SIZE = WORDS * sizeof(uint64_t),
};

static uint64_t ones[WORDS];
static uint64_t fetched[WORDS];

static void open_world(uint64_t seed, const struct sim_provider *provider, bool dynamic)
{
    start(seed, (struct sim_plan){.provider = provider, .rank_count = 3, .nic_count = 2});
    sim_window_open(SIZE, dynamic);
    for (size_t i = 0; i < WORDS; i++) {
        ones[i] = 1;
    }
}

static void close_world(void)
{
    sim_close();
    sim_window_free_memory();
}

static void expect_words(const void *memory, uint64_t value)
{
    for (size_t i = 0; i < WORDS; i++) {
        assert_int_equal(((const uint64_t *) memory)[i], value);
    }
}

static void lock(unsigned from, unsigned to)
{
    assert_int_equal(fab_win_lock(window.wins[from], to, true, false), FAB_WIN_OK);
}

static void add_ones(unsigned from, unsigned to, void *result)
{
    assert_int_equal(sim_window_access(from, to, FAB_SUM, 0, ones, result, SIZE), FAB_WIN_OK);
}

static void reset_now_and_then(void)
{
    if (sim_below(60) == 0) {
        (void) sim_reset_a_connection();
    }
}

TEST(an_accumulate_is_applied_once_through_resets)
{
    uint64_t resent = 0;

    EACH_SEED (seed, SEEDS) {
        open_world(seed, *state, seed % 2 == 0);
        window.on_wait = reset_now_and_then;
        world.ranks[2].activity = seed % 3 == 0 ? SIM_COMPUTING : SIM_POLLING;
        for (uint64_t round = 0; round < 6; round++) {
            lock(round % 2, 2);
            add_ones(round % 2, 2, NULL);
            add_ones(round % 2, 2, fetched);
            assert_int_equal(fab_win_unlock(window.wins[round % 2], 2), FAB_WIN_OK);
            expect_words(fetched, 2 * round + 1);
            expect_words(window.memory[2], 2 * round + 2);
        }
        resent += sim_count(&world.ranks[0], FAB_PACKETS_RESENT);
        close_world();
    }
    assert_true(resent > 0);
}

TEST(the_target_checks_a_range_that_the_origin_has_let_through)
{
    open_world(0, *state, false);
    window.wins[0]->rank_infos[1].size += sizeof(uint64_t);
    lock(0, 1);
    assert_int_equal(sim_window_access(0, 1, FAB_REPLACE, SIZE - 8, ones, NULL, 16), FAB_WIN_OK);
    assert_int_equal(fab_win_flush(window.wins[0], 1, false), FAB_WIN_OUT_OF_RANGE);
    expect_words(window.memory[1], 0);
    add_ones(0, 1, NULL);
    assert_int_equal(fab_win_unlock(window.wins[0], 1), FAB_WIN_OK);
    expect_words(window.memory[1], 1);
    assert_int_equal(sim_count(&world.ranks[0], FAB_LINKS_LOST), 0);
    close_world();
}

TEST(a_lock_that_waits_parks_little_and_holds_up_no_message)
{
    open_world(0, *state, false);
    lock(1, 1);
    lock(0, 1);
    for (int i = 0; i < 4; i++) {
        add_ones(0, 1, NULL);
    }
    sim_send(0, 1, 100, 0);
    sim_run_for(FAB_SECOND);
    assert_null(sim_unfinished_work());
    assert_in_range(window.wins[1]->partners[0]->target.parked_cost, FAB_UNGRANTED_MAX / 2,
                    FAB_UNGRANTED_MAX + FAB_PACKET_MAX);
    expect_words(window.memory[1], 0);
    assert_int_equal(fab_win_unlock(window.wins[1], 1), FAB_WIN_OK);
    assert_int_equal(fab_win_unlock(window.wins[0], 1), FAB_WIN_OK);
    expect_words(window.memory[1], 4);
    close_world();
}

TEST(the_loss_of_a_holder_fails_those_who_want_the_lock)
{
    open_world(0, *state, false);
    world.losses_allowed = true;
    lock(2, 1);
    assert_int_equal(fab_win_flush(window.wins[2], 1, false), FAB_WIN_OK);
    sim_end(&world.ranks[2]);
    for (int i = 0; i < 2; i++) {
        lock(0, 1);
        add_ones(0, 1, NULL);
        assert_int_equal(fab_win_unlock(window.wins[0], 1), FAB_WIN_RANK_LOST);
    }
    assert_int_equal(fab_win_lock(window.wins[1], 1, false, false), FAB_WIN_RANK_LOST);
    expect_words(window.memory[1], 0);
    close_world();
}

TEST(every_wait_for_a_lost_rank_ends)
{
    const int lost = 2;

    open_world(0, *state, false);
    world.losses_allowed = true;
    sim_end(&world.ranks[lost]);
    lock(0, lost);
    add_ones(0, lost, fetched);
    assert_int_equal(fab_win_flush(window.wins[0], lost, true), FAB_WIN_RANK_LOST);
    assert_int_equal(fab_win_unlock(window.wins[0], lost), FAB_WIN_RANK_LOST);
    /* Rank 1 has never communicated with the lost rank. */
    assert_int_equal(fab_win_post(window.wins[1], &lost, 1, true), FAB_WIN_OK);
    assert_int_equal(fab_win_wait(window.wins[1], NULL), FAB_WIN_RANK_LOST);
    assert_int_equal(fab_win_start(window.wins[1], &lost, 1, false), FAB_WIN_RANK_LOST);
    close_world();
}

TEST(lock_all_fails_where_a_lost_rank_has_the_write_permit)
{
    open_world(0, *state, false);
    world.losses_allowed = true;
    sim_end(&world.ranks[2]);
    assert_int_equal(fab_win_lock(window.wins[1], FAB_ALL_RANKS, false, false), FAB_WIN_RANK_LOST);
    assert_int_equal(fab_win_lock(window.wins[0], FAB_ALL_RANKS, false, false), FAB_WIN_RANK_LOST);
    close_world();
}

/*
 * Permits. The test advances the ranks' locks itself, because a call that waits would block all the
 * other ranks.
 */

enum role {
    IDLE,
    READER,
    WRITER
};

static struct {
    enum role role;
    uint32_t target;
    unsigned served;
} actors[SIM_RANKS_MAX];

static void expect_no_writer_beside_lock_all(void)
{
    bool reads = false;
    bool writes = false;

    SIM_EACH_RANK (rank) {
        reads |= window.wins[rank->index]->holds_all;
        writes |= window.wins[rank->index]->has_writer;
    }
    assert_false(reads && writes);
}

static void begin_turn(unsigned rank)
{
    struct fab_win *win = window.wins[rank];

    actors[rank].role = sim_below(2) == 0 ? READER : WRITER;
    actors[rank].target = (uint32_t) ((rank + 1 + sim_below(win->ranks - 1)) % win->ranks);
    if (actors[rank].role == WRITER) {
        lock(rank, actors[rank].target);
        return;
    }
    fab_mutex_lock(&win->all->context->lock);
    win->wants_all = true;
    fab_lock_admit(win);
    fab_mutex_unlock(&win->all->context->lock);
}

static void end_turn_if_served(unsigned rank)
{
    struct fab_win *win = window.wins[rank];

    if (actors[rank].role == READER && win->holds_all) {
        win->epochs.all_locked = true;
        assert_int_equal(fab_win_unlock(win, FAB_ALL_RANKS), FAB_WIN_OK);
    } else if (actors[rank].role == WRITER
               && !win->partners[actors[rank].target]->origin.awaits_grant) {
        assert_int_equal(fab_win_unlock(win, actors[rank].target), FAB_WIN_OK);
    } else {
        return;
    }
    actors[rank].role = IDLE;
    actors[rank].served++;
}

TEST(lock_all_and_writers_exclude_each_other_and_all_are_served)
{
    const unsigned turns = 25;

    EACH_SEED (seed, 4 * SEEDS) {
        unsigned ranks = 2 + seed % (SIM_RANKS_MAX - 1);
        unsigned unserved = ranks;

        start(seed, (struct sim_plan){.provider = *state, .rank_count = ranks});
        sim_window_open(sizeof(uint64_t), false);
        window.on_wait = expect_no_writer_beside_lock_all;
        memset(actors, 0, sizeof(actors));
        for (unsigned step = 0; unserved > 0; step++) {
            unsigned rank = (unsigned) sim_below(ranks);

            assert_in_range(step, 0, 1000000);
            if (actors[rank].role != IDLE) {
                end_turn_if_served(rank);
                unserved -= actors[rank].served == turns;
            } else if (actors[rank].served < turns) {
                begin_turn(rank);
            }
            if (sim_below(3) == 0) {
                sim_step();
            }
            expect_no_writer_beside_lock_all();
        }
        close_world();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(tcp, an_accumulate_is_applied_once_through_resets),
        ON(verbs, an_accumulate_is_applied_once_through_resets),
        ON(tcp, the_target_checks_a_range_that_the_origin_has_let_through),
        ON(shm, the_target_checks_a_range_that_the_origin_has_let_through),
        ON(tcp, a_lock_that_waits_parks_little_and_holds_up_no_message),
        ON(efa, a_lock_that_waits_parks_little_and_holds_up_no_message),
        ON(tcp, the_loss_of_a_holder_fails_those_who_want_the_lock),
        ON(rxm, the_loss_of_a_holder_fails_those_who_want_the_lock),
        ON(tcp, every_wait_for_a_lost_rank_ends),
        ON(efa, every_wait_for_a_lost_rank_ends),
        ON(tcp, lock_all_fails_where_a_lost_rank_has_the_write_permit),
        ON(tcp, lock_all_and_writers_exclude_each_other_and_all_are_served),
        ON(efa, lock_all_and_writers_exclude_each_other_and_all_are_served),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
