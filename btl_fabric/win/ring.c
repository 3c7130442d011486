/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes and reads a ring. A frame never wraps: a marker sends the reader back to the start. */
#include "btl_fabric/win/ring.h"

#include <string.h>

#include "btl_fabric/util/assert.h"

#define WRAP_MARKER UINT64_MAX

enum {
    HEADER_SIZE = sizeof(struct fab_wire_frame),
    FRAMES_PER_RING = 8,
};

static_assert(HEADER_SIZE == sizeof(atomic_ullong), "a header is stored in one step");

static atomic_ullong *header_at(const struct fab_ring_end *end, size_t offset)
{
    return (atomic_ullong *) (void *) (end->ring->frames + offset);
}

/* Frames share no cache line, so that the writer never invalidates a line that is being read. */
static size_t space_for(size_t length)
{
    return (HEADER_SIZE + length + FAB_CACHE_LINE - 1) / FAB_CACHE_LINE * FAB_CACHE_LINE;
}

static void move_on(struct fab_ring_end *end, size_t space)
{
    end->position += space;
    end->offset = end->offset + space < end->capacity ? end->offset + space : 0;
}

struct fab_ring_end fab_ring_end_of(struct fab_ring *ring, size_t size)
{
    FAB_ASSERT(size % FAB_CACHE_LINE == 0);
    return (struct fab_ring_end){.ring = ring, .capacity = size - sizeof(*ring)};
}

size_t fab_ring_frame_limit(const struct fab_ring_end *end)
{
    return end->capacity / FRAMES_PER_RING;
}

/* Writing */

/* The header after the new frame needs room too, because draft() clears it. */
static bool fits(const struct fab_ring_end *writer, size_t space)
{
    return writer->position + space + HEADER_SIZE - writer->read <= writer->capacity;
}

static bool find_room(struct fab_ring_end *writer, size_t space)
{
    if (FAB_LIKELY(fits(writer, space))) {
        return true;
    }
    writer->read = atomic_load(&writer->ring->read);
    if (!fits(writer, space)) {
        /* Either the reader sees this flag, or we see the room that it has made. */
        atomic_store(&writer->ring->writer_waits, true);
        writer->read = atomic_load(&writer->ring->read);
    }
    return fits(writer, space);
}

static void draft(struct fab_ring_end *writer, uint64_t header, size_t space)
{
    writer->draft = header;
    writer->draft_offset = writer->offset;
    move_on(writer, space);
    FAB_POKE(*header_at(writer, writer->offset), 0);
}

bool fab_ring_publish(struct fab_ring_end *writer)
{
    if (writer->draft == 0) {
        return false;
    }
    atomic_store_explicit(header_at(writer, writer->draft_offset), writer->draft,
                          memory_order_release);
    writer->draft = 0;
    return true;
}

void *fab_ring_add(struct fab_ring_end *writer, uint8_t type, uint8_t tag, size_t length)
{
    const struct fab_wire_frame frame = {.length = (uint32_t) length, .type = type, .tag = tag};
    size_t space = space_for(length);
    size_t rest = writer->capacity - writer->offset;
    size_t skipped = space > rest ? rest : 0;
    uint64_t header;

    FAB_ASSERT(type != 0 && length <= fab_ring_frame_limit(writer));
    if (!find_room(writer, skipped + space)) {
        return NULL;
    }
    (void) fab_ring_publish(writer);
    if (skipped > 0) {
        draft(writer, WRAP_MARKER, skipped);
        (void) fab_ring_publish(writer);
    }
    memcpy(&header, &frame, sizeof(header));
    draft(writer, header, space);
    return writer->ring->frames + writer->draft_offset + HEADER_SIZE;
}

/* Reading */

bool fab_ring_peek(struct fab_ring_end *reader, struct fab_frame *frame)
{
    uint64_t word = atomic_load_explicit(header_at(reader, reader->offset), memory_order_acquire);
    struct fab_wire_frame header;

    if (word == WRAP_MARKER) {
        move_on(reader, reader->capacity - reader->offset);
        word = atomic_load_explicit(header_at(reader, 0), memory_order_acquire);
    }
    if (word == 0) {
        return false;
    }
    memcpy(&header, &word, sizeof(header));
    /* Clamp the length, as a stray store by the writer's program must not take us off the ring. */
    *frame = (struct fab_frame){
        .type = header.type,
        .tag = header.tag,
        .length = fab_min(header.length, reader->capacity - reader->offset - HEADER_SIZE),
        .body = reader->ring->frames + reader->offset + HEADER_SIZE};
    return true;
}

void fab_ring_consume(struct fab_ring_end *reader, const struct fab_frame *frame)
{
    move_on(reader, space_for(frame->length));
    atomic_store_explicit(&reader->ring->read, reader->position, memory_order_release);
}

bool fab_ring_take_waiter(struct fab_ring_end *reader)
{
    /* Orders our store of `read` before our load of the flag; see find_room. */
    atomic_store(&reader->ring->read, reader->position);
    return atomic_load(&reader->ring->writer_waits)
           && atomic_exchange(&reader->ring->writer_waits, false);
}
