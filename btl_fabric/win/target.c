/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The target's side of an access. It trusts no field of a frame, and checks all the frame's ranges
 * before it touches any. The transport's lock makes each frame atomic, whichever rank it comes
 * from. Memory that neighbours map is also protected by a shared mutex, the guard.
 */
#include "btl_fabric/win/target.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/win/change.h"
#include "btl_fabric/win/memory.h"
#include "btl_fabric/win/spans.h"

/* A reply that waits for room. It holds a copy of its data, as later steps may change memory. */
struct reply {
    struct fab_node node;
    uint8_t tag;
    size_t length;
    size_t written;
    uint8_t data[];
};

/* Replies */

static size_t data_size(uint8_t tag, size_t length)
{
    return (tag & FAB_REPLY_REFUSED) != 0 ? 0 : length;
}

static uint8_t *start_reply(struct fab_partner *partner, uint8_t tag, size_t length,
                            enum fab_stream_mode mode)
{
    struct fab_wire_win *header = fab_stream_add(
        partner, FAB_FRAME_WIN_REPLY, tag, sizeof(*header) + data_size(tag, length), length, mode);

    return header != NULL ? (uint8_t *) (header + 1) : NULL;
}

static size_t cost_of(const struct reply *reply)
{
    return sizeof(*reply) + data_size(reply->tag, reply->length);
}

/*
 * Starts a reply, and sets `*data` to where its data goes: directly in a frame if there is room,
 * and otherwise in a queued struct reply.
 */
static enum fab_cause reply(struct fab_partner *partner, uint8_t tag, size_t length, uint8_t **data)
{
    struct fab_target *target = &partner->target;
    struct reply *kept;

    tag |= (target->refused ? FAB_REPLY_REFUSED_EARLIER : 0)
           | (target->denied ? FAB_REPLY_LOCK_IS_LOST : 0);
    target->refused = false;
    if (fab_queue_empty(&target->replies)
        && sizeof(struct fab_wire_win) + length <= fab_stream_limit(partner)
        && (*data = start_reply(partner, tag, length, FAB_STREAM_ANSWER)) != NULL) {
        return FAB_CAUSE_NONE;
    }
    if (target->replies_cost > 2 * (size_t) FAB_UNREPLIED_MAX) {
        return FAB_CAUSE_MALFORMED;
    }
    kept = malloc(sizeof(*kept) + data_size(tag, length));
    if (kept == NULL) {
        return FAB_CAUSE_MEMORY;
    }
    *kept = (struct reply){.tag = tag, .length = length};
    target->replies_cost += cost_of(kept);
    fab_queue_push(&target->replies, &kept->node);
    fab_stream_wake(partner);
    *data = kept->data;
    return FAB_CAUSE_NONE;
}

enum fab_cause fab_target_confirm(struct fab_partner *partner)
{
    uint8_t *data;

    return reply(partner, 0, 0, &data);
}

static void drop_oldest_reply(struct fab_target *target)
{
    struct reply *oldest = FAB_CONTAINER(fab_queue_pop(&target->replies), struct reply, node);

    target->replies_cost -= cost_of(oldest);
    free(oldest);
}

bool fab_target_write(struct fab_partner *partner)
{
    struct fab_target *target = &partner->target;

    while (!fab_queue_empty(&target->replies)) {
        struct reply *oldest = FAB_CONTAINER(target->replies.head, struct reply, node);
        size_t length = fab_min(oldest->length - oldest->written,
                                fab_stream_limit(partner) - sizeof(struct fab_wire_win));
        uint8_t *data = start_reply(partner, oldest->tag, length, FAB_STREAM_ALONE);

        if (data == NULL) {
            return false;
        }
        if (data_size(oldest->tag, length) > 0) {
            memcpy(data, oldest->data + oldest->written, length);
        }
        oldest->written += length;
        oldest->tag &= (uint8_t) ~FAB_REPLY_REFUSED_EARLIER;
        if (oldest->written == oldest->length) {
            drop_oldest_reply(target);
        }
    }
    return true;
}

void fab_target_drop_replies(struct fab_partner *partner)
{
    while (!fab_queue_empty(&partner->target.replies)) {
        drop_oldest_reply(&partner->target);
    }
}

/* Parsing and checking a frame */

static bool add_up_runs(struct fab_change *access, uint64_t *total)
{
    *total = 0;
    for (size_t i = 0; i < access->memory.run_count; i++) {
        const struct fab_run *run = &access->memory.runs[i];
        uint64_t bytes;

        if (__builtin_mul_overflow(run->length, run->count, &bytes) || bytes == 0
            || __builtin_add_overflow(*total, bytes, total)) {
            return false;
        }
        access->splits_elements |= access->reduce != NULL && run->length != access->element_size
                                   && run->length % access->element_size != 0;
    }
    return true;
}

