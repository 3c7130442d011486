/* SPDX-License-Identifier: BSD-3-Clause */
/* The modex record and the frames of a packet, whole and damaged. */
#include <stdalign.h>

#include "btl_fabric/util/list.h"
#include "btl_fabric/wire/frame.h"
#include "btl_fabric/wire/record.h"
#include "test/unit/dice.h"
#include "test/unit/unit.h"

enum {
    SEEDS = 2000,
    FRAMES_MAX = 20,
    BODY_MAX = 100
};

union record {
    fab_record header;
    uint8_t bytes[FAB_RECORD_MAX + 1];
};

static size_t write_record(union record *record, unsigned rails, unsigned address_length)
{
    uint8_t address[UINT8_MAX];

    *record = (union record){.header = {.magic = FAB_WIRE_MAGIC, .version = FAB_WIRE_VERSION}};
    for (unsigned i = 0; i < rails; i++) {
        struct fab_wire_rail rail = {.interface = i, .address_length = address_length};

        memset(address, (int) i, sizeof(address));
        fab_record_add_rail(&record->header, &rail, address);
    }
    return fab_record_size(&record->header);
}

static void assert_refused(const union record *record, size_t size, const char *reason)
{
    struct fab_text error;

    assert_null(fab_record_parse(record, size, &error));
    assert_contains(error.chars, reason);
}

TEST(the_largest_record_comes_back_whole)
{
    union record record;
    struct fab_text error;
    size_t size = write_record(&record, FAB_RAILS_MAX, FAB_ADDRESS_MAX);
    fab_record *copy = fab_record_parse(&record, size, &error);

    assert_int_equal(size, FAB_RECORD_MAX);
    assert_non_null(copy);
    for (size_t i = 0; i < FAB_RAILS_MAX; i++) {
        const uint8_t *address = fab_rail_address(fab_record_rail(copy, i));

        assert_int_equal(fab_record_rail(copy, i)->interface, i);
        assert_int_equal(address[FAB_ADDRESS_MAX - 1], i);
    }
    free(copy);
}

TEST(a_record_of_any_other_length_is_refused)
{
    union record record;
    size_t size = write_record(&record, 3, 17);

    for (size_t length = 0; length < size; length++) {
        assert_refused(&record, length, length < 4 || length > 5 ? "damaged" : "");
    }
    assert_refused(&record, size + 1, "damaged");
}

TEST(a_rail_out_of_range_is_refused)
{
    union record record;
    struct fab_wire_rail *rail = (void *) (&record.header + 1);
    size_t size;

    assert_refused(&record, write_record(&record, 1, 0), "damaged");
    assert_refused(&record, write_record(&record, 1, FAB_ADDRESS_MAX + 1), "damaged");
    size = write_record(&record, 1, 16);
    rail->domain = FAB_DOMAINS_MAX;
    assert_refused(&record, size, "damaged");
    size = write_record(&record, 1, 16);
    rail->interface = FAB_RAILS_MAX;
    assert_refused(&record, size, "damaged");
}

TEST(another_version_or_byte_order_is_named)
{
    union record record;
    size_t size = write_record(&record, 1, 16);

    record.header.version = 99;
    assert_refused(&record, size, "wire version 99");
    assert_refused(&record, 6, "wire version 99");
    record.header.magic = __builtin_bswap32(FAB_WIRE_MAGIC);
    assert_refused(&record, size, "byte order");
}

TEST(names_in_a_record_always_end)
{
    union record record;
    struct fab_text error;
    size_t size = write_record(&record, 0, 0);
    fab_record *copy;

    memset(record.header.host, 'h', sizeof(record.header.host));
    memset(record.header.provider, 'p', sizeof(record.header.provider));
    copy = fab_record_parse(&record, size, &error);
    assert_int_equal(strlen(copy->host), sizeof(copy->host) - 1);
    assert_int_equal(strlen(copy->provider), sizeof(copy->provider) - 1);
    free(copy);
}

struct packet {
    alignas(FAB_FRAME_ALIGNMENT) uint8_t bytes[FRAMES_MAX * (BODY_MAX + FAB_FRAME_OVERHEAD)];
    size_t length;
    size_t count;
    struct fab_frame frames[FRAMES_MAX];
};

static void *add_frame(struct packet *packet, unsigned type, uint8_t tag, size_t length)
{
    size_t start = fab_max(packet->length, sizeof(struct fab_wire_packet));
    uint8_t *body = fab_frame_start(packet->bytes, start, type, tag, length);

    packet->frames[packet->count++] =
        (struct fab_frame){.type = type, .tag = tag, .length = length, .body = body};
    packet->length = fab_frame_end(start, length);
    return body;
}

/* Wherever a packet is cut, the parser returns only the whole frames, and reports a partial one. */
TEST(frames_come_back_as_written)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct dice dice = {seed};
        struct packet packet = {0};
        struct fab_frame_reader reader;
        struct fab_frame frame = {0};
        size_t end = sizeof(struct fab_wire_packet);
        size_t length;

        for (size_t n = 1 + dice_below(&dice, FRAMES_MAX); n > 0; n--) {
            add_frame(&packet, dice_chance(&dice, 50) ? FAB_FRAME_MESSAGE : FAB_FRAME_REPLY,
                      (uint8_t) dice_roll(&dice), dice_below(&dice, BODY_MAX));
        }
        length = seed % 2 == 0 ? packet.length : dice_below(&dice, packet.length);
        reader = fab_frames_of(packet.bytes, length);
        for (const struct fab_frame *written = packet.frames;
             written < packet.frames + packet.count
             && written->body + written->length <= packet.bytes + length;
             written++) {
            assert_true(fab_frame_next(&reader, &frame));
            assert_int_equal(frame.type, written->type);
            assert_int_equal(frame.tag, written->tag);
            assert_int_equal(frame.length, written->length);
            assert_ptr_equal(frame.body, written->body);
            assert_int_equal((uintptr_t) frame.body % FAB_FRAME_ALIGNMENT, 0);
            end = (size_t) (frame.body - packet.bytes) + frame.length;
        }
        assert_false(fab_frame_next(&reader, &frame));
        assert_int_equal(reader.malformed, length > fab_frame_align(end));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_largest_record_comes_back_whole),
        cmocka_unit_test(a_record_of_any_other_length_is_refused),
        cmocka_unit_test(a_rail_out_of_range_is_refused),
        cmocka_unit_test(another_version_or_byte_order_is_named),
        cmocka_unit_test(names_in_a_record_always_end),
        cmocka_unit_test(frames_come_back_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
