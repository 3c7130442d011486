/* SPDX-License-Identifier: BSD-3-Clause */
/* Message buffers: seeded contents that are checked in full, between guard bytes. */
#ifndef TEST_BUFFER_H
#define TEST_BUFFER_H

#include <stddef.h>
#include <stdint.h>

/* What a byte holds until something writes to it. */
enum {
    BLANK = 0xa5
};

struct buffer {
    uint8_t *data;
    size_t size;
};

/* A pattern depends on the seed and the position, so shifted or swapped data never matches. */
void pattern_fill(void *data, size_t size, uint64_t seed);
void pattern_check(const void *data, size_t size, uint64_t seed);
void blank_check(const void *data, size_t size);
void same_check(const void *data, const void *expected, size_t size);

/* The data is 8-byte aligned only if the size is a multiple of 8. */
struct buffer buffer_blank(size_t size);
struct buffer buffer_filled(size_t size, uint64_t seed);

/* Checks the guard bytes, then frees the buffer. */
void buffer_free(struct buffer buffer);

/* Like buffer_free, but also checks the pattern. */
void buffer_consume(struct buffer buffer, uint64_t seed);

#endif
