/* SPDX-License-Identifier: BSD-3-Clause */
/* Windows and their partners, from first use to loss, and the way of a frame to its partner. */
#include <stdlib.h>

#include "btl_fabric/win/lock.h"
#include "btl_fabric/win/origin.h"
#include "btl_fabric/win/target.h"

enum {
    FRAMES_PER_LOOP = 64
};

/* Partners */

static bool write_frames(struct fab_partner *partner)
{
    return fab_target_write(partner) && fab_origin_write(partner);
}

static enum fab_pack_result pack_writer(struct fab_op *op, bool batching)
{
    struct fab_partner *partner = op->owner;

    (void) batching;
    partner->is_queued = !write_frames(partner);
    return partner->is_queued ? FAB_NO_ROOM : FAB_PACKED;
}

static void drop_writer(struct fab_op *op, int status)
{
    struct fab_partner *partner = op->owner;

    (void) status;
    partner->is_queued = false;
}

struct fab_partner *fab_win_partner(struct fab_win *win, uint32_t rank)
{
    struct fab_partner *partner = win->partners[rank];

    if (FAB_LIKELY(partner != NULL) || (partner = calloc(1, sizeof(*partner))) == NULL) {
        return partner;
    }
    partner->win = win;
    partner->channel = win->channels[rank];
    partner->rank = rank;
    partner->lost = fab_channel_has_failed(partner->channel);
    partner->writer = (struct fab_op){
        .kind = FAB_OP_INTERNAL, .complete = drop_writer, .owner = partner, .pack = pack_writer};
    fab_list_init(&partner->target.on_waiting);
    fab_list_init(&partner->use.on_asking);
    fab_list_append(&win->known, &partner->on_win);
    win->partners[rank] = partner;
    return partner;
}

static void abandon(struct fab_partner *partner)
{
    partner->lost = true;
    fab_origin_abandon(partner);
    fab_target_drop_replies(partner);
    fab_lock_abandon(partner);
}

void fab_wins_lose(struct fab_wins *wins, const struct fab_channel *channel)
{
    FAB_ASSERT_LOCKED(wins->context);
    FAB_LIST_EACH (entry, &wins->all) {
        struct fab_win *win = FAB_CONTAINER(entry, struct fab_win, on_all);

        FAB_LIST_EACH (known, &win->known) {
            if (fab_partner_at(known)->channel == channel) {
                abandon(fab_partner_at(known));
            }
        }
        fab_lock_admit(win);
    }
}

/* Frames */

static enum fab_cause take(struct fab_partner *partner, const struct fab_frame *frame)
{
    return frame->type == FAB_FRAME_WIN_REPLY ? fab_origin_on_reply(partner, frame)
                                              : fab_lock_on_step(partner, frame);
}

enum fab_cause fab_wins_on_frame(struct fab_wins *wins, struct fab_channel *channel,
                                 const struct fab_frame *frame)
{
    const struct fab_wire_win *header = (const void *) frame->body;
    struct fab_win *win = fab_table_find(&wins->table, header->name.slot);
    struct fab_partner *partner;

    /* A ping may outlive its window. */
    if (win == NULL || win->name.serial != header->name.serial) {
        return frame->type == FAB_FRAME_WIN_SIGNAL && frame->tag == FAB_SIGNAL_PING
                   ? FAB_CAUSE_NONE
                   : FAB_CAUSE_BAD_ACCESS;
    }
    if (win->cards == NULL || header->rank >= win->ranks
        || win->channels[header->rank] != channel) {
        return FAB_CAUSE_BAD_ACCESS;
    }
    partner = fab_win_partner(win, header->rank);
    if (partner == NULL) {
        return FAB_CAUSE_MEMORY;
    }
    wins->served += frame->type != FAB_FRAME_WIN_REPLY;
    return partner->lost ? FAB_CAUSE_NONE : take(partner, frame);
}

bool fab_win_loop_back(struct fab_win *win)
{
    struct fab_partner *self = win->partners[win->rank];
    struct fab_frame *frame = &win->all->loop;

    for (int i = 0; self != NULL && i < FRAMES_PER_LOOP; i++) {
        (void) write_frames(self);
        if (frame->type == 0) {
            return false;
        }
        if (take(self, frame) != FAB_CAUSE_NONE) {
            abandon(self);
        }
        frame->type = 0;
    }
    return self != NULL;
}

/* Windows */

void fab_wins_init(struct fab_wins *wins, struct fab_context *context)
{
    wins->context = context;
    fab_list_init(&wins->all);
    fab_list_init(&wins->asking);
}

void fab_wins_free(struct fab_wins *wins)
{
    FAB_ASSERT(fab_list_empty(&wins->all));
    fab_table_destroy(&wins->table);
    free(wins->loop.body);
}

bool fab_win_init(struct fab_win *win, struct fab_wins *wins)
{
    FAB_ASSERT_LOCKED(wins->context);
    win->all = wins;
    fab_list_init(&win->on_all);
    fab_list_init(&win->known);
    fab_list_init(&win->waiting);
    win->channels = calloc(win->ranks, sizeof(struct fab_channel *));
    win->partners = calloc(win->ranks, sizeof(struct fab_partner *));
    if (wins->loop.body == NULL) {
        wins->loop.body = malloc(FAB_LOOP_SIZE);
    }
    if (win->channels == NULL || win->partners == NULL || wins->loop.body == NULL
        || !fab_table_add(&wins->table, win, &win->name.slot)) {
        return false;
    }
    win->name.serial = ++wins->serial;
    fab_list_append(&wins->all, &win->on_all);
    return true;
}

bool fab_win_is_quiet(const struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        if (fab_partner_at(entry)->is_queued
            || !fab_queue_empty(&fab_partner_at(entry)->origin.unsent)) {
            return false;
        }
    }
    return true;
}

void fab_win_destroy(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        abandon(fab_partner_at(entry));
        fab_list_remove(&fab_partner_at(entry)->use.on_asking);
        free(fab_partner_at(entry));
    }
    if (!fab_list_empty(&win->on_all)) {
        fab_table_remove(&win->all->table, win->name.slot);
        fab_list_remove(&win->on_all);
    }
    free(win->cards);
    free((void *) win->channels);
    free((void *) win->partners);
    free(win->spans);
}
