/* SPDX-License-Identifier: BSD-3-Clause */
/* The origin's side: queues steps, cuts them into frames, and takes the replies. */
#include "btl_fabric/win/origin.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_SIGNAL = FAB_SIGNAL_COUNT
};

enum phase {
    UNSTARTED,
    /*
     * The step is sending frames that carry runs but no data (FAB_ACCESS_ONLY_ASKS), so that the
     * target checks the whole range before any memory changes. See write_slice.
     */
    ASKING,
    MOVING,
};

struct step {
    struct fab_node on_unsent;
    struct fab_node on_unreplied;
    uint64_t number;
    uint8_t signal;
    uint8_t update;
    uint8_t element;
    bool gets_reply;
    bool continues;
    enum phase phase;
    enum fab_win_status status;
    uint32_t grain;
    size_t length;
    size_t source_length; /* beyond this length, the access only fetches */
    size_t asked;
    size_t sent;
    size_t replied;
    struct fab_op *request;
    struct fab_cursor target;
    struct fab_cursor source;
    struct fab_cursor result;
    uint64_t address;
    /* A copy of a short source, so that the program's buffer is free at once. */
    uint8_t operands[2 * FAB_ELEMENT_MAX];
    /* The runs of `target`, `result` and `source`. A copy of a longer source may follow them. */
    struct fab_run runs[];
};

/* The part of an access that one frame covers. */
struct slice {
    struct fab_cursor end;
    size_t length;
    size_t run_count;
    struct fab_run *runs; /* room for FAB_RUNS_PER_FRAME */
};

static bool asks_for_lock(const struct step *step)
{
    return step->signal <= FAB_SIGNAL_LOCK_EXCLUSIVE;
}

/* Whether the next frame of an access carries data. */
static bool has_source(const struct step *step)
{
    return step->sent < step->source_length;
}

static void finish(struct fab_partner *partner, struct step *step)
{
    if (step->request != NULL) {
        fab_op_finish(partner->win->all->context, step->request, (int) step->status);
    } else if (step->status != FAB_WIN_OK) {
        partner->origin.error = step->status;
    }
    free(step);
}

/* Queueing */

static struct step *new_step(size_t run_count, size_t copy_size)
{
    struct step *step = malloc(sizeof(*step) + run_count * sizeof(struct fab_run) + copy_size);

    if (step != NULL) {
        memset(step, 0, offsetof(struct step, target));
    }
    return step;
}

static void issue(struct fab_partner *partner, struct step *step)
{
    struct fab_origin *origin = &partner->origin;

    step->number = ++origin->issued;
    if (step->gets_reply) {
        origin->to_reply = step->number;
    }
    fab_queue_push(&origin->unsent, &step->on_unsent);
    fab_stream_wake(partner);
}

enum fab_win_status fab_partner_signal(struct fab_partner *partner, enum fab_signal signal)
{
    struct step *step = partner->lost ? NULL : new_step(0, 0);

    if (step == NULL) {
        return partner->lost ? FAB_WIN_RANK_LOST : FAB_WIN_NO_MEMORY;
    }
    step->signal = (uint8_t) signal;
    step->gets_reply = signal <= FAB_SIGNAL_FLUSH;
    issue(partner, step);
    if (asks_for_lock(step)) {
        FAB_ASSERT(!partner->origin.awaits_grant);
        partner->origin.awaits_grant = true;
        partner->origin.lock_is_lost = false;
        partner->origin.to_confirm = step->number;
    }
    return FAB_WIN_OK;
}

/* Copies the layout's runs to `runs` and starts `cursor` on them. Returns the end of the copy. */
static struct fab_run *keep_layout(struct fab_cursor *cursor, const struct fab_layout *layout,
                                   struct fab_run *runs)
{
    *cursor = (struct fab_cursor){.layout = *layout};
    cursor->layout.runs = runs;
    memcpy(runs, layout->runs, layout->run_count * sizeof(*runs));
    return runs + layout->run_count;
}

void fab_gather_operands(const struct fab_win_access *access, uint8_t operands[2 * FAB_ELEMENT_MAX])
{
    const struct fab_layout *source = &access->source;

    if (fab_layout_is_contiguous(source)) {
        memcpy(operands, fab_memory_at(source->base + source->runs->start), access->source_length);
    } else {
        fab_cursor_gather(&(struct fab_cursor){.layout = *source}, operands, access->source_length);
    }
    if (access->update == FAB_COMPARE_SWAP) {
        memcpy(operands + access->length, access->compare, access->length);
    }
}

