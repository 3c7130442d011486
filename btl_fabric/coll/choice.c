/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses a call's algorithm and number of segments, and holds all the thresholds for that. The
 * choice depends only on the placement, the links and the call's size in bytes, on which all ranks
 * agree.
 */
#include "btl_fabric/coll/choice.h"

#include "btl_fabric/coll/algorithms.h"
#include "btl_fabric/coll/blocks.h"
#include "btl_fabric/util/assert.h"

/* Up to this size, one more send costs less than one more hop, so a wide tree is the quickest. */
#define WIDE_TREE_MAX (2 * FAB_KIB)
/*
 * A call of this size or more is cut into segments. With one rank on each host, that is the only
 * gain of the algorithms here, and only for a broadcast or a reduce on more than two hosts.
 */
#define PIPELINED_MIN (96 * FAB_KIB)
/*
 * On a link that one rank cannot fill, only short calls gain, from their fewer packets. A long one
 * is up to twice as quick with Open MPI's algorithms, in which all ranks of a host send.
 */
#define ON_FAST_LINKS_MAX (64 * FAB_KIB)
/* Recursive doubling sends the whole message in each round. This limits the bytes of all rounds. */
#define DOUBLING_MAX (64 * FAB_KIB)
/*
 * A ring takes a step for each host, which is worthwhile only if sending a step's data takes about
 * as long as the latency of a hop.
 */
#define RING_STEP_MIN (8 * FAB_KIB)
/*
 * In an alltoall, each host's leader gathers and sends the input of all ranks of the host. To limit
 * the leader's work and memory, GATHERED_FOR_A_RANK_MAX bounds the bytes that it gathers for one
 * target rank, and GATHERED_MAX those for all target ranks together.
 */
#define GATHERED_FOR_A_RANK_MAX (4 * FAB_KIB)
#define GATHERED_MAX (2 * FAB_MIB)
/*
 * A message of EAGER_SEGMENT bytes is sent eagerly, and fits the 64 KiB that TCP hands at once to a
 * NIC with segmentation offload. SEGMENT_MAX is above the eager limit, so that in a long call a
 * sender has to wait for its receiver, and cannot run far ahead.
 */
#define EAGER_SEGMENT (60 * FAB_KIB)
#define SEGMENT_MAX (512 * FAB_KIB)
/*
 * The segments of a long allreduce or a ring. All hosts send from the start there, so shorter
 * segments would save no waiting, and would cost more CPU time.
 */
#define USUAL_SEGMENT (256 * FAB_KIB)

enum {
    /*
     * A pipelined broadcast or reduce aims at this many segments. The hosts far from the start are
     * idle until the first segment reaches them, and more, shorter segments cut that time.
     * Segments above the eager limit would save about a third of the CPU time. But on a busy link
     * their requests and answers queue behind data, which can make a call four times as slow.
     */
    PIPELINED_SEGMENTS = 64,
    /* An allreduce aims at this many at least, so that the work within hosts overlaps the rest. */
    ALLREDUCE_SEGMENTS = 4,
    /* Up to this many, a step for each host is affordable. */
    FEW_HOSTS = 16,
};

static size_t bytes_of(const struct fab_coll_call *call)
{
    return call->length * call->unit.size;
}

static bool suits_doubling(const struct fab_coll_call *call)
{
    unsigned rounds = 32 - (unsigned) __builtin_clz(call->placement->hosts - 1);

    return bytes_of(call) <= DOUBLING_MAX / rounds;
}

static bool suits_ring(const struct fab_coll_call *call)
{
    return bytes_of(call) / call->placement->hosts > RING_STEP_MIN;
}

/*
 * In an alltoall, each leader sends a message to every other leader. With many hosts of few ranks
 * each, that is more messages than a host sends with Open MPI's own algorithm, which takes a
 * logarithmic number for each rank.
 */
static bool suits_leaders(const struct fab_coll_call *call)
{
    const struct fab_placement *placement = call->placement;
    size_t gathered = placement->most_on_a_host * bytes_of(call);

    return gathered <= fab_min(GATHERED_FOR_A_RANK_MAX * placement->ranks, GATHERED_MAX)
           && placement->hosts <= (size_t) FEW_HOSTS * placement->ranks / placement->hosts;
}

