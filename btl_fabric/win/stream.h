/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the window layer: the way to a partner, which is its channel, or a loop to ourselves. */
#ifndef FAB_STREAM_H
#define FAB_STREAM_H

#include "btl_fabric/win/win.h"

enum {
    FAB_LOOP_SIZE = 16 * 1024
};

/* The longest body of a frame. The target starts on one while the origin packs the next. */
static inline size_t fab_stream_limit(const struct fab_partner *partner)
{
    return fab_partner_is_self(partner) ? FAB_LOOP_SIZE
                                        : fab_min(fab_channel_body_limit(partner->channel),
                                                  FAB_BATCH_LIMIT - FAB_FRAME_OVERHEAD);
}

/* Starts a frame of `size` bytes in all, with its header filled in. NULL if there is no room. */
static inline void *fab_stream_add(struct fab_partner *partner, enum fab_frame_type type,
                                   uint8_t tag, size_t size, size_t length, bool batching)
{
    const struct fab_win *win = partner->win;
    struct fab_frame *loop = &win->all->loop;
    struct fab_wire_win *header = NULL;

    if (!fab_partner_is_self(partner)) {
        header = fab_channel_add_frame(partner->channel, type, tag, size, batching);
    } else if (loop->type == 0) {
        *loop = (struct fab_frame){.type = type, .tag = tag, .length = size, .body = loop->body};
        header = (void *) loop->body;
    }
    if (header != NULL) {
        *header = (struct fab_wire_win){
            .name = win->cards[partner->rank].name, .rank = win->rank, .length = (uint32_t) length};
    }
    return header;
}

/* There is something to send. */
static inline void fab_stream_wake(struct fab_partner *partner)
{
    if (!partner->is_queued && !fab_partner_is_self(partner)) {
        partner->is_queued = true;
        fab_channel_queue(partner->channel, &partner->writer);
    }
}

#endif
