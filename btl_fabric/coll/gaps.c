/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a byte offset in a buffer with gaps, by binary search among the runs of an item. */
#include "btl_fabric/coll/gaps.h"

#include <stdlib.h>

size_t *fab_index_runs(const struct fab_coll_buffer *buffer)
{
    const struct fab_layout *item = &buffer->item;
    size_t *index = calloc(item->run_count + 1, sizeof(*index));

    for (size_t i = 0; index != NULL && i < item->run_count; i++) {
        index[i + 1] = index[i] + item->runs[i].length * item->runs[i].count;
    }
    return index;
}

struct fab_cursor fab_seek(const struct fab_coll_buffer *buffer, const size_t *index,
                           int64_t offset)
{
    struct fab_cursor cursor = {.layout = buffer->item};
    int64_t size = (int64_t) index[cursor.layout.run_count];
    int64_t item = offset / size - (offset % size < 0);
    size_t rest = (size_t) (offset - item * size);

    cursor.layout.base = buffer->address + (uint64_t) (item * cursor.layout.extent);
    for (size_t high = cursor.layout.run_count; high - cursor.run > 1;) {
        size_t middle = cursor.run + (high - cursor.run) / 2;

        *(index[middle] <= rest ? &cursor.run : &high) = middle;
    }
    rest -= index[cursor.run];
    cursor.block = rest / cursor.layout.runs[cursor.run].length;
    cursor.offset = rest % cursor.layout.runs[cursor.run].length;
    return cursor;
}
