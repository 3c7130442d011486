/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ring of frames in shared memory, from one process to one other. The header of the next frame is
 * zero until the frame is complete, so the reader detects and fetches a short frame with one cache
 * miss.
 */
#ifndef FAB_RING_H
#define FAB_RING_H

#include <stdalign.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/wire/frame.h"

enum {
    FAB_CACHE_LINE = 64
};

/* All zeroes is an empty ring. */
struct fab_ring {
    /* Identifies the writing process: the random `secret` in its struct fab_segment_name. */
    uint64_t writer;
    alignas(FAB_CACHE_LINE) atomic_ullong read; /* the bytes consumed so far */
    atomic_bool writer_waits;                   /* the writer lacks room, and may be asleep */
    alignas(FAB_CACHE_LINE) uint8_t frames[];
};

/* The writer's or the reader's position in a ring. It is private to that process. */
struct fab_ring_end {
    struct fab_ring *ring;
    size_t capacity;
    size_t offset;     /* of the next frame */
    uint64_t position; /* of the next frame, counting all bytes since the ring was made */
    /* Only the writer uses the remaining fields. */
    uint64_t read;       /* `ring->read`, as last loaded */
    size_t draft_offset; /* of a frame that is not published yet */
    uint64_t draft;      /* that frame's header, or 0 */
};

/* `size` is that of the whole ring, including struct fab_ring. */
struct fab_ring_end fab_ring_end_of(struct fab_ring *ring, size_t size);

/* The longest body of a frame. Several frames fit the ring, so that both ends can work at once. */
size_t fab_ring_frame_limit(const struct fab_ring_end *end);

/* Publishes any earlier frame and starts another. Returns where its body goes, or NULL if full. */
void *fab_ring_add(struct fab_ring_end *writer, uint8_t type, uint8_t tag, size_t length);

/* Lets the reader see the latest frame. Returns false if there was none to publish. */
bool fab_ring_publish(struct fab_ring_end *writer);

/* Gets the oldest frame, which stays until fab_ring_consume. Returns false if there is none. */
bool fab_ring_peek(struct fab_ring_end *reader, struct fab_frame *frame);
void fab_ring_consume(struct fab_ring_end *reader, const struct fab_frame *frame);

/*
 * Called by the reader after it has consumed frames. Clears `writer_waits`, and returns true if
 * that was set, in which case the writer has to be woken.
 */
bool fab_ring_take_waiter(struct fab_ring_end *reader);

#endif