static bool is_short(size_t length)
{
    return length <= FAB_ELEMENT_MAX;
}

/* `run` is the last of the step's runs, and the copy of the source is stored after it. */
static void keep_copy_of_source(struct step *step, const struct fab_win_access *access,
                                struct fab_run *run)
{
    *run = (struct fab_run){.length = access->source_length, .count = 1};
    step->source = (struct fab_cursor){
        .layout = {.base = (uintptr_t) (run + 1), .runs = run, .run_count = 1, .repeats = 1}};
    fab_cursor_gather(&(struct fab_cursor){.layout = access->source}, run + 1, run->length);
}

enum fab_win_status fab_partner_access(struct fab_partner *partner,
                                       const struct fab_win_access *access, uint64_t address)
{
    bool borrows_source = access->source_length > FAB_COPIED_SOURCE_MAX;
    bool copies_source = !borrows_source && !is_short(access->source_length);
    size_t source_runs = borrows_source ? access->source.run_count : copies_source;
    struct step *step = new_step(access->target.run_count + source_runs
                                     + (access->fetches ? access->result.run_count : 0),
                                 copies_source ? access->source_length : 0);
    struct fab_run *runs;

    FAB_ASSERT(access->length > 0 && access->length % access->grain == 0 && !partner->lost);
    if (step == NULL) {
        return FAB_WIN_NO_MEMORY;
    }
    step->signal = NO_SIGNAL;
    step->update = (uint8_t) access->update;
    step->element = (uint8_t) access->element;
    step->gets_reply = access->fetches;
    step->grain = access->grain;
    step->length = access->length;
    step->source_length = access->source_length;
    step->request = access->request;
    step->address = address;
    runs = keep_layout(&step->target, &access->target, step->runs);
    step->target.layout.base = address;
    if (access->fetches) {
        runs = keep_layout(&step->result, &access->result, runs);
    }
    if (borrows_source) {
        (void) keep_layout(&step->source, &access->source, runs);
    } else if (copies_source) {
        keep_copy_of_source(step, access, runs);
    } else if (has_source(step)) {
        fab_gather_operands(access, step->operands);
    }
    issue(partner, step);
    partner->origin.to_confirm = step->number;
    if (borrows_source || access->fetches) {
        partner->origin.to_release = step->number;
    }
    return FAB_WIN_OK;
}

bool fab_partner_has_released(const struct fab_partner *partner, uint64_t step)
{
    const struct fab_origin *origin = &partner->origin;

    if (origin->sent < step) {
        return false;
    }
    /* Signals use no buffer, so only the oldest unreplied access matters. */
    for (const struct fab_node *node = origin->unreplied.head; node != NULL; node = node->next) {
        const struct step *waiting = FAB_CONTAINER(node, struct step, on_unreplied);

        if (waiting->signal == NO_SIGNAL) {
            return waiting->number > step;
        }
    }
    return true;
}

/* Writing */

/*
 * Fills `slice` with runs that cover up to `most` bytes of the target. The runs, and their data if
 * `with_data` is set, must fit in `room` bytes.
 */
static void fill(struct slice *slice, const struct step *step, size_t most, size_t room,
                 bool with_data)
{
    slice->end = step->target;
    slice->length = 0;
    slice->run_count = 0;
    while (slice->length < most && slice->run_count < FAB_RUNS_PER_FRAME
           && room > sizeof(struct fab_run)) {
        struct fab_run *run = &slice->runs[slice->run_count++];

        room -= sizeof(*run);
        *run = fab_cursor_take(&slice->end, fab_min(most - slice->length, with_data ? room : most));
        slice->length += run->length * run->count;
        room -= with_data ? run->length * run->count : 0;
    }
}

static void cut(struct slice *slice, const struct step *step, size_t limit)
{
    size_t room = limit - sizeof(struct fab_wire_access);
    size_t end = has_source(step) ? step->source_length : step->length;

    if (step->phase == ASKING) {
        fill(slice, step, step->length - step->asked, room, false);
        return;
    }
    /* Limit even a slice without data to `room` bytes, since its reply has to fit a frame. */
    fill(slice, step, fab_min(end - step->sent, room), room, has_source(step));
    /*
     * Shorten the slice to a multiple of `grain`, so that no element is split between frames. One
     * pass may not be enough: if the new end falls within a block, that part of the block needs a
     * run of its own, and the room for that run can cut the data short in an earlier element.
     */
    while (slice->length < end - step->sent && slice->length % step->grain != 0) {
        fill(slice, step, slice->length - slice->length % step->grain, room, has_source(step));
    }
    FAB_ASSERT(slice->length > 0);
}

