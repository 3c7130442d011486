/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ring of frames in shared memory, from one process to one other. The header of the next frame is
 * zero until the frame is whole, so a reader learns of a short frame and gets it in one cache miss.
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
    uint64_t writer;                            /* the secret of its segment */
    alignas(FAB_CACHE_LINE) atomic_ullong read; /* bytes, so far */
    atomic_bool writer_waits;                   /* for room, and may be asleep */
    alignas(FAB_CACHE_LINE) uint8_t frames[];
};

/* Where the writer or the reader stands. It is private to that process. */
struct fab_ring_end {
    struct fab_ring *ring;
    size_t capacity;
    size_t offset;     /* of the next frame */
    uint64_t position; /* the same, in bytes since the start */
    /* The rest is the writer's. */
    uint64_t read;       /* as it last saw that */
    size_t draft_offset; /* of a frame that is not published yet */
    uint64_t draft;      /* that frame's header, or 0 */
};

/* `size` is that of the whole ring. */
struct fab_ring_end fab_ring_end_of(struct fab_ring *ring, size_t size);

/* The longest body of a frame. Several fit the ring, so that the two ends can work at once. */
size_t fab_ring_frame_limit(const struct fab_ring_end *end);

/* Publishes any earlier frame, and returns where the body goes. NULL if there is no room. */
void *fab_ring_add(struct fab_ring_end *writer, uint8_t type, uint8_t tag, size_t length);

/* Lets the reader see the latest frame. False if there was none to publish. */
bool fab_ring_publish(struct fab_ring_end *writer);

/* Shows the oldest frame, which stays until fab_ring_consume. False if there is none. */
bool fab_ring_peek(struct fab_ring_end *reader, struct fab_frame *frame);
void fab_ring_consume(struct fab_ring_end *reader, const struct fab_frame *frame);

/* For the reader, after it has consumed frames. True, once, if the writer has to hear of that. */
bool fab_ring_take_waiter(struct fab_ring_end *reader);

#endif
