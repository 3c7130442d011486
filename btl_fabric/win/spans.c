/* SPDX-License-Identifier: BSD-3-Clause */
/* The address ranges (spans) of a window: one, or in a dynamic window all that are attached. */
#include "btl_fabric/win/spans.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/memory.h"

/* How many spans start at or below the address. */
static size_t count_up_to(const struct fab_win *win, uint64_t address)
{
    size_t low = 0;
    size_t high = win->span_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (win->spans[middle].low <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Spans that touch count as one. */
static bool covers(const struct fab_win *win, struct fab_span wanted)
{
    size_t next = count_up_to(win, wanted.low);
    uint64_t reach;

    if (next == 0) {
        return false;
    }
    for (reach = win->spans[next - 1].high;
         reach < wanted.high && next < win->span_count && win->spans[next].low == reach; next++) {
        reach = win->spans[next].high;
    }
    return reach >= wanted.high;
}

bool fab_win_holds(const struct fab_win *win, const struct fab_run *run, bool writes)
{
    struct fab_span span;
    uint64_t start = run->start;

    if (!fab_run_span(run, &span)) {
        return false;
    }
    if (covers(win, span)) {
        return true;
    }
    if (win->span_count <= 1 && !win->serves_unattached) {
        return false;
    }
    /*
     * Test block by block, since the gaps in the run may coincide with gaps between spans, or with
     * pages that are not mapped.
     */
    for (uint64_t i = 0; i < run->count; i++, start += (uint64_t) run->stride) {
        if (!covers(win, (struct fab_span){start, start + run->length})
            && !(win->serves_unattached
                 && fab_memory_is_usable(fab_memory_at(start), run->length, writes))) {
            return false;
        }
    }
    return true;
}

enum fab_win_status fab_win_add_span(struct fab_win *win, uint64_t start, uint64_t length)
{
    size_t place = count_up_to(win, start);
    struct fab_span added = {.low = start};
    struct fab_span *spans;

    /* An empty span is not stored, because covers() could find it instead of a span around it. */
    if (length == 0) {
        return FAB_WIN_OK;
    }
    if (__builtin_add_overflow(start, length, &added.high)
        || (place > 0 && win->spans[place - 1].high > start)
        || (place < win->span_count && win->spans[place].low < added.high)) {
        return FAB_WIN_BAD_REGION;
    }
    spans = reallocarray(win->spans, win->span_count + 1, sizeof(*spans));
    if (spans == NULL) {
        return FAB_WIN_NO_MEMORY;
    }
    memmove(spans + place + 1, spans + place, (win->span_count - place) * sizeof(*spans));
    spans[place] = added;
    win->spans = spans;
    win->span_count++;
    return FAB_WIN_OK;
}

enum fab_win_status fab_win_remove_span(struct fab_win *win, uint64_t start)
{
    size_t next = count_up_to(win, start);

    if (next == 0 || win->spans[next - 1].low != start) {
        return FAB_WIN_BAD_REGION;
    }
    memmove(win->spans + next - 1, win->spans + next,
            (win->span_count - next) * sizeof(*win->spans));
    win->span_count--;
    return FAB_WIN_OK;
}
