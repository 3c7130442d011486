/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The path of our frames to a partner: through the transport, through a neighbour's mailbox, or
 * through a loop back to this process. A partner keeps its path, so its frames stay in order.
 */
#ifndef FAB_STREAM_H
#define FAB_STREAM_H

#include "btl_fabric/win/state.h"

enum {
    FAB_LOOP_SIZE = 16 * 1024
};

/* The longest body of a frame. */
static inline size_t fab_stream_limit(const struct fab_partner *partner)
{
    if (partner->neighbour != NULL) {
        return fab_ring_frame_limit(&partner->neighbour->ring);
    }
    return fab_partner_is_self(partner) ? FAB_LOOP_SIZE : fab_frame_limit(partner->peer);
}

/*
 * How a frame is added. fab_partner_write uses FAB_STREAM_BATCH when many frames follow, so that
 * the transport opens a packet with room for them, and FAB_STREAM_ALONE otherwise. The handler of
 * an incoming frame uses FAB_STREAM_ANSWER, and gets no room unless its reply can be added at once.
 */
enum fab_stream_mode {
    FAB_STREAM_ALONE,
    FAB_STREAM_BATCH,
    FAB_STREAM_ANSWER,
};

/*
 * Notes that the partner has something to send. Its frames are written by the next fab_win_push or
 * progress call.
 */
static inline void fab_stream_wake(struct fab_partner *partner)
{
    if (partner->is_queued || fab_partner_is_self(partner) || partner->lost) {
        return;
    }
    partner->is_queued = true;
    if (partner->neighbour != NULL) {
        fab_list_append(&partner->win->all->writers, &partner->on_writers);
    } else {
        fab_queue_writer(partner->peer, &partner->writer);
    }
}

static inline void *fab_stream_find_room(struct fab_partner *partner, uint8_t type, uint8_t tag,
                                         size_t size, enum fab_stream_mode mode)
{
    struct fab_frame *loop = &partner->win->all->loop;

    if (fab_partner_is_remote(partner)) {
        return mode == FAB_STREAM_ANSWER
                   ? fab_add_answer(partner->peer, type, tag, size)
                   : fab_add_frame(partner->peer, type, tag, size, mode == FAB_STREAM_BATCH);
    }
    if (partner->neighbour != NULL) {
        /* Queue the partner, so that fab_wins_write_to_neighbours publishes the frame. */
        fab_stream_wake(partner);
        return fab_neighbour_add(partner->neighbour, type, tag, size);
    }
    if (mode == FAB_STREAM_ANSWER || loop->type != 0) {
        return NULL;
    }
    *loop = (struct fab_frame){.type = type, .tag = tag, .length = size, .body = loop->body};
    return loop->body;
}

/*
 * Starts a frame whose body has `size` bytes, and fills in the struct fab_wire_win at the start of
 * the body. `length` goes into that header: it is the number of bytes of the window that the frame
 * covers. Returns the body, or NULL if there is no room.
 */
static inline void *fab_stream_add(struct fab_partner *partner, uint8_t type, uint8_t tag,
                                   size_t size, size_t length, enum fab_stream_mode mode)
{
    const struct fab_win *win = partner->win;
    struct fab_wire_win *header = fab_stream_find_room(partner, type, tag, size, mode);

    if (header != NULL) {
        *header = (struct fab_wire_win){.name = win->rank_infos[partner->rank].name,
                                        .rank = win->rank,
                                        .length = (uint32_t) length};
    }
    return header;
}

/* Queues a notice. Two of one kind are never due to a partner at once, so a bit is enough. */
static inline void fab_stream_notify(struct fab_partner *partner, enum fab_notice notice)
{
    partner->notices |= 1U << notice;
    fab_stream_wake(partner);
}

#endif
