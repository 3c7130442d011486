/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The executor, which runs a call's schedules. There is a slot for each tag, and on every rank the
 * slot with tag t works through the segments t, t + FAB_COLL_TAGS and so on, one after the other.
 * The messages of a tag therefore match in order, and no slot ever waits for another.
 */
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/coll/choice.h"
#include "btl_fabric/coll/gaps.h"
#include "btl_fabric/util/assert.h"

/*
 * Scratch buffers up to this size are kept for the next call. The C library would give their pages
 * back to the kernel, and faulting them in again can take 40% of a call's time.
 */
#define KEPT_SCRATCH_MAX (256 * FAB_KIB)

struct scratch {
    void *memory;
    size_t size;
    uint64_t address; /* of the first unit */
};

struct slot {
    struct fab_schedule schedule;
    size_t next_segment;
    size_t next_step;
    size_t awaited; /* the messages of all steps before this index have completed */
    struct scratch scratch[FAB_SCRATCH_COUNT];
};

struct fab_collective {
    struct fab_plan plan;
    const struct fab_coll_callbacks *callbacks;
    void *context;
    size_t *input_index; /* each index is NULL unless its buffer has gaps; see gaps.h */
    size_t *output_index;
    bool is_out_of_memory;
    size_t slot_count;
    struct slot slots[FAB_COLL_TAGS];
};

/* Memory */

static void release(struct scratch *scratch)
{
    free(scratch->memory);
    *scratch = (struct scratch){0};
}

/* An extent may be negative, so that later units lie at lower addresses. */
static bool reserve(struct scratch *scratch, const struct fab_unit *unit, size_t length)
{
    size_t reach;

    if (length == 0) {
        return true;
    }
    reach = (length - 1) * (size_t) llabs(unit->extent);
    if (scratch->size < reach + unit->span) {
        release(scratch);
        if ((scratch->memory = malloc(reach + unit->span)) == NULL) {
            return false;
        }
        scratch->size = reach + unit->span;
    }
    scratch->address =
        (uintptr_t) scratch->memory - (uint64_t) unit->first_byte + (unit->extent < 0 ? reach : 0);
    return true;
}

static const struct fab_coll_buffer *buffer_at(const struct fab_collective *collective,
                                               struct fab_place place)
{
    const struct fab_coll_call *call = collective->plan.call;

    return place.buffer == FAB_INPUT ? &call->input : &call->output;
}

/* For a place without gaps. */
static uint8_t *address_of(const struct fab_collective *collective, const struct slot *slot,
                           struct fab_place place)
{
    uint64_t start = place.buffer < FAB_SCRATCH_COUNT ? slot->scratch[place.buffer].address
                                                      : buffer_at(collective, place)->address;

    return fab_memory_at(start + (uint64_t) (place.offset * collective->plan.call->unit.extent));
}

static struct fab_cursor cursor_at(const struct fab_collective *collective, struct fab_place place)
{
    return fab_seek(buffer_at(collective, place),
                    place.buffer == FAB_INPUT ? collective->input_index : collective->output_index,
                    place.offset);
}

static void copy(const struct fab_collective *collective, const struct slot *slot,
                 struct fab_place from, struct fab_place to, size_t length)
{
    const struct fab_coll_call *call = collective->plan.call;
    const struct fab_unit *unit = &call->unit;
    struct fab_cursor cursor;

    if (fab_has_gaps(call, from)) {
        cursor = cursor_at(collective, from);
        fab_cursor_gather(&cursor, address_of(collective, slot, to), length);
    } else if (fab_has_gaps(call, to)) {
        cursor = cursor_at(collective, to);
        fab_cursor_scatter(&cursor, address_of(collective, slot, from), length);
    } else if (unit->extent == (int64_t) unit->size && unit->span == unit->size
               && unit->first_byte == 0) {
        memmove(address_of(collective, slot, to), address_of(collective, slot, from),
                length * unit->size);
    } else {
        collective->callbacks->copy(collective->context, address_of(collective, slot, from),
                                    address_of(collective, slot, to), length);
    }
}

/* Steps */

/*
 * The segments of a broadcast or a reduce may all be sent eagerly, and nothing comes back. In a
 * loop of such calls, a sender would fill its receiver's memory with data for later calls. So the
 * sends of the first segment wait until the receiver has begun the call. A short call does not
 * wait, because programs rely on that, although MPI does not promise it.
 */
static bool sends_synchronously(const struct fab_plan *plan, const struct slot *slot)
{
    return fab_is_rooted(plan->call) && plan->segments > 1 && slot->next_segment == FAB_COLL_TAGS;
}

static void take_step(const struct fab_collective *collective, struct slot *slot,
                      struct fab_step *step)
{
    const struct fab_coll_callbacks *callbacks = collective->callbacks;
    unsigned tag = (unsigned) (slot - collective->slots);

    switch (step->kind) {
    case FAB_STEP_SEND:
        step->message = callbacks->send(
            collective->context, address_of(collective, slot, step->from), step->length, step->rank,
            tag, sends_synchronously(&collective->plan, slot));
        break;
    case FAB_STEP_RECEIVE:
        step->message =
            callbacks->receive(collective->context, address_of(collective, slot, step->to),
                               step->length, step->rank, tag);
        break;
    case FAB_STEP_COPY:
        for (size_t i = 0; i < step->repeats.count; i++) {
            copy(collective, slot, fab_place_after(step->from, i * step->repeats.from_stride),
                 fab_place_after(step->to, i * step->repeats.to_stride), step->length);
        }
        break;
    case FAB_STEP_REDUCE:
        callbacks->reduce(collective->context, address_of(collective, slot, step->from),
                          address_of(collective, slot, step->to), step->length);
        break;
    case FAB_STEP_WAIT:
        break;
    }
}

