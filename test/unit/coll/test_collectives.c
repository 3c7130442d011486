/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the results and the cost of every schedule on simulated clusters. COLL_SEED replays a
 * random case.
 */
#include <stdio.h>

#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/choice.h"
#include "btl_fabric/util/list.h"
#include "test/unit/coll/model.h"
#include "test/unit/unit.h"

enum order {
    BY_SLOT, /* each host is filled before the next */
    BY_NODE, /* the ranks go round the hosts */
    UNEVEN,  /* by slot, with the last host half full */
    SHUFFLED,
    ORDER_COUNT
};

static struct fab_placement *place(uint32_t hosts, uint32_t each, enum order order,
                                   struct dice *dice)
{
    uint32_t ranks = hosts * each - (order == UNEVEN ? each / 2 : 0);
    uint64_t *ids = calloc(ranks, sizeof(*ids));
    struct fab_placement *placement;

    for (uint32_t rank = 0; rank < ranks; rank++) {
        uint64_t host = order == BY_NODE    ? rank % hosts
                        : order == SHUFFLED ? dice_below(dice, hosts)
                                            : rank / each;

        ids[rank] = (host + 1) * 0xd1342543de82ef95U;
    }
    placement = fab_place_ranks(ids, ranks);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        uint32_t leader = placement->rank_at[placement->first[fab_host_of_rank(placement, rank)]];

        assert_int_equal(placement->rank_at[placement->position_of[rank]], rank);
        assert_true(ids[leader] == ids[rank] && leader <= rank);
    }
    free(ids);
    return placement;
}

static size_t units_in(enum fab_coll_kind kind, size_t bytes)
{
    return kind >= FAB_REDUCE && kind <= FAB_REDUCE_SCATTER_BLOCK ? bytes / sizeof(word) : bytes;
}

/* A plain call with synchronous sends, whose results are checked. */
static struct outcome run_plain(enum fab_coll_kind kind, const struct fab_placement *placement,
                                size_t bytes)
{
    struct model model = model_open((struct request){kind, placement, units_in(kind, bytes), NULL});
    struct outcome outcome;

    assert_true(fab_coll_improves(model.calls));
    outcome = run_on_cluster(model.calls, (struct conditions){.timing = IN_ROUNDS});
    model_check(&model);
    model_close(&model);
    return outcome;
}

static struct link_load busiest(struct outcome outcome, const struct fab_placement *placement)
{
    struct link_load most = {0};

    for (uint32_t host = 0; host < placement->hosts; host++) {
        most.bytes_in = fab_max(most.bytes_in, outcome.links[host].bytes_in);
        most.bytes_out = fab_max(most.bytes_out, outcome.links[host].bytes_out);
        most.messages_out = fab_max(most.messages_out, outcome.links[host].messages_out);
        most.sender_changes = fab_max(most.sender_changes, outcome.links[host].sender_changes);
    }
    free(outcome.links);
    return most;
}

static struct request draw_request(struct dice *dice)
{
    uint32_t hosts = 2 + (uint32_t) dice_below(dice, dice_chance(dice, 80) ? 6 : 24);
    uint32_t each = 1 + (uint32_t) dice_below(dice, hosts < 5 ? 9 : 3);
    struct request request = {.kind = dice_below(dice, FAB_COLL_KIND_COUNT), .dice = dice};
    size_t most;

    request.placement = place(hosts, each, dice_below(dice, ORDER_COUNT), dice);
    most = (size_t) 8 * FAB_MIB / request.placement->ranks;
    if (request.kind >= FAB_REDUCE_SCATTER) {
        most = 3 * most / request.placement->ranks;
    }
    most >>= dice_chance(dice, 15) ? 0 : dice_below(dice, 16);
    request.length =
        request.kind == FAB_BARRIER ? 0 : 1 + units_in(request.kind, dice_below(dice, most));
    return request;
}

