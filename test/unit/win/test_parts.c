/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the windows that need no transport: rings, mailboxes, and the order of accesses. */
#include <poll.h>

#include "btl_fabric/win/mailbox.h"
#include "btl_fabric/win/order.h"
#include "test/unit/dice.h"
#include "test/unit/unit.h"

enum {
    SEEDS = 50,
    RING_SIZE = 4096,
    TYPE = FAB_FRAME_WIN_ACCESS,
};

/* Rings */

static void expect_frame(const struct fab_frame *frame, size_t length, uint8_t number)
{
    assert_int_equal(frame->type, TYPE);
    assert_int_equal(frame->tag, number);
    assert_int_equal(frame->length, length);
    for (size_t i = 0; i < length; i++) {
        assert_int_equal(frame->body[i], (uint8_t) ~number);
    }
}

TEST(a_ring_delivers_each_frame_once_and_in_order)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct fab_ring *ring = memset(aligned_alloc(FAB_CACHE_LINE, RING_SIZE), 0, RING_SIZE);
        struct fab_ring_end writer = fab_ring_end_of(ring, RING_SIZE);
        struct fab_ring_end reader = writer;
        size_t lengths[256] = {0};
        struct dice dice = {seed};
        unsigned written = 0;
        unsigned read = 0;

        while (read < 2000) {
            size_t length = dice_below(&dice, fab_ring_frame_limit(&writer) + 1);
            struct fab_frame frame;
            void *body;

            if (dice_chance(&dice, 30 + (unsigned) seed)) {
                body = fab_ring_add(&writer, TYPE, (uint8_t) written, length);
                assert_true(body != NULL || (written > read && ring->writer_waits));
                if (body != NULL) {
                    memset(body, (uint8_t) ~written, length);
                    lengths[written++ % 256] = length;
                }
            } else if (fab_ring_peek(&reader, &frame)) {
                expect_frame(&frame, lengths[read % 256], (uint8_t) read);
                fab_ring_consume(&reader, &frame);
                read++;
            } else {
                assert_int_equal(written - read, fab_ring_publish(&writer));
            }
        }
        free(ring);
    }
}

/* Mailboxes. Two in one process behave like two in separate processes. */

static struct fab_mailbox boxes[2];

static struct fab_neighbour *open_boxes(void)
{
    memset(boxes, 0, sizeof(boxes));
    assert_true(fab_mailbox_open(&boxes[0], 2, 100) && fab_mailbox_open(&boxes[1], 2, 101));
    assert_non_null(fab_mailbox_meet(&boxes[1], &boxes[0].segment.name));
    return fab_mailbox_meet(&boxes[0], &boxes[1].segment.name);
}

static void close_boxes(void)
{
    fab_mailbox_close(&boxes[0]);
    fab_mailbox_close(&boxes[1]);
}

static bool doorbell_rings(const struct fab_mailbox *mailbox)
{
    return poll(&(struct pollfd){.fd = mailbox->doorbell, .events = POLLIN}, 1, 0) == 1;
}

static void expect_from_first(void *context, uint64_t writer, const struct fab_frame *frame)
{
    (void) context;
    assert_int_equal(writer, 100);
    assert_int_equal(frame->type, TYPE);
}

static bool send_frame(struct fab_neighbour *neighbour, size_t length)
{
    bool added = fab_neighbour_add(neighbour, TYPE, 0, length) != NULL;

    fab_neighbour_send(neighbour);
    return added;
}

TEST(only_a_sleeper_is_sent_a_datagram)
{
    struct fab_neighbour *second = open_boxes();

    assert_true(send_frame(second, 8));
    assert_false(doorbell_rings(&boxes[1]));
    assert_false(fab_mailbox_prepare_to_sleep(&boxes[1]));
    assert_int_equal(fab_mailbox_read(&boxes[1], expect_from_first, NULL), 1);
    for (int i = 0; i < 3; i++) {
        assert_true(fab_mailbox_prepare_to_sleep(&boxes[1]));
        assert_false(doorbell_rings(&boxes[1]));
        assert_true(send_frame(second, 8));
        assert_true(doorbell_rings(&boxes[1]));
        assert_int_equal(fab_mailbox_read(&boxes[1], expect_from_first, NULL), 1);
    }
    close_boxes();
}

TEST(a_writer_that_sleeps_is_woken_for_room)
{
    struct fab_neighbour *second = open_boxes();
    int sent = 0;

    while (send_frame(second, 1000)) {
        sent++;
    }
    assert_true(fab_mailbox_prepare_to_sleep(&boxes[0]));
    assert_int_equal(fab_mailbox_read(&boxes[1], expect_from_first, NULL), sent);
    assert_true(doorbell_rings(&boxes[0]));
    assert_true(send_frame(second, 1000));
    close_boxes();
}

TEST(a_file_with_the_same_numbers_is_not_taken_for_a_neighbour)
{
    struct fab_segment_name elsewhere;

    (void) open_boxes();
    elsewhere = boxes[1].segment.name;
    elsewhere.secret++;
    assert_null(fab_mailbox_meet(&boxes[0], &elsewhere));
    close_boxes();
}

TEST(a_neighbour_that_closes_is_found_gone)
{
    struct fab_neighbour *second = open_boxes();

    assert_false(fab_mailbox_find_gone(&boxes[0]));
    fab_mailbox_close(&boxes[1]);
    assert_true(fab_mailbox_find_gone(&boxes[0]));
    assert_true(second->is_gone);
    close_boxes();
}

/* Order */

static struct fab_footprint random_footprint(struct dice *dice)
{
    uint64_t low = dice_below(dice, 400);

    return (struct fab_footprint){{low, low + 1 + dice_below(dice, 20)}, dice_chance(dice, 50)};
}

TEST(no_conflict_with_a_step_is_missed_and_few_steps_give_no_false_one)
{
    for (uint64_t seed = 0; seed < 20 * (uint64_t) SEEDS; seed++) {
        struct fab_footprint steps[3 * FAB_ORDER_STEPS];
        struct fab_order order = {0};
        struct dice dice = {seed};
        uint64_t confirmed = 0;

        for (uint64_t number = 1; number < FAB_COUNT(steps); number++) {
            struct fab_footprint next = random_footprint(&dice);
            bool found = fab_order_conflicts_with_steps(&order, &next, confirmed);
            bool real = false;

            for (uint64_t i = confirmed + 1; i < number; i++) {
                real |= (steps[i].writes || next.writes) && steps[i].span.low < next.span.high
                        && next.span.low < steps[i].span.high;
            }
            assert_true(found == real || (found && (number > FAB_ORDER_STEPS || confirmed > 0)));
            steps[number] = next;
            fab_order_add_step(&order, &next, number, confirmed);
            confirmed += dice_chance(&dice, 10) ? dice_below(&dice, number - confirmed + 1) : 0;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_delivers_each_frame_once_and_in_order),
        cmocka_unit_test(only_a_sleeper_is_sent_a_datagram),
        cmocka_unit_test(a_writer_that_sleeps_is_woken_for_room),
        cmocka_unit_test(a_file_with_the_same_numbers_is_not_taken_for_a_neighbour),
        cmocka_unit_test(a_neighbour_that_closes_is_found_gone),
        cmocka_unit_test(no_conflict_with_a_step_is_missed_and_few_steps_give_no_false_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
