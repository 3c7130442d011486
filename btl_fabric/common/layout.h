/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the bytes of a buffer lie, and a cursor that walks them in order. */
#ifndef FAB_LAYOUT_H
#define FAB_LAYOUT_H

#include "btl_fabric/wire/win.h"

/* The runs are relative to `base`, and occur `repeats` times, `extent` apart. No run is empty. */
struct fab_layout {
    uint64_t base;
    const struct fab_run *runs;
    size_t run_count;
    int64_t extent;
    uint64_t repeats;
};

/*
 * A position in a layout. With all fields but `layout` zero, the cursor is at the start. The cursor
 * does not detect the end of the layout, so the caller has to know the length.
 */
struct fab_cursor {
    struct fab_layout layout;
    size_t run;
    uint64_t block;
    uint64_t offset;
};

/* A range of addresses: `low` is the first byte, and `high` is just past the last. */
struct fab_span {
    uint64_t low;
    uint64_t high;
};

/* These two return false if an address would be negative, or overflow. */
bool fab_run_span(const struct fab_run *run, struct fab_span *span);
bool fab_layout_span(const struct fab_layout *layout, struct fab_span *span);

static inline bool fab_layout_is_contiguous(const struct fab_layout *layout)
{
    return layout->run_count == 1 && layout->repeats == 1 && layout->runs->count == 1;
}

/*
 * Advances the cursor over the next run, or over at most `most` bytes of it, and returns the part
 * passed over. The `start` of the result includes the layout's base.
 */
struct fab_run fab_cursor_take(struct fab_cursor *cursor, uint64_t most);

void fab_cursor_skip(struct fab_cursor *cursor, uint64_t length);

/* For these three, the layouts must describe this process's own memory. */
void fab_cursor_gather(struct fab_cursor *from, void *to, size_t length);
void fab_cursor_scatter(struct fab_cursor *to, const void *from, size_t length);
void fab_layout_copy(const struct fab_layout *to, const struct fab_layout *from, size_t length);

static inline uint8_t *fab_memory_at(uint64_t address)
{
    return (uint8_t *) (uintptr_t) address; // NOLINT(performance-no-int-to-ptr)
}

#endif
