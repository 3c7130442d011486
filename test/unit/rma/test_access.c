/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts, gets and atomics from side 0 to side 1, with no peer or engine above them. */
#include "btl_fabric/rma/rma.h"
#include "test/unit/channel/channels.h"

enum {
    SIZE = 1 << 20,
    PENDING = 1
};

static struct fab_regions regions[2];
static struct fab_rma rmas[2];
static struct fab_region registered[2];
static uint64_t memory[2][SIZE / sizeof(uint64_t)];
static int outcome;

static void on_frame(struct fab_channel *channel, const struct fab_frame *frame)
{
    static enum fab_cause (*const handlers[])(struct fab_rma *, const struct fab_frame *) = {
        [FAB_FRAME_PUT] = fab_rma_on_put,
        [FAB_FRAME_GET] = fab_rma_on_get,
        [FAB_FRAME_ATOMIC] = fab_rma_on_atomic,
        [FAB_FRAME_REPLY] = fab_rma_on_reply,
        [FAB_FRAME_CHECK_MEMORY] = fab_rma_on_memory_check};

    assert_int_equal(handlers[frame->type](&rmas[channel - channels], frame), FAB_CAUSE_NONE);
}

static void return_post(struct fab_link *link, struct fab_post *post, bool succeeded)
{
    if (post->kind == FAB_POST_RMA) {
        fab_rma_chunk_returned(link, post, succeeded);
    } else {
        return_packet(link, post, succeeded);
    }
}

static void post_and_flush(struct sim_side *side)
{
    if (side->bundle->primary != NULL) {
        fab_rma_post_chunks(&rmas[side - pair.sides]);
    }
    flush_channel(side);
}

static void note_outcome(struct fab_op *op, int status)
{
    (void) op;
    outcome = status;
}

static void start(const struct sim_provider *provider)
{
    open_channels(0, provider);
    memset(regions, 0, sizeof(regions));
    memset(rmas, 0, sizeof(rmas));
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(fab_regions_open(&regions[i], &pair.sides[i].providers), 0);
        fab_rma_init(&rmas[i], &channels[i], &regions[i]);
        assert_true(fab_region_register(&regions[i], NULL, memory[i], SIZE, ~0U, &registered[i]));
    }
    pair.on_post = return_post;
    pair.on_step = post_and_flush;
}

static void finish(void)
{
    sim_pair_disconnect();
    for (size_t i = 0; i < 2; i++) {
        fab_regions_close(&regions[i]);
        fab_regions_free(&regions[i]);
    }
    close_channels();
}

static void submit(enum fab_op_kind kind, size_t length)
{
    static struct fab_op op;

    for (size_t i = 0; i < FAB_COUNT(memory[0]); i++) {
        memory[0][i] = i + 1;
        memory[1][i] = ~i;
    }
    op = (struct fab_op){.kind = kind,
                         .complete = note_outcome,
                         .access = {.local = memory[0],
                                    .local_region = &registered[0],
                                    .address = (uintptr_t) memory[1],
                                    .length = length,
                                    .handle = registered[1].handle,
                                    .operand = 3}};
    outcome = PENDING;
    fab_rma_submit(&rmas[0], &op);
}

static void await_success(void)
{
    for (int steps = 0; outcome == PENDING && steps < 1000; steps++) {
        sim_pair_run(1);
    }
    assert_int_equal(outcome, 0);
}

TEST(an_access_has_landed_when_it_completes)
{
    start(PROVIDER);
    network.delay = 500 * FAB_MICROSECOND;
    for (size_t length = 8; length < SIZE; length *= 4) {
        for (enum fab_op_kind kind = FAB_OP_PUT; kind <= FAB_OP_GET; kind++) {
            submit(kind, length);
            await_success();
            assert_memory_equal(memory[0], memory[1], length);
            assert_int_equal(memory[0][0], kind == FAB_OP_PUT ? 1 : UINT64_MAX);
            assert_int_not_equal(memory[0][length / 8], memory[1][length / 8]);
        }
    }
    submit(FAB_OP_ATOMIC, sizeof(uint64_t));
    await_success();
    assert_true(memory[0][0] == UINT64_MAX && memory[1][0] == 2);
    finish();
}

TEST(no_chunk_leaves_during_a_pause)
{
    start(PROVIDER);
    fab_rma_pause(&rmas[0]);
    submit(FAB_OP_PUT, SIZE);
    sim_pair_run(100);
    assert_true(outcome == PENDING && memory[1][0] == UINT64_MAX);
    fab_rma_resume(&rmas[0]);
    await_success();
    finish();
}

TEST(an_abandoned_access_ends_at_once)
{
    for (size_t length = 8; length <= SIZE; length *= SIZE / 8) {
        start(PROVIDER);
        network.dead[1][0] = true;
        submit(FAB_OP_GET, length);
        sim_pair_run(10);
        fab_rma_abandon(&rmas[0], -FI_EHOSTUNREACH);
        sim_pair_run(1);
        assert_int_equal(outcome, -FI_EHOSTUNREACH);
        finish();
    }
}

TEST(an_atomic_needs_a_known_operation_and_width)
{
    struct fab_wire_atomic atomic = {0};
    struct fab_frame frame = {.length = sizeof(atomic), .body = (uint8_t *) &atomic};

    start(PROVIDER);
    for (; atomic.width <= 16; atomic.width++) {
        assert_int_equal(fab_rma_on_atomic(&rmas[1], &frame), atomic.width == 4 || atomic.width == 8
                                                                  ? FAB_CAUSE_BAD_ACCESS
                                                                  : FAB_CAUSE_MALFORMED);
    }
    atomic = (struct fab_wire_atomic){.operation = FAB_ATOMIC_COUNT, .width = 8};
    assert_int_equal(fab_rma_on_atomic(&rmas[1], &frame), FAB_CAUSE_MALFORMED);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_NETWORKS(an_access_has_landed_when_it_completes),
        ON_NETWORKS(no_chunk_leaves_during_a_pause),
        ON_CONNECTED(an_abandoned_access_ends_at_once),
        ON(tcp, an_atomic_needs_a_known_operation_and_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