static bool has_right_data(const struct fab_change *access, size_t size)
{
    switch (access->update) {
    case FAB_KEEP:
        return size == 0;
    case FAB_REPLACE:
        return size == access->length;
    case FAB_COMPARE_SWAP:
        return size == 2 * access->length && access->length <= FAB_ELEMENT_MAX;
    default:
        return size == access->length && access->reduce != NULL
               && (!access->splits_elements || access->length % access->element_size == 0);
    }
}

static bool parse(const struct fab_win *win, const struct fab_frame *frame,
                  struct fab_change *access)
{
    const struct fab_wire_access *header = (const void *) frame->body;
    size_t rest = frame->length - sizeof(*header);
    size_t runs_size = header->run_count * sizeof(struct fab_run);
    uint64_t total;

    if (header->run_count == 0 || runs_size > rest || header->update >= FAB_UPDATE_COUNT) {
        return false;
    }
    *access = (struct fab_change){.update = header->update,
                                  .length = header->win.length,
                                  .memory = {.base = win->base,
                                             .runs = (const void *) (header + 1),
                                             .run_count = header->run_count},
                                  .data = (const uint8_t *) (header + 1) + runs_size};
    fab_change_choose_reduction(access, header->element);
    if (!add_up_runs(access, &total)) {
        return false;
    }
    if ((frame->tag & FAB_ACCESS_ONLY_ASKS) != 0) {
        return runs_size == rest && (frame->tag & FAB_ACCESS_FETCHES) == 0;
    }
    return total == access->length && total <= FAB_PACKET_MAX
           && has_right_data(access, rest - runs_size);
}

FAB_COLD static void explain_refusal(const struct fab_partner *partner, const struct fab_run *run)
{
    const struct fab_win *win = partner->win;
    struct fab_text text;

    fab_text_set(&text, "rank %u of a dynamic window accesses address 0x%" PRIx64 " of rank %u, ",
                 partner->rank, run->start, win->rank);
    fab_text_add(&text, win->serves_unattached
                            ? "which has no memory there that allows that"
                            : "which has not attached that memory; call MPI_Win_attach for it, or "
                              "add --mca osc_fabric_unattached 1");
    win->all->callbacks->complain("unattached", text.chars);
}

static bool is_in_window(const struct fab_partner *partner, const struct fab_change *access)
{
    for (size_t i = 0; i < access->memory.run_count; i++) {
        if (!fab_win_holds(partner->win, &access->memory.runs[i], access->update != FAB_KEEP)) {
            if (partner->win->dynamic) {
                explain_refusal(partner, &access->memory.runs[i]);
            }
            return false;
        }
    }
    return true;
}

/* Applying an access */

static enum fab_cause fetch(struct fab_partner *partner, const struct fab_change *access)
{
    bool refusing = partner->target.refusing;
    struct fab_cursor reader = {.layout = access->memory};
    uint8_t *data = NULL;
    enum fab_cause fault = reply(partner, refusing ? FAB_REPLY_REFUSED : 0, access->length, &data);

    if (fault == FAB_CAUSE_NONE && !refusing) {
        fab_cursor_gather(&reader, data, access->length);
    }
    return fault;
}

enum fab_cause fab_target_on_access(struct fab_partner *partner, const struct fab_frame *frame)
{
    struct fab_target *target = &partner->target;
    enum fab_cause fault = FAB_CAUSE_NONE;
    struct fab_change access;

    FAB_ASSERT_LOCKED(partner->win->all->context);
    if (!parse(partner->win, frame, &access)) {
        return FAB_CAUSE_MALFORMED;
    }
    target->refusing = (target->refusing && (frame->tag & FAB_ACCESS_CONTINUES) != 0)
                       || target->denied || !is_in_window(partner, &access);
    if ((frame->tag & FAB_ACCESS_ONLY_ASKS) != 0) {
        return FAB_CAUSE_NONE;
    }
    fab_guard_lock(partner->win->allocation.guard);
    if ((frame->tag & FAB_ACCESS_FETCHES) != 0) {
        fault = fetch(partner, &access);
    } else {
        target->refused |= target->refusing;
    }
    if (fault == FAB_CAUSE_NONE && !target->refusing) {
        fab_change_apply(&access);
    }
    fab_guard_unlock(partner->win->allocation.guard);
    return fault;
}