static fab_algorithm *run_draw(uint64_t seed, size_t *segments)
{
    struct dice dice = {seed};
    struct request request = draw_request(&dice);
    struct model model = model_open(request);
    struct fab_plan plan = {0};

    if (fab_coll_improves(model.calls)) {
        plan = fab_make_plan(model.calls);
        free(run_on_cluster(model.calls, (struct conditions){seed % 2, &dice, false}).links);
        model_check(&model);
    }
    model_close(&model);
    free((void *) request.placement);
    *segments = plan.segments;
    return plan.algorithm;
}

static uint64_t seed_in_use;

static int name_seed(void **state)
{
    (void) state;
    print_message("the last draw was COLL_SEED=%llu\n", (unsigned long long) seed_in_use);
    return 0;
}

TEST(random_calls_give_what_mpi_says)
{
    static fab_algorithm *const algorithms[] = {
        fab_bcast_by_pipeline,     fab_reduce_by_pipeline,  fab_allreduce_by_halving,
        fab_allreduce_by_ring,     fab_allgather_by_ring,   fab_reduce_scatter_by_ring,
        fab_bcast_by_wide_tree,    fab_reduce_by_wide_tree, fab_allreduce_by_doubling,
        fab_allgather_by_doubling, fab_alltoall_by_leaders, fab_reduce_scatter_by_doubling};
    const size_t segmented = 6; /* the first ones, which count only with several segments */
    const char *only = getenv("COLL_SEED");
    unsigned uses[FAB_COUNT(algorithms)] = {0};
    size_t segments;

    if (only != NULL) {
        (void) run_draw(seed_in_use = strtoull(only, NULL, 10), &segments);
        return;
    }
    for (seed_in_use = 1; seed_in_use <= 1000; seed_in_use++) {
        fab_algorithm *algorithm = run_draw(seed_in_use, &segments);

        for (size_t i = 0; i < FAB_COUNT(algorithms); i++) {
            uses[i] += algorithm == algorithms[i] && (i >= segmented || segments > 1);
        }
    }
    for (size_t i = 0; i < FAB_COUNT(algorithms); i++) {
        assert_in_range(uses[i], 3, UINT32_MAX);
    }
}

TEST(each_slot_takes_several_segments)
{
    struct dice dice = {9};
    struct dice timing = {1};
    struct fab_placement *placement = place(3, 2, BY_NODE, &dice);

    for (enum fab_coll_kind kind = FAB_BCAST; kind < FAB_ALLTOALL; kind++) {
        size_t bytes = kind < FAB_ALLREDUCE    ? 1200 * FAB_KIB
                       : kind == FAB_ALLREDUCE ? 4500 * FAB_KIB
                                               : 3000 * FAB_KIB;
        struct model model =
            model_open((struct request){kind, placement, units_in(kind, bytes), &dice});

        assert_in_range(fab_make_plan(model.calls).segments, FAB_COLL_TAGS + 1, 100);
        free(run_on_cluster(model.calls, (struct conditions){AT_RANDOM, &timing, false}).links);
        model_check(&model);
        model_close(&model);
    }
    free(placement);
}

TEST(all_ranks_and_all_runs_get_the_same_bits)
{
    for (uint32_t hosts = 2; hosts <= 7; hosts++) {
        struct dice dice = {hosts};
        struct fab_placement *placement = place(hosts, 3, SHUFFLED, &dice);

        for (size_t length = 3; length < 100000; length *= 30) {
            uint64_t digest = 0;

            for (unsigned run = 0; run < 2; run++) {
                struct model model =
                    model_open((struct request){FAB_ALLREDUCE, placement, length, NULL});

                free(
                    run_on_cluster(model.calls, (struct conditions){AT_RANDOM, &dice, true}).links);
                digest = run == 0 ? model_digest(&model, 0) : digest;
                for (uint32_t rank = 0; rank < placement->ranks; rank++) {
                    assert_int_equal(model_digest(&model, rank), digest);
                }
                model_close(&model);
            }
        }
        free(placement);
    }
}

