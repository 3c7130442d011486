/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures and walks layouts. Addresses are unsigned, so that adding a negative stride wraps round
 * to the right address.
 */
#include "btl_fabric/common/layout.h"

#include <string.h>

#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/basics.h"

/* Widens the span to hold `count` copies of itself, each `step` after the last. */
static bool repeat(struct fab_span *span, int64_t step, uint64_t count)
{
    int64_t reach;

    if (__builtin_mul_overflow(step, count - 1, &reach)) {
        return false;
    }
    return reach < 0 ? !__builtin_add_overflow(span->low, reach, &span->low)
                     : !__builtin_add_overflow(span->high, reach, &span->high);
}

bool fab_run_span(const struct fab_run *run, struct fab_span *span)
{
    span->low = run->start;
    return !__builtin_add_overflow(run->start, run->length, &span->high)
           && repeat(span, run->stride, run->count);
}

bool fab_layout_span(const struct fab_layout *layout, struct fab_span *span)
{
    *span = (struct fab_span){.low = UINT64_MAX};
    for (size_t i = 0; i < layout->run_count; i++) {
        struct fab_run run = layout->runs[i];
        struct fab_span part;

        run.start += layout->base;
        if (!fab_run_span(&run, &part)) {
            return false;
        }
        span->low = fab_min(span->low, part.low);
        span->high = fab_max(span->high, part.high);
    }
    return repeat(span, layout->extent, layout->repeats);
}

struct fab_run fab_cursor_take(struct fab_cursor *cursor, uint64_t most)
{
    const struct fab_run *run = &cursor->layout.runs[cursor->run];
    struct fab_run taken = {.start = cursor->layout.base + run->start
                                     + cursor->block * (uint64_t) run->stride + cursor->offset,
                            .stride = run->stride,
                            .length = fab_min(run->length - cursor->offset, most),
                            .count = 1};

    FAB_ASSERT(most > 0 && cursor->offset < run->length && cursor->block < run->count);
    if (taken.length == run->length && run->count > 1) {
        taken.count = fab_min(run->count - cursor->block, most / run->length);
    }
    cursor->offset += taken.length;
    if (cursor->offset < run->length) {
        return taken;
    }
    cursor->offset = 0;
    cursor->block += taken.count;
    if (cursor->block == run->count) {
        cursor->block = 0;
        if (++cursor->run == cursor->layout.run_count) {
            cursor->run = 0;
            cursor->layout.base += (uint64_t) cursor->layout.extent;
        }
    }
    return taken;
}

void fab_cursor_skip(struct fab_cursor *cursor, uint64_t length)
{
    while (length > 0) {
        struct fab_run run = fab_cursor_take(cursor, length);

        length -= run.length * run.count;
    }
}

static inline void copy_blocks(uint64_t to, int64_t to_step, uint64_t from, int64_t from_step,
                               size_t length, size_t count)
{
    for (; count > 0; count--, to += (uint64_t) to_step, from += (uint64_t) from_step) {
        memmove(fab_memory_at(to), fab_memory_at(from), length);
    }
}

/*
 * Blocks of 4 or 8 bytes are copied with a constant length, which compiles to one load and one
 * store. A concurrent reader therefore never sees half of such a word.
 */
static void copy_run(uint64_t to, int64_t to_step, uint64_t from, int64_t from_step,
                     const struct fab_run *run)
{
    if (run->length == sizeof(uint64_t)) {
        copy_blocks(to, to_step, from, from_step, sizeof(uint64_t), run->count);
    } else if (run->length == sizeof(uint32_t)) {
        copy_blocks(to, to_step, from, from_step, sizeof(uint32_t), run->count);
    } else {
        copy_blocks(to, to_step, from, from_step, run->length, run->count);
    }
}

void fab_cursor_gather(struct fab_cursor *from, void *to, size_t length)
{
    for (size_t done = 0; done < length;) {
        struct fab_run run = fab_cursor_take(from, length - done);

        copy_run((uintptr_t) to + done, (int64_t) run.length, run.start, run.stride, &run);
        done += run.length * run.count;
    }
}

void fab_cursor_scatter(struct fab_cursor *to, const void *from, size_t length)
{
    for (size_t done = 0; done < length;) {
        struct fab_run run = fab_cursor_take(to, length - done);

        copy_run(run.start, run.stride, (uintptr_t) from + done, (int64_t) run.length, &run);
        done += run.length * run.count;
    }
}

void fab_layout_copy(const struct fab_layout *to, const struct fab_layout *from, size_t length)
{
    struct fab_cursor writer = {.layout = *to};
    struct fab_cursor reader = {.layout = *from};

    if (fab_layout_is_contiguous(to)) {
        fab_cursor_gather(&reader, fab_memory_at(to->base + to->runs->start), length);
        return;
    }
    while (length > 0) {
        struct fab_run run = fab_cursor_take(&reader, length);

        length -= run.length * run.count;
        for (; run.count > 0; run.count--, run.start += (uint64_t) run.stride) {
            fab_cursor_scatter(&writer, fab_memory_at(run.start), run.length);
        }
    }
}