static void charge(struct fab_origin *origin, struct step *step, size_t size, bool gets_reply,
                   size_t length)
{
    if (asks_for_lock(step)) {
        origin->ungranted_cost = 1;
    } else if (origin->ungranted_cost > 0) {
        origin->ungranted_cost += size + FAB_WIN_FRAME_COST;
    }
    if (gets_reply && step->sent == 0) {
        origin->unreplied_cost += FAB_WIN_FRAME_COST;
        fab_queue_push(&origin->unreplied, &step->on_unreplied);
    }
    origin->unreplied_cost += gets_reply ? length : 0;
}

static size_t data_size(const struct step *step, size_t length)
{
    if (step->phase == ASKING || !has_source(step)) {
        return 0;
    }
    return step->update == FAB_COMPARE_SWAP ? 2 * length : length;
}

static void advance(struct step *step, const struct slice *slice)
{
    step->target = slice->end;
    step->continues = true;
    if (step->phase != ASKING) {
        step->phase = MOVING;
        step->sent += slice->length;
        return;
    }
    step->asked += slice->length;
    if (step->asked == step->length) {
        step->phase = MOVING;
        step->target = (struct fab_cursor){.layout = step->target.layout};
        step->target.layout.base = step->address;
    }
}

static bool write_slice(struct fab_partner *partner, struct step *step, enum fab_stream_mode mode)
{
    struct fab_wire_access *header;
    struct slice slice;
    size_t runs_size;
    size_t size;
    bool asks;

    slice.runs = partner->win->all->runs;
    cut(&slice, step, fab_stream_limit(partner));
    /*
     * Only the target knows what is attached to a dynamic window. Have it check the whole of an
     * access that needs several frames first, so that it never applies only a part.
     */
    if (step->phase == UNSTARTED && slice.length < step->length && partner->win->dynamic) {
        step->phase = ASKING;
        cut(&slice, step, fab_stream_limit(partner));
    }
    asks = step->phase == ASKING;
    runs_size = slice.run_count * sizeof(struct fab_run);
    size = sizeof(*header) + runs_size + data_size(step, slice.length);
    header = fab_stream_add(partner, FAB_FRAME_WIN_ACCESS,
                            (asks ? FAB_ACCESS_ONLY_ASKS : 0)
                                | (step->gets_reply && !asks ? FAB_ACCESS_FETCHES : 0)
                                | (step->continues ? FAB_ACCESS_CONTINUES : 0),
                            size, asks ? 0 : slice.length, mode);
    if (header == NULL) {
        return false;
    }
    *header = (struct fab_wire_access){.win = header->win,
                                       .run_count = (uint32_t) slice.run_count,
                                       .update = has_source(step) ? step->update : FAB_KEEP,
                                       .element = step->element};
    memcpy(header + 1, slice.runs, runs_size);
    if (is_short(step->source_length)) {
        FAB_ASSERT(data_size(step, slice.length) == 0 || slice.length == step->source_length);
        memcpy((uint8_t *) (header + 1) + runs_size, step->operands, data_size(step, slice.length));
    } else {
        fab_cursor_gather(&step->source, (uint8_t *) (header + 1) + runs_size,
                          data_size(step, slice.length));
    }
    charge(&partner->origin, step, size, step->gets_reply && !asks, slice.length);
    advance(step, &slice);
    return true;
}

static bool write_signal(struct fab_partner *partner, struct step *step, enum fab_stream_mode mode)
{
    const size_t size = sizeof(struct fab_wire_win);

    if (fab_stream_add(partner, FAB_FRAME_WIN_SIGNAL, step->signal, size, 0, mode) == NULL) {
        return false;
    }
    charge(&partner->origin, step, size, step->gets_reply, 0);
    return true;
}

/*
 * When this is false for a queued step, the partner's writer stays idle until a reply lowers
 * `ungranted_cost` or `unreplied_cost`, or until the post arrives.
 */
static bool may_send(const struct fab_origin *origin)
{
    return !fab_queue_empty(&origin->unsent) && origin->ungranted_cost < FAB_UNGRANTED_MAX
           && origin->unreplied_cost < FAB_UNREPLIED_MAX && origin->sent + 1 != origin->needs_post;
}