/* Returns the least that the busiest link must carry, in one direction. */
static size_t least_bytes(enum fab_coll_kind kind, const struct fab_placement *placement,
                          size_t bytes)
{
    uint32_t fewest = placement->ranks;

    for (uint32_t host = 0; host < placement->hosts; host++) {
        fewest = (uint32_t) fab_min(fewest, placement->first[host + 1] - placement->first[host]);
    }
    if (kind == FAB_ALLREDUCE) {
        return 2 * bytes * (placement->hosts - 1) / fab_max(placement->hosts, 1);
    }
    return kind < FAB_ALLREDUCE ? bytes : bytes * (placement->ranks - fewest);
}

TEST(each_link_carries_the_least_that_it_can)
{
    static const enum fab_coll_kind kinds[] = {FAB_BCAST, FAB_REDUCE, FAB_ALLREDUCE, FAB_ALLGATHER,
                                               FAB_REDUCE_SCATTER_BLOCK};
    static const uint32_t host_counts[] = {2, 3, 4, 7, 12};

    for (size_t i = 0; i < FAB_COUNT(host_counts) * SHUFFLED; i++) {
        uint32_t hosts = host_counts[i / SHUFFLED];
        struct fab_placement *placement = place(hosts, hosts <= 4 ? 4 : 2, i % SHUFFLED, NULL);

        for (size_t k = 0; k < FAB_COUNT(kinds); k++) {
            size_t bytes = (kinds[k] > FAB_ALLREDUCE ? 10000 : 100000) * (i % 2 == 0 ? 1 : 3);
            struct link_load load = busiest(run_plain(kinds[k], placement, bytes), placement);
            size_t least = least_bytes(kinds[k], placement, bytes);

            assert_in_range(fab_max(load.bytes_in, load.bytes_out), least - 8, least + least / 100);
        }
        free(placement);
    }
}

/* Connections that compete for a switch's port overrun its buffer, and then wait for timeouts. */
TEST(a_long_call_enters_each_host_over_one_connection)
{
    for (uint32_t hosts = 2; hosts <= 7; hosts++) {
        struct fab_placement *placement = place(hosts, 4, hosts % SHUFFLED, NULL);

        for (enum fab_coll_kind kind = FAB_BCAST; kind < FAB_ALLTOALL; kind++) {
            size_t bytes = kind > FAB_ALLREDUCE ? 100000 : 1000000;

            assert_int_equal(busiest(run_plain(kind, placement, bytes), placement).sender_changes,
                             1);
        }
        free(placement);
    }
}

TEST(each_sender_of_a_long_broadcast_or_reduce_waits_once_for_its_receiver)
{
    struct fab_placement *placement = place(4, 3, BY_SLOT, NULL);

    for (enum fab_coll_kind kind = FAB_BCAST; kind <= FAB_ALLREDUCE; kind++) {
        for (size_t bytes = 20000; bytes <= 2000000; bytes *= 10) {
            struct outcome outcome = run_plain(kind, placement, bytes);

            assert_int_equal(outcome.synchronous_sends,
                             kind != FAB_ALLREDUCE && bytes > 20000 ? placement->ranks - 1 : 0);
            free(outcome.links);
        }
    }
    free(placement);
}

TEST(the_ranks_of_a_host_share_the_work_of_a_long_allreduce)
{
    const size_t length = FAB_MIB;
    struct fab_placement *placement = place(2, 8, BY_SLOT, NULL);

    for (uint32_t rank = 0; rank < placement->ranks; rank++) {
        struct fab_coll_call call = {FAB_ALLREDUCE, placement, {1, 1, 0, 1}, length, .rank = rank};
        struct fab_plan plan = fab_make_plan(&call);
        struct fab_schedule schedule = {.call = &call};
        size_t reduced = 0;

        for (size_t segment = 0; segment < plan.segments; segment++) {
            plan.algorithm(&plan, segment, &schedule);
        }
        for (size_t i = 0; i < schedule.count; i++) {
            reduced += schedule.steps[i].kind == FAB_STEP_REDUCE ? schedule.steps[i].length : 0;
        }
        assert_in_range(reduced, length / 2, 2 * length);
        free(schedule.steps);
    }
    free(placement);
}

