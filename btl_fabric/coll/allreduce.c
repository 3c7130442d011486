/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Allreduce, and the calls that are built on it: a barrier is an empty allreduce, and a short
 * reduce-scatter is an allreduce of which each rank keeps its own block. Each host reduces to its
 * leader, the leaders reduce among themselves, and each distributes the result within its host.
 *
 * The leaders work in pairs, in one round for each bit of their numbers. In recursive doubling,
 * partners exchange all their data, which takes the fewest rounds. In recursive halving, they
 * exchange half of what is left and then go back through the rounds, which sends the fewest bytes.
 *
 * Pairing needs a number of hosts that is a power of two. Each surplus host hands its data to a
 * paired host, and gets the result back.
 *
 * A ring sends as few bytes as halving, in more rounds. But each leader receives from one other
 * only, so segments that are in different rounds do not collide at a switch's port.
 */
#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/blocks.h"
#include "btl_fabric/coll/tree.h"

/* The leaders of one segment, numbered from `first_host`, which may differ between segments. */
struct leaders {
    const struct fab_plan *plan;
    uint32_t paired; /* how many take part in the rounds; the others are surplus */
    uint32_t first_host;
    uint32_t own; /* the number of this host's leader */
};

/* Runs the rounds on the data at `sum`, and leaves the result there. */
typedef void rounds(const struct leaders *leaders, struct fab_place sum, size_t length,
                    struct fab_schedule *schedule);

/*
 * A host that takes a surplus host's data has more to send, so the numbering rotates from segment
 * to segment to spread that load.
 */
static struct leaders number_leaders(const struct fab_plan *plan, size_t segment)
{
    uint32_t hosts = plan->placement->hosts;
    size_t stride = fab_max(hosts / fab_min(plan->segments, FAB_COLL_TAGS), 1);
    struct leaders leaders = {plan, .paired = 1U << (31 - __builtin_clz(hosts))};

    leaders.first_host = leaders.paired < hosts ? (uint32_t) (segment * stride % hosts) : 0;
    leaders.own = fab_host_after(plan, plan->host, -(int64_t) leaders.first_host);
    return leaders;
}

static uint32_t rank_of(const struct leaders *leaders, uint32_t number)
{
    return fab_leader(leaders->plan, fab_host_after(leaders->plan, leaders->first_host, number));
}

/*
 * Both partners have to compute identical bits, but the maximum of a NaN and a number depends on
 * the order of the operands. The lower partner's data is therefore always the first operand.
 */
static void double_recursively(const struct leaders *leaders, struct fab_place sum, size_t length,
                               struct fab_schedule *schedule)
{
    struct fab_place own = sum;
    struct fab_place other = fab_scratch(FAB_SCRATCH_C);

    for (uint32_t bit = 1; bit < leaders->paired; bit *= 2) {
        uint32_t partner = rank_of(leaders, leaders->own ^ bit);
        bool is_lower = (leaders->own & bit) == 0;
        struct fab_place first = is_lower ? own : other;
        struct fab_place second = is_lower ? other : own;

        fab_add_receive(schedule, partner, other, length);
        fab_add_send(schedule, partner, own, length);
        fab_add_wait(schedule);
        fab_add_reduce(schedule, first, second, length);
        own = second;
        other = first;
    }
    fab_add_copy(schedule, own, sum, length);
}

/*
 * The part of the data that leader `number` still reduces after the rounds of all bits below `bit`.
 */
static struct fab_range part_before(uint32_t bit, uint32_t number, size_t length)
{
    struct fab_range part = {0, length};

    for (uint32_t earlier = 1; earlier < bit; earlier *= 2) {
        size_t half = part.length / 2;

        part = (number & earlier) == 0 ? (struct fab_range){part.start, half}
                                       : (struct fab_range){part.start + half, part.length - half};
    }
    return part;
}

static void exchange(struct fab_schedule *schedule, uint32_t partner, struct fab_place from,
                     size_t sent, struct fab_place to, size_t received)
{
    if (received > 0) {
        fab_add_receive(schedule, partner, to, received);
    }
    if (sent > 0) {
        fab_add_send(schedule, partner, from, sent);
    }
    fab_add_wait(schedule);
}

static void halve_recursively(const struct leaders *leaders, struct fab_place sum, size_t length,
                              struct fab_schedule *schedule)
{
    struct fab_place arrival = fab_scratch(FAB_SCRATCH_C);

    for (uint32_t bit = 1; bit < leaders->paired; bit *= 2) {
        struct fab_range kept = part_before(2 * bit, leaders->own, length);
        struct fab_range given = part_before(2 * bit, leaders->own ^ bit, length);

        exchange(schedule, rank_of(leaders, leaders->own ^ bit), fab_place_after(sum, given.start),
                 given.length, arrival, kept.length);
        fab_add_reduce(schedule, arrival, fab_place_after(sum, kept.start), kept.length);
    }
    for (uint32_t bit = leaders->paired / 2; bit > 0; bit /= 2) {
        struct fab_range kept = part_before(2 * bit, leaders->own, length);
        struct fab_range given = part_before(2 * bit, leaders->own ^ bit, length);

        exchange(schedule, rank_of(leaders, leaders->own ^ bit), fab_place_after(sum, kept.start),
                 kept.length, fab_place_after(sum, given.start), given.length);
    }
}