static bool messages_have_ended(const struct fab_collective *collective, struct slot *slot)
{
    for (; slot->awaited < slot->next_step; slot->awaited++) {
        const struct fab_step *step = &slot->schedule.steps[slot->awaited];

        if ((step->kind == FAB_STEP_SEND || step->kind == FAB_STEP_RECEIVE) && step->message != NULL
            && !collective->callbacks->has_ended(collective->context, step->message)) {
            return false;
        }
    }
    return true;
}

/* Returns true once all steps of the slot's schedule, and their messages, have completed. */
static bool take_steps(const struct fab_collective *collective, struct slot *slot)
{
    for (; slot->next_step < slot->schedule.count; slot->next_step++) {
        struct fab_step *step = &slot->schedule.steps[slot->next_step];

        if (step->kind == FAB_STEP_WAIT && !messages_have_ended(collective, slot)) {
            return false;
        }
        take_step(collective, slot, step);
    }
    return messages_have_ended(collective, slot);
}

/* Segments */

/* If memory runs out, this slot gives up. The others go on, as they have messages under way. */
static void begin_segment(struct fab_collective *collective, struct slot *slot)
{
    const struct fab_plan *plan = &collective->plan;
    struct fab_schedule *schedule = &slot->schedule;
    bool has_memory;

    *schedule =
        (struct fab_schedule){.call = plan->call, .steps = schedule->steps, .room = schedule->room};
    plan->algorithm(plan, slot->next_segment, schedule);
    slot->next_segment += FAB_COLL_TAGS;
    slot->next_step = slot->awaited = 0;
    has_memory = !schedule->is_incomplete;
    for (size_t i = 0; i < FAB_SCRATCH_COUNT && has_memory; i++) {
        has_memory = reserve(&slot->scratch[i], &plan->call->unit, schedule->scratch_lengths[i]);
    }
    if (!has_memory) {
        collective->is_out_of_memory = true;
        schedule->count = 0;
        slot->next_segment = plan->segments;
    }
}

/*
 * Returns true once the slot has finished all its segments. Each call of this function begins at
 * most one segment, so that no slot runs far ahead of the others.
 */
static bool advance_slot(struct fab_collective *collective, struct slot *slot)
{
    if (!take_steps(collective, slot)) {
        return false;
    }
    if (slot->next_segment >= collective->plan.segments) {
        return true;
    }
    begin_segment(collective, slot);
    return take_steps(collective, slot) && slot->next_segment >= collective->plan.segments;
}

/* Calls */

static void clear_slots(struct fab_collective *collective)
{
    for (size_t i = 0; i < collective->slot_count; i++) {
        struct slot *slot = &collective->slots[i];

        for (size_t j = 0; j < FAB_SCRATCH_COUNT; j++) {
            if (slot->scratch[j].size > KEPT_SCRATCH_MAX) {
                release(&slot->scratch[j]);
            }
        }
        free(slot->schedule.steps);
        slot->schedule = (struct fab_schedule){0};
    }
    free(collective->input_index);
    free(collective->output_index);
    collective->input_index = collective->output_index = NULL;
    collective->slot_count = 0;
}

enum fab_coll_state fab_collective_advance(struct fab_collective *collective)
{
    struct fab_range misplaced = collective->plan.misplaced;
    bool is_done = true;

    for (size_t i = 0; i < collective->slot_count; i++) {
        is_done &= advance_slot(collective, &collective->slots[i]);
    }
    if (!is_done) {
        return FAB_COLL_RUNS;
    }
    if (misplaced.start > 0 && misplaced.length > 0) {
        copy(collective, collective->slots,
             (struct fab_place){FAB_OUTPUT, (int64_t) misplaced.start},
             (struct fab_place){FAB_OUTPUT, 0}, misplaced.length);
    }
    clear_slots(collective);
    return collective->is_out_of_memory ? FAB_COLL_OUT_OF_MEMORY : FAB_COLL_DONE;
}

static bool index_if_needed(const struct fab_coll_buffer *buffer, size_t **index)
{
    return buffer->item.run_count == 0 || (*index = fab_index_runs(buffer)) != NULL;
}

bool fab_collective_start(struct fab_collective *collective, const struct fab_coll_call *call,
                          const struct fab_coll_callbacks *callbacks, void *context)
{
    FAB_ASSERT(collective->slot_count == 0);
    collective->plan = fab_make_plan(call);
    collective->callbacks = callbacks;
    collective->context = context;
    collective->is_out_of_memory = false;
    collective->slot_count = fab_min(collective->plan.segments, FAB_COLL_TAGS);
    FAB_ASSERT(collective->slot_count > 0);
    for (size_t i = 0; i < collective->slot_count; i++) {
        struct slot *slot = &collective->slots[i];

        slot->next_segment = i;
        slot->next_step = slot->awaited = 0;
    }
    if (!index_if_needed(&call->input, &collective->input_index)
        || !index_if_needed(&call->output, &collective->output_index)) {
        clear_slots(collective);
        return false;
    }
    return true;
}

struct fab_collective *fab_collective_new(void)
{
    return calloc(1, sizeof(struct fab_collective));
}

void fab_collective_free(struct fab_collective *collective)
{
    if (collective == NULL) {
        return;
    }
    FAB_ASSERT(collective->slot_count == 0);
    for (size_t i = 0; i < FAB_COLL_TAGS; i++) {
        for (size_t j = 0; j < FAB_SCRATCH_COUNT; j++) {
            release(&collective->slots[i].scratch[j]);
        }
    }
    free(collective);
}