TEST(a_host_sends_as_few_messages_as_one_rank_would)
{
    for (uint32_t each = 2; each <= 32; each *= 4) {
        struct fab_placement *placement = place(8, each, BY_NODE, NULL);

        assert_int_equal(busiest(run_plain(FAB_BARRIER, placement, 0), placement).messages_out, 3);
        assert_int_equal(busiest(run_plain(FAB_ALLREDUCE, placement, 8), placement).messages_out,
                         3);
        assert_int_equal(busiest(run_plain(FAB_ALLGATHER, placement, 8), placement).messages_out,
                         3);
        assert_int_equal(busiest(run_plain(FAB_ALLTOALL, placement, 64), placement).messages_out,
                         7);
        free(placement);
    }
}

TEST(ten_thousand_ranks_take_few_rounds)
{
    struct dice dice = {1};
    struct fab_placement *placement = place(625, 16, SHUFFLED, &dice);

    for (enum fab_coll_kind kind = FAB_BARRIER; kind <= FAB_ALLREDUCE; kind++) {
        for (size_t size = 8; size <= 8000; size *= 1000) {
            size_t bytes = kind == FAB_BARRIER ? 0 : size;
            struct outcome outcome = run_plain(kind, placement, bytes);

            /*
             * The slowest is a reduce along binary trees. They have 10 levels between the hosts and
             * 4 within one, and a level takes up to 5 rounds. A chain would take thousands.
             */
            assert_in_range(outcome.rounds, 5, 5 * (10 + 4));
            assert_in_range(outcome.most_messages, 1, 25);
            assert_in_range(outcome.most_memory, 1, 16 * FAB_KIB + 2 * bytes);
            free(outcome.links);
        }
    }
    free(placement);
}

/* The buffers of these collectives grow with the square of the job's size, so fewer ranks run. */
TEST(a_thousand_ranks_exchange_blocks)
{
    struct dice dice = {2};
    struct fab_placement *placement = place(40, 25, SHUFFLED, &dice);

    for (enum fab_coll_kind kind = FAB_REDUCE_SCATTER; kind < FAB_COLL_KIND_COUNT; kind++) {
        struct outcome outcome = run_plain(kind, placement, 4);

        assert_in_range(outcome.rounds, 3, 40);
        assert_in_range(outcome.most_memory, 1, 1000 * placement->ranks);
        free(outcome.links);
    }
    free(placement);
}

/* Counts the steps of one segment and the scratch memory of all slots, without running anything. */
static void measure_schedule(const struct fab_coll_call *call, size_t *steps, size_t *scratch)
{
    struct fab_plan plan = fab_make_plan(call);
    struct fab_schedule schedule = {.call = call};

    plan.algorithm(&plan, 0, &schedule);
    *steps = schedule.count;
    *scratch = 0;
    for (size_t i = 0; i < FAB_SCRATCH_COUNT; i++) {
        *scratch += schedule.scratch_lengths[i] * fab_min(plan.segments, FAB_COLL_TAGS);
    }
    free(schedule.steps);
}

TEST(steps_follow_the_job_and_scratch_memory_not_the_message)
{
    struct dice dice = {3};

    for (uint32_t hosts = 4; hosts <= 2500; hosts *= 5) {
        struct fab_placement *placement = place(hosts, 4, SHUFFLED, &dice);

        for (size_t i = 0; i < (size_t) FAB_COLL_KIND_COUNT * 40; i++) {
            struct fab_coll_call call = {i / 40,
                                         placement,
                                         {1, 1, 0, 1},
                                         (size_t) 1 << i % 40,
                                         .rank = dice_below(&dice, placement->ranks),
                                         .output.item.run_count = i / 40 == FAB_BCAST};
            size_t steps;
            size_t scratch;

            call.length *= call.kind >= FAB_REDUCE_SCATTER ? placement->ranks : 1;
            if (fab_coll_improves(&call)) {
                measure_schedule(&call, &steps, &scratch);
                assert_in_range(steps, 1, 40 + 8 * (size_t) placement->ranks);
                assert_in_range(scratch, 0, 25 * FAB_MIB);
            }
        }
        free(placement);
    }
}

