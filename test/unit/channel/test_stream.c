/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel's stream of messages, with no peer or engine above it. */
#include "test/unit/channel/channels.h"

enum {
    MESSAGES = 200,
    LONGEST = 300 * 1024,
    SEEDS = 10
};

static uint8_t source[LONGEST + MESSAGES];
static struct fab_op ops[MESSAGES];
static unsigned submitted, completed, received;
static int last_status;

static void check_message(uint8_t tag, const void *bytes, size_t length)
{
    assert_true(received < submitted && tag == received);
    assert_int_equal(length, ops[received].message.payload_length);
    assert_memory_equal(bytes, source + received, length);
    received++;
}

static void on_frame(struct fab_channel *channel, const struct fab_frame *frame)
{
    struct fab_reassembly whole = {0};

    if (frame->type == FAB_FRAME_MESSAGE) {
        check_message(frame->tag, frame->body, frame->length);
    } else if (frame->type == FAB_FRAME_GOODBYE) {
        assert_int_equal(received, submitted);
        fab_channel_hear_goodbye(channel);
    } else {
        assert_int_equal(fab_channel_reassemble(channel, frame, &whole), FAB_CAUSE_NONE);
    }
    if (whole.bytes != NULL) {
        check_message(frame->tag, whole.bytes, whole.total);
        free(whole.bytes);
    }
}

static void count_completion(struct fab_op *op, int status)
{
    (void) op;
    last_status = status;
    completed++;
}

static void start(uint64_t seed, const struct sim_provider *provider)
{
    open_channels(seed, provider);
    submitted = completed = received = 0;
    for (size_t i = 0; i < sizeof(source); i++) {
        source[i] = (uint8_t) (i + i / 251);
    }
}

static void send_one(size_t length)
{
    struct fab_op *op = &ops[submitted];

    *op = (struct fab_op){.complete = count_completion,
                          .message = {.tag = (uint8_t) submitted,
                                      .may_hold = sim_chance(50),
                                      .header = source,
                                      .payload = source + submitted,
                                      .payload_length = length}};
    submitted++;
    completed += fab_channel_send(&channels[0], op) == FAB_DONE;
}

static void finish(void)
{
    sim_pair_disconnect();
    close_channels();
}

TEST(messages_arrive_once_and_in_order_whatever_the_links_do)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        start(seed, PROVIDER);
        network.delay = 300 * FAB_MICROSECOND;
        network.busy_percent = 20;
        while (submitted < MESSAGES) {
            send_one(sim_below(sim_chance(80) ? 300 : LONGEST));
            sim_pair_run(sim_below(3));
            if (sim_chance(5) && sim_reset_a_connection()) {
                sim_pair_run(30);
                sim_pair_connect();
                sim_pair_run(30);
            }
        }
        sim_pair_run(3000);
        assert_true(received == MESSAGES && completed == MESSAGES && last_status == 0);
        assert_false(fab_channel_progress(&channels[0]).awaits_ack);
        finish();
    }
}

TEST(a_goodbye_follows_the_last_message)
{
    start(0, PROVIDER);
    while (submitted < 20) {
        send_one(LONGEST);
    }
    fab_channel_set_closing(&channels[0], true);
    assert_true(fab_channel_has_queued_frames(&channels[0]));
    sim_pair_run(1000);
    assert_true(channels[1].heard_goodbye && fab_channel_goodbye_arrived(&channels[0]));
    finish();
}

TEST(a_reset_ends_what_has_started_and_keeps_the_rest)
{
    start(0, PROVIDER);
    network.dead[1][0] = true;
    while (submitted < 50) {
        send_one(LONGEST);
    }
    sim_pair_run(1);
    sim_pair_disconnect();
    fab_channel_reset(&channels[0], -FI_EIO);
    sim_pair_run(1);
    assert_true(completed < submitted && last_status == -FI_EIO);
    fab_channel_drop_backlog(&channels[0], -FI_ECANCELED);
    sim_pair_run(1);
    assert_true(completed == submitted && last_status == -FI_ECANCELED);
    close_channels();
}

static enum fab_cause add_fragment(uint32_t total, uint32_t offset, size_t length)
{
    struct {
        struct fab_wire_fragment fragment;
        uint8_t data[16];
    } body = {{.total = total, .offset = offset}, {0}};
    struct fab_frame frame = {.length = sizeof(body.fragment) + length, .body = (uint8_t *) &body};
    struct fab_reassembly whole = {0};

    return fab_channel_reassemble(&channels[1], &frame, &whole);
}

TEST(a_fragment_must_continue_its_message)
{
    start(0, PROVIDER);
    assert_int_equal(add_fragment(20, 10, 10), FAB_CAUSE_MALFORMED);
    assert_int_equal(add_fragment(FAB_MESSAGE_MAX + 1, 0, 10), FAB_CAUSE_MALFORMED);
    assert_int_equal(add_fragment(0, 0, 1), FAB_CAUSE_MALFORMED);
    assert_int_equal(add_fragment(20, 0, 10), FAB_CAUSE_NONE);
    assert_int_equal(add_fragment(20, 10, 11), FAB_CAUSE_MALFORMED);
    assert_int_equal(add_fragment(20, 11, 9), FAB_CAUSE_MALFORMED);
    assert_int_equal(add_fragment(21, 10, 10), FAB_CAUSE_MALFORMED);
    assert_true(fab_channel_lost_a_message(&channels[1]));
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_NETWORKS(messages_arrive_once_and_in_order_whatever_the_links_do),
        ON_NETWORKS(a_goodbye_follows_the_last_message),
        ON(tcp, a_reset_ends_what_has_started_and_keeps_the_rest),
        ON(tcp, a_fragment_must_continue_its_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