/* The part of the data that starts its way round the ring at the leader `distance` after ours. */
static struct fab_range part_of_ring(const struct fab_plan *plan, int64_t distance, size_t length)
{
    return fab_part((struct fab_range){0, length}, fab_host_after(plan, plan->host, distance),
                    plan->placement->hosts);
}

/* Each part goes round once to be reduced, and once more so that all get the result. */
static void go_round_twice(const struct leaders *leaders, struct fab_place sum, size_t length,
                           struct fab_schedule *schedule)
{
    const struct fab_plan *plan = leaders->plan;
    int64_t hops = plan->placement->hosts - 1;

    for (int64_t round = 0; round < 2 * hops; round++) {
        struct fab_range sent = part_of_ring(plan, -round, length);
        struct fab_range received = part_of_ring(plan, -round - 1, length);
        struct fab_place place = fab_place_after(sum, received.start);
        struct fab_place arrival = round < hops ? fab_scratch(FAB_SCRATCH_C) : place;

        fab_add_receive(schedule, rank_of(leaders, leaders->own + (uint32_t) hops), arrival,
                        received.length);
        fab_add_send(schedule, rank_of(leaders, leaders->own + 1), fab_place_after(sum, sent.start),
                     sent.length);
        fab_add_wait(schedule);
        if (round < hops) {
            fab_add_reduce(schedule, arrival, place, received.length);
        }
    }
}

/* A surplus host's leader is simply one more child of the leader that takes its data. */
static struct fab_tree tree_beneath_pairs(const struct leaders *leaders, size_t segment)
{
    struct fab_tree tree = {.parent = FAB_NO_RANK};

    if (leaders->own >= leaders->paired) {
        tree.parent = rank_of(leaders, leaders->own - leaders->paired);
    } else if (leaders->own + leaders->paired < leaders->plan->placement->hosts) {
        tree.children[tree.child_count++] = rank_of(leaders, leaders->own + leaders->paired);
    }
    if (leaders->plan->segments > 1) {
        fab_link_through_deputy(leaders->plan, segment, &tree);
    } else {
        fab_link_within_host(leaders->plan, &tree);
    }
    return tree;
}

static void allreduce(struct leaders leaders, size_t segment, rounds *run_rounds,
                      struct fab_place sum, struct fab_schedule *schedule)
{
    const struct fab_plan *plan = leaders.plan;
    struct fab_range part = fab_slice(plan, (struct fab_range){0, plan->call->length}, segment);
    struct fab_tree tree = tree_beneath_pairs(&leaders, segment);
    struct fab_place own = {plan->input, (int64_t) part.start};

    sum = fab_place_after(sum, part.start);
    own = fab_add_fan_in(schedule, &tree, own, sum, part.length);
    if (tree.parent != FAB_NO_RANK) {
        fab_add_send(schedule, tree.parent, own, part.length);
        fab_add_wait(schedule);
    } else {
        fab_add_copy(schedule, own, sum, part.length);
        run_rounds(&leaders, sum, part.length, schedule);
    }
    fab_add_fan_out(schedule, &tree, sum, part.length);
}

void fab_allreduce_by_doubling(const struct fab_plan *plan, size_t segment,
                               struct fab_schedule *schedule)
{
    allreduce(number_leaders(plan, segment), segment, double_recursively,
              (struct fab_place){FAB_OUTPUT, 0}, schedule);
}

void fab_allreduce_by_halving(const struct fab_plan *plan, size_t segment,
                              struct fab_schedule *schedule)
{
    allreduce(number_leaders(plan, segment), segment, halve_recursively,
              (struct fab_place){FAB_OUTPUT, 0}, schedule);
}

void fab_allreduce_by_ring(const struct fab_plan *plan, size_t segment,
                           struct fab_schedule *schedule)
{
    struct leaders all = {plan, .paired = plan->placement->hosts, .own = plan->host};

    allreduce(all, segment, go_round_twice, (struct fab_place){FAB_OUTPUT, 0}, schedule);
}

void fab_reduce_scatter_by_doubling(const struct fab_plan *plan, size_t segment,
                                    struct fab_schedule *schedule)
{
    struct fab_block own = fab_block_at(plan, plan->position);

    allreduce(number_leaders(plan, segment), segment, double_recursively,
              fab_scratch(FAB_SCRATCH_A), schedule);
    fab_add_copy(schedule, (struct fab_place){FAB_SCRATCH_A, own.offset},
                 (struct fab_place){FAB_OUTPUT, 0}, own.length);
}