TEST(a_call_that_cannot_gain_is_passed_on)
{
    struct fab_placement *one_host = place(1, 8, BY_SLOT, NULL);
    struct fab_placement *one_each = place(8, 1, BY_SLOT, NULL);
    struct fab_placement *shared = place(4, 4, BY_SLOT, NULL);

    for (enum fab_coll_kind kind = 0; kind < FAB_COLL_KIND_COUNT; kind++) {
        struct fab_coll_call call = {kind, one_host, {1, 1, 0, 1}, .length = FAB_MIB};

        assert_false(fab_coll_improves(&call));
        call.placement = one_each;
        assert_int_equal(fab_coll_improves(&call), kind == FAB_BCAST || kind == FAB_REDUCE);
        call.placement = shared;
        assert_int_equal(fab_coll_improves(&call), kind != FAB_ALLTOALL);
        call.has_fast_links = true;
        assert_false(fab_coll_improves(&call));
        call.length = 16 * FAB_KIB;
        assert_true(fab_coll_improves(&call));
        call.length = 0;
        assert_int_equal(fab_coll_improves(&call), kind == FAB_BARRIER);
    }
    free(one_host);
    free(one_each);
    free(shared);
}

TEST(want_of_memory_is_reported_and_leaks_nothing)
{
    struct dice dice = {4};
    struct fab_placement *placement = place(3, 3, BY_NODE, &dice);

    for (enum fab_coll_kind kind = 0; kind < FAB_COLL_KIND_COUNT; kind++) {
        size_t length = kind == FAB_BARRIER ? 0 : kind == FAB_ALLTOALL ? 100 : 30000;
        struct model model = model_open((struct request){kind, placement, length, &dice});
        unsigned failing = 1;

        while (run_short_of_memory(model.calls, failing)) {
            failing++;
        }
        assert_in_range(failing, 3, 200);
        model_close(&model);
    }
    free(placement);
}

static struct reuse reuse_in_a_reduce(size_t bytes)
{
    struct fab_placement *placement = place(2, 2, BY_SLOT, NULL);
    struct model model =
        model_open((struct request){FAB_REDUCE, placement, units_in(FAB_REDUCE, bytes), NULL});
    struct reuse reuse = run_twice(model.calls);

    model_close(&model);
    free(placement);
    return reuse;
}

TEST(short_scratch_buffers_serve_the_next_call_and_long_ones_are_freed)
{
    struct reuse reuse = reuse_in_a_reduce(FAB_MIB);

    assert_in_range(reuse.kept, 800 * FAB_KIB, FAB_MIB);
    assert_in_range(reuse.added, 1, 16 * FAB_KIB);
    assert_int_equal(reuse_in_a_reduce(17 * FAB_MIB).kept, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_calls_give_what_mpi_says, name_seed),
        cmocka_unit_test(each_slot_takes_several_segments),
        cmocka_unit_test(all_ranks_and_all_runs_get_the_same_bits),
        cmocka_unit_test(each_link_carries_the_least_that_it_can),
        cmocka_unit_test(a_long_call_enters_each_host_over_one_connection),
        cmocka_unit_test(each_sender_of_a_long_broadcast_or_reduce_waits_once_for_its_receiver),
        cmocka_unit_test(the_ranks_of_a_host_share_the_work_of_a_long_allreduce),
        cmocka_unit_test(a_host_sends_as_few_messages_as_one_rank_would),
        cmocka_unit_test(ten_thousand_ranks_take_few_rounds),
        cmocka_unit_test(a_thousand_ranks_exchange_blocks),
        cmocka_unit_test(steps_follow_the_job_and_scratch_memory_not_the_message),
        cmocka_unit_test(a_call_that_cannot_gain_is_passed_on),
        cmocka_unit_test(want_of_memory_is_reported_and_leaks_nothing),
        cmocka_unit_test(short_scratch_buffers_serve_the_next_call_and_long_ones_are_freed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
