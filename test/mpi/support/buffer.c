/* SPDX-License-Identifier: BSD-3-Clause */
/* Byte patterns and guarded buffers. */
#include "test/mpi/support/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "test/mpi/support/check.h"

enum {
    GUARD_SIZE = 64,
    WORD = sizeof(uint64_t)
};

static uint64_t pattern_word(uint64_t seed, size_t offset)
{
    uint64_t word = ((seed + 1) * 0xd6e8feb86659fd93U + offset) * 0x9e3779b97f4a7c15U;

    return word ^ (word >> 29);
}

static void compare(const uint8_t *data, const uint8_t *expected, size_t size, size_t offset)
{
    for (size_t i = 0; i < size; i++) {
        CHECK(data[i] == expected[i], "byte %zu is 0x%02x, not 0x%02x", offset + i, data[i],
              expected[i]);
    }
}

void pattern_fill(void *data, size_t size, uint64_t seed)
{
    uint8_t *bytes = data;
    size_t offset = 0;
    uint64_t word = pattern_word(seed, offset);

    while (size - offset >= WORD) {
        memcpy(bytes + offset, &word, WORD);
        offset += WORD;
        word = pattern_word(seed, offset);
    }
    memcpy(bytes + offset, &word, size - offset);
}

void pattern_check(const void *data, size_t size, uint64_t seed)
{
    const uint8_t *bytes = data;

    for (size_t offset = 0; offset < size; offset += WORD) {
        uint64_t word = pattern_word(seed, offset);
        size_t left = size - offset;

        if (left < WORD || memcmp(bytes + offset, &word, WORD) != 0) {
            compare(bytes + offset, (const uint8_t *) &word, left < WORD ? left : WORD, offset);
        }
    }
}

void blank_check(const void *data, size_t size)
{
    const uint8_t *bytes = data;

    for (size_t i = 0; i < size; i++) {
        CHECK(bytes[i] == BLANK, "byte %zu of %zu that nothing should touch is 0x%02x", i, size,
              bytes[i]);
    }
}

void same_check(const void *data, const void *expected, size_t size)
{
    if (memcmp(data, expected, size) != 0) {
        compare(data, expected, size, 0);
    }
}

static size_t front_guard(size_t size)
{
    return GUARD_SIZE + size % WORD;
}

struct buffer buffer_blank(size_t size)
{
    size_t total = front_guard(size) + size + GUARD_SIZE;
    uint8_t *memory = allocate(total, 1);

    memset(memory, BLANK, total);
    return (struct buffer){memory + front_guard(size), size};
}

struct buffer buffer_filled(size_t size, uint64_t seed)
{
    struct buffer buffer = buffer_blank(size);

    pattern_fill(buffer.data, size, seed);
    return buffer;
}

void buffer_free(struct buffer buffer)
{
    uint8_t *memory = buffer.data - front_guard(buffer.size);

    blank_check(memory, front_guard(buffer.size));
    blank_check(buffer.data + buffer.size, GUARD_SIZE);
    free(memory);
}

void buffer_consume(struct buffer buffer, uint64_t seed)
{
    pattern_check(buffer.data, buffer.size, seed);
    buffer_free(buffer);
}
