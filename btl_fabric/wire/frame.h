/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing frames into a packet, and reading them back with every length checked. */
#ifndef FAB_FRAME_H
#define FAB_FRAME_H

#include <stdbool.h>
#include <stddef.h>

#include "btl_fabric/wire/wire.h"

/* The size of the headers in a packet that holds a single frame. */
#define FAB_FRAME_OVERHEAD (sizeof(struct fab_wire_packet) + sizeof(struct fab_wire_frame))

struct fab_frame {
    uint8_t type; /* an enum fab_frame_type, or one of the client's */
    uint8_t tag;
    size_t length;
    uint8_t *body;
};

struct fab_frame_reader {
    uint8_t *packet;
    size_t length;
    size_t offset;
    bool malformed;
};

static inline size_t fab_frame_align(size_t offset)
{
    return (offset + FAB_FRAME_ALIGNMENT - 1) & ~(size_t) (FAB_FRAME_ALIGNMENT - 1);
}

/* How long a packet of `length` bytes is once it has one more frame. */
static inline size_t fab_frame_end(size_t length, size_t body_length)
{
    return fab_frame_align(length) + sizeof(struct fab_wire_frame) + body_length;
}

/* Starts a frame after the packet's first `length` bytes, and returns where its body goes. */
static inline uint8_t *fab_frame_start(uint8_t *packet, size_t length, uint8_t type, uint8_t tag,
                                       size_t body_length)
{
    struct fab_wire_frame *frame = (void *) (packet + fab_frame_align(length));

    *frame = (struct fab_wire_frame){.length = (uint32_t) body_length, .type = type, .tag = tag};
    return (uint8_t *) (frame + 1);
}

/* The packet must be aligned like a frame. */
static inline struct fab_frame_reader fab_frames_of(uint8_t *packet, size_t length)
{
    return (struct fab_frame_reader){
        .packet = packet, .length = length, .offset = sizeof(struct fab_wire_packet)};
}

/*
 * Reads the next frame. Returns false at the end of the packet, or if the frame overruns the
 * packet, in which case it also sets reader->malformed.
 */
static inline bool fab_frame_next(struct fab_frame_reader *reader, struct fab_frame *frame)
{
    const struct fab_wire_frame *header;
    size_t body = reader->offset + sizeof(*header);

    if (reader->offset >= reader->length) {
        return false;
    }
    header = (const void *) (reader->packet + reader->offset);
    if (body > reader->length || header->length > reader->length - body) {
        reader->malformed = true;
        return false;
    }
    *frame = (struct fab_frame){.type = header->type,
                                .tag = header->tag,
                                .length = header->length,
                                .body = reader->packet + body};
    reader->offset = fab_frame_align(body + frame->length);
    return true;
}

#endif