static fab_algorithm *choose_by_kind(const struct fab_coll_call *call)
{
    bool is_short = bytes_of(call) <= WIDE_TREE_MAX;

    switch (call->kind) {
    case FAB_BCAST:
        return is_short ? fab_bcast_by_wide_tree : fab_bcast_by_pipeline;
    case FAB_REDUCE:
        return is_short ? fab_reduce_by_wide_tree : fab_reduce_by_pipeline;
    case FAB_REDUCE_SCATTER:
    case FAB_REDUCE_SCATTER_BLOCK:
        if (suits_ring(call)) {
            return fab_reduce_scatter_by_ring;
        }
        if (suits_doubling(call)) {
            return fab_reduce_scatter_by_doubling;
        }
        return call->placement->hosts <= FEW_HOSTS ? fab_reduce_scatter_by_ring : NULL;
    case FAB_ALLGATHER:
    case FAB_ALLGATHERV:
        return suits_ring(call) ? fab_allgather_by_ring : fab_allgather_by_doubling;
    case FAB_ALLTOALL:
        return suits_leaders(call) ? fab_alltoall_by_leaders : NULL;
    default:
        if (bytes_of(call) > USUAL_SEGMENT && call->placement->hosts <= FEW_HOSTS) {
            return fab_allreduce_by_ring;
        }
        return suits_doubling(call) ? fab_allreduce_by_doubling : fab_allreduce_by_halving;
    }
}

static bool gains_from_pipeline(const struct fab_coll_call *call)
{
    return fab_is_rooted(call) && call->placement->hosts > 2 && bytes_of(call) >= PIPELINED_MIN;
}

static fab_algorithm *choose(const struct fab_coll_call *call)
{
    const struct fab_placement *placement = call->placement;

    if (placement->hosts == 1 || (bytes_of(call) == 0 && call->kind != FAB_BARRIER)) {
        return NULL;
    }
    if (call->has_fast_links && bytes_of(call) > ON_FAST_LINKS_MAX) {
        return NULL;
    }
    if (placement->ranks == placement->hosts && !gains_from_pipeline(call)) {
        return NULL;
    }
    return choose_by_kind(call);
}

bool fab_coll_improves(const struct fab_coll_call *call)
{
    return choose(call) != NULL;
}

/* Cuts `length` units into segments of at most `longest` bytes, and a multiple of `period` many. */
static size_t count_segments(const struct fab_plan *plan, size_t length, size_t longest,
                             size_t period)
{
    size_t count = (length * plan->call->unit.size + longest - 1) / longest;

    return fab_min((count + period - 1) / period * period, length);
}

/*
 * Where the hosts' roles rotate from segment to segment, the number of segments is a multiple of
 * the rotation's period, because only whole rotations give all hosts the same number of bytes to
 * send.
 */
static size_t segments_of(const struct fab_plan *plan)
{
    fab_algorithm *algorithm = plan->algorithm;
    uint32_t hosts = plan->placement->hosts;
    size_t bytes = bytes_of(plan->call);
    size_t overlapping = fab_max(bytes / ALLREDUCE_SEGMENTS, EAGER_SEGMENT);
    size_t longest_share = 0;

    if (bytes < PIPELINED_MIN) {
        return 1;
    }
    if (algorithm == fab_bcast_by_pipeline || algorithm == fab_reduce_by_pipeline) {
        size_t longest = fab_min(fab_max(bytes / PIPELINED_SEGMENTS, EAGER_SEGMENT), SEGMENT_MAX);

        return count_segments(plan, plan->call->length, longest, 2);
    }
    if (algorithm == fab_allreduce_by_halving) {
        bool takes_turns = (hosts & (hosts - 1)) != 0 && hosts <= FAB_COLL_TAGS;

        return count_segments(plan, plan->call->length, fab_min(overlapping, USUAL_SEGMENT),
                              takes_turns ? hosts : 1);
    }
    if (algorithm == fab_allreduce_by_ring) {
        return count_segments(plan, plan->call->length,
                              fab_min(overlapping, fab_min(hosts * EAGER_SEGMENT, SEGMENT_MAX)), 1);
    }
    if (algorithm != fab_allgather_by_ring && algorithm != fab_reduce_scatter_by_ring) {
        return 1;
    }
    for (uint32_t host = 0; host < hosts; host++) {
        longest_share = fab_max(longest_share, fab_blocks_of_host(plan, host).length);
    }
    return count_segments(plan, longest_share, USUAL_SEGMENT, 1);
}

struct fab_plan fab_make_plan(const struct fab_coll_call *call)
{
    struct fab_plan plan = {.call = call,
                            .placement = call->placement,
                            .algorithm = choose(call),
                            .host = fab_host_of_rank(call->placement, call->rank),
                            .position = call->placement->position_of[call->rank],
                            .input = call->in_place ? FAB_OUTPUT : FAB_INPUT};
    size_t start = 0;

    FAB_ASSERT(plan.algorithm != NULL);
    for (uint32_t position = 0; call->blocks != NULL && position < plan.placement->ranks;
         position++) {
        call->blocks[position].start = start;
        start += call->blocks[position].length;
    }
    FAB_ASSERT(call->blocks == NULL || start == call->length);
    plan.segments = segments_of(&plan);
    if (plan.algorithm == fab_reduce_scatter_by_ring && call->in_place) {
        struct fab_block own = fab_block_at(&plan, plan.position);

        plan.misplaced = (struct fab_range){(size_t) own.offset, own.length};
    }
    return plan;
}
