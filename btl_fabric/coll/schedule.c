/* SPDX-License-Identifier: BSD-3-Clause */
/* Appends steps to a schedule, and keeps count of the scratch memory that they need. */
#include "btl_fabric/coll/schedule.h"

#include <stdlib.h>

#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/basics.h"

enum {
    FIRST_ROOM = 12 /* so that a short schedule's memory comes from malloc's per-thread cache */
};

bool fab_has_gaps(const struct fab_coll_call *call, struct fab_place place)
{
    return (place.buffer == FAB_INPUT && call->input.item.run_count > 0)
           || (place.buffer == FAB_OUTPUT && call->output.item.run_count > 0);
}

struct fab_place fab_place_for_message(const struct fab_schedule *schedule, struct fab_place place,
                                       enum fab_buffer_name scratch)
{
    return fab_has_gaps(schedule->call, place) ? fab_scratch(scratch) : place;
}

static void note_use(struct fab_schedule *schedule, struct fab_place place, size_t length)
{
    if (place.buffer < FAB_SCRATCH_COUNT) {
        size_t *needed = &schedule->scratch_lengths[place.buffer];

        FAB_ASSERT(place.offset >= 0);
        *needed = fab_max(*needed, (size_t) place.offset + length);
    }
}

static void add(struct fab_schedule *schedule, struct fab_step step)
{
    if (schedule->count == schedule->room) {
        size_t room = 2 * schedule->room + FIRST_ROOM;
        struct fab_step *steps = reallocarray(schedule->steps, room, sizeof(*steps));

        if (steps == NULL) {
            schedule->is_incomplete = true;
            return;
        }
        schedule->steps = steps;
        schedule->room = room;
    }
    schedule->steps[schedule->count++] = step;
}

void fab_add_send(struct fab_schedule *schedule, uint32_t rank, struct fab_place from,
                  size_t length)
{
    FAB_ASSERT(rank != schedule->call->rank && !fab_has_gaps(schedule->call, from));
    note_use(schedule, from, length);
    add(schedule,
        (struct fab_step){.kind = FAB_STEP_SEND, .rank = rank, .from = from, .length = length});
}

void fab_add_receive(struct fab_schedule *schedule, uint32_t rank, struct fab_place to,
                     size_t length)
{
    FAB_ASSERT(rank != schedule->call->rank && !fab_has_gaps(schedule->call, to));
    note_use(schedule, to, length);
    add(schedule,
        (struct fab_step){.kind = FAB_STEP_RECEIVE, .rank = rank, .to = to, .length = length});
}

void fab_add_wait(struct fab_schedule *schedule)
{
    if (schedule->count > 0 && schedule->steps[schedule->count - 1].kind != FAB_STEP_WAIT) {
        add(schedule, (struct fab_step){.kind = FAB_STEP_WAIT});
    }
}

void fab_add_reduce(struct fab_schedule *schedule, struct fab_place from, struct fab_place into,
                    size_t length)
{
    FAB_ASSERT(into.buffer != FAB_INPUT);
    if (length > 0) {
        note_use(schedule, from, length);
        note_use(schedule, into, length);
        add(schedule,
            (struct fab_step){.kind = FAB_STEP_REDUCE, .from = from, .to = into, .length = length});
    }
}

void fab_add_repeated_copy(struct fab_schedule *schedule, struct fab_place from,
                           struct fab_place to, size_t length, struct fab_repeats repeats)
{
    if (length == 0 || fab_is_same_place(from, to)) {
        return;
    }
    FAB_ASSERT(to.buffer != FAB_INPUT && repeats.count > 0);
    FAB_ASSERT(!fab_has_gaps(schedule->call, from) || !fab_has_gaps(schedule->call, to));
    note_use(schedule, from, (repeats.count - 1) * repeats.from_stride + length);
    note_use(schedule, to, (repeats.count - 1) * repeats.to_stride + length);
    add(schedule,
        (struct fab_step){
            .kind = FAB_STEP_COPY, .from = from, .to = to, .length = length, .repeats = repeats});
}

void fab_add_copy(struct fab_schedule *schedule, struct fab_place from, struct fab_place to,
                  size_t length)
{
    fab_add_repeated_copy(schedule, from, to, length, (struct fab_repeats){.count = 1});
}