bool fab_origin_write(struct fab_partner *partner)
{
    /*
     * With at most this many steps left to send, do not ask for a larger packet (FAB_STREAM_BATCH):
     * a lock, a short access and an unlock fit the smallest one.
     */
    const uint64_t few = 3;
    struct fab_origin *origin = &partner->origin;

    while (may_send(origin)) {
        struct step *step = FAB_CONTAINER(origin->unsent.head, struct step, on_unsent);
        enum fab_stream_mode mode =
            origin->issued - origin->sent > few ? FAB_STREAM_BATCH : FAB_STREAM_ALONE;

        if (step->signal == NO_SIGNAL ? !write_slice(partner, step, mode)
                                      : !write_signal(partner, step, mode)) {
            return false;
        }
        if (step->sent == step->length) {
            (void) fab_queue_pop(&origin->unsent);
            origin->sent = step->number;
            if (!step->gets_reply) {
                finish(partner, step);
            }
        }
    }
    return true;
}

/* Posts */

static void take_post(struct fab_partner *partner)
{
    if (partner->origin.needs_post != 0 && partner->target.posts > 0) {
        partner->target.posts--;
        partner->origin.needs_post = 0;
        if (may_send(&partner->origin)) {
            fab_stream_wake(partner);
        }
    }
}

void fab_origin_expect_post(struct fab_partner *partner)
{
    FAB_ASSERT(partner->origin.needs_post == 0);
    if (!partner->lost) {
        partner->origin.needs_post = partner->origin.issued + 1;
        take_post(partner);
    }
}

void fab_origin_on_post(struct fab_partner *partner)
{
    partner->target.posts++;
    take_post(partner);
}

/* Replies */

static void take_data(struct step *step, const struct fab_frame *frame, size_t length)
{
    if ((frame->tag & FAB_REPLY_REFUSED) == 0) {
        fab_cursor_scatter(&step->result, frame->body + sizeof(struct fab_wire_win), length);
    } else {
        fab_cursor_skip(&step->result, length);
        step->status = FAB_WIN_OUT_OF_RANGE;
    }
    step->replied += length;
}

enum fab_cause fab_origin_on_reply(struct fab_partner *partner, const struct fab_frame *frame)
{
    const struct fab_wire_win *header = (const void *) frame->body;
    struct fab_origin *origin = &partner->origin;
    struct fab_node *oldest = origin->unreplied.head;
    struct step *step = oldest != NULL ? FAB_CONTAINER(oldest, struct step, on_unreplied) : NULL;
    size_t data = (frame->tag & FAB_REPLY_REFUSED) != 0 ? 0 : header->length;

    if (step == NULL || header->length > step->sent - step->replied
        || frame->length != sizeof(*header) + data) {
        return FAB_CAUSE_MALFORMED;
    }
    take_data(step, frame, header->length);
    origin->unreplied_cost -= header->length;
    if ((frame->tag & FAB_REPLY_REFUSED_EARLIER) != 0) {
        origin->error = FAB_WIN_OUT_OF_RANGE;
    }
    if ((frame->tag & FAB_REPLY_LOCK_IS_LOST) != 0) {
        origin->lock_is_lost = true;
        origin->error = step->status = FAB_WIN_RANK_LOST;
    }
    if (asks_for_lock(step)) {
        origin->awaits_grant = false;
        origin->ungranted_cost = 0;
    }
    if (step->replied == step->length) {
        (void) fab_queue_pop(&origin->unreplied);
        origin->unreplied_cost -= FAB_WIN_FRAME_COST;
        origin->confirmed = step->number;
        finish(partner, step);
    }
    if (may_send(origin)) {
        fab_stream_wake(partner);
    }
    return FAB_CAUSE_NONE;
}

void fab_origin_abandon(struct fab_partner *partner)
{
    struct fab_origin *origin = &partner->origin;
    struct fab_node *node;

    while ((node = fab_queue_pop(&origin->unreplied)) != NULL) {
        struct step *step = FAB_CONTAINER(node, struct step, on_unreplied);

        step->status = FAB_WIN_RANK_LOST;
        /* A partly sent step is on `unsent` too, and the loop below finishes it. */
        if (step->sent == step->length) {
            finish(partner, step);
        }
    }
    while ((node = fab_queue_pop(&origin->unsent)) != NULL) {
        struct step *step = FAB_CONTAINER(node, struct step, on_unsent);

        step->status = FAB_WIN_RANK_LOST;
        finish(partner, step);
    }
    origin->sent = origin->issued;
    origin->needs_post = 0;
    origin->awaits_grant = false;
}
