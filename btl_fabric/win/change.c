/* SPDX-License-Identifier: BSD-3-Clause */
/* Applies a put's or an accumulate's data to memory. */
#include "btl_fabric/win/change.h"

#include <fenv.h>
#include <string.h>

static void reduce_blocks(const struct fab_change *change)
{
    const uint8_t *data = change->data;

    for (size_t i = 0; i < change->memory.run_count; i++) {
        struct fab_run run = change->memory.runs[i];

        for (; run.count > 0; run.count--, run.start += (uint64_t) run.stride) {
            change->reduce(fab_memory_at(change->memory.base + run.start), data, run.length);
            data += run.length;
        }
    }
}

/* For elements that span blocks, such as the pair MPI_SHORT_INT, which has a gap within it. */
static void reduce_split_elements(const struct fab_change *change)
{
    struct fab_cursor reader = {.layout = change->memory};
    struct fab_cursor writer = reader;
    uint8_t element[FAB_ELEMENT_MAX];

    for (size_t done = 0; done < change->length; done += change->element_size) {
        fab_cursor_gather(&reader, element, change->element_size);
        change->reduce(element, change->data + done, change->element_size);
        fab_cursor_scatter(&writer, element, change->element_size);
    }
}

static void reduce(const struct fab_change *change)
{
    if (change->splits_elements) {
        reduce_split_elements(change);
    } else {
        reduce_blocks(change);
    }
}

static bool compares_equal(const struct fab_change *change)
{
    struct fab_cursor reader = {.layout = change->memory};
    uint8_t value[FAB_ELEMENT_MAX];

    fab_cursor_gather(&reader, value, change->length);
    return memcmp(value, change->data + change->length, change->length) == 0;
}

void fab_change_apply(const struct fab_change *change)
{
    if (change->update == FAB_REPLACE
        || (change->update == FAB_COMPARE_SWAP && compares_equal(change))) {
        struct fab_cursor writer = {.layout = change->memory};

        fab_cursor_scatter(&writer, change->data, change->length);
    } else if (change->reduce != NULL && change->is_floating) {
        fenv_t modes;

        /*
         * This may run on any of the program's threads, so it must not trap or change the thread's
         * floating-point flags.
         */
        (void) feholdexcept(&modes);
        reduce(change);
        (void) fesetenv(&modes);
    } else if (change->reduce != NULL) {
        reduce(change);
    }
}
