/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table of all kinds of frame. A new kind needs its number and body in wire/wire.h, a row here,
 * and a handler in the layer that it belongs to. That layer sends it by fab_channel_add_frame.
 */
#include "btl_fabric/engine/frames.h"

#include <stdlib.h>

static enum fab_cause on_message(struct fab_peer *peer, const struct fab_frame *frame);
static enum fab_cause on_fragment(struct fab_peer *peer, const struct fab_frame *frame);
static enum fab_cause on_client_frame(struct fab_peer *peer, const struct fab_frame *frame);

#define EXACTLY(type) sizeof(type), sizeof(type)
#define AT_LEAST(length) (length), FAB_PACKET_MAX

/* A row has one handler, which sees only bodies of a length between `least` and `most`. */
static const struct frame_kind {
    size_t least;
    size_t most;
    enum fab_cause (*for_app)(struct fab_peer *peer, const struct fab_frame *frame);
    enum fab_cause (*for_rma)(struct fab_rma *rma, const struct fab_frame *frame);
    enum fab_cause (*for_peer)(struct fab_peer *peer, const struct fab_frame *frame);
} kinds[] = {
    [FAB_FRAME_MESSAGE] = {AT_LEAST(0), .for_app = on_message},
    [FAB_FRAME_FRAGMENT] = {AT_LEAST(sizeof(struct fab_wire_fragment) + 1), .for_app = on_fragment},
    [FAB_FRAME_PUT] = {AT_LEAST(sizeof(struct fab_wire_target)), .for_rma = fab_rma_on_put},
    [FAB_FRAME_GET] = {EXACTLY(struct fab_wire_get), .for_rma = fab_rma_on_get},
    [FAB_FRAME_ATOMIC] = {EXACTLY(struct fab_wire_atomic), .for_rma = fab_rma_on_atomic},
    [FAB_FRAME_REPLY] = {AT_LEAST(0), .for_rma = fab_rma_on_reply},
    [FAB_FRAME_CHECK_MEMORY] = {EXACTLY(struct fab_wire_get), .for_rma = fab_rma_on_memory_check},
    [FAB_FRAME_PUSH] = {EXACTLY(struct fab_wire_push), .for_rma = fab_rma_on_push},
    [FAB_FRAME_RETIRE] = {EXACTLY(struct fab_wire_link), .for_peer = fab_peer_on_retire},
    [FAB_FRAME_GOODBYE] = {0, 0, .for_peer = fab_peer_on_goodbye},
    [FAB_FRAME_EXIT] = {0, 0, .for_peer = fab_peer_on_exit},
    [FAB_FRAME_FIRST_OF_CLIENT] = {AT_LEAST(0), .for_peer = on_client_frame},
};

/* Returns NULL if the frame's length is invalid. All the client's frames share the last row. */
static const struct frame_kind *kind_of(const struct fab_frame *frame)
{
    const struct frame_kind *kind = &kinds[fab_min(frame->type, FAB_FRAME_FIRST_OF_CLIENT)];

    return frame->length >= kind->least && frame->length <= kind->most ? kind : NULL;
}

/* Frames for the transport */

static enum fab_cause on_client_frame(struct fab_peer *peer, const struct fab_frame *frame)
{
    struct fab_client *client = peer->all->context->client;

    return client != NULL ? client->on_frame(client, peer, frame) : FAB_CAUSE_MALFORMED;
}

static enum fab_cause serve(struct fab_peer *peer, const struct fab_frame *frame)
{
    const struct frame_kind *kind = kind_of(frame);

    if (kind == NULL) {
        return FAB_CAUSE_MALFORMED;
    }
    if (kind->for_rma != NULL) {
        return kind->for_rma(&peer->work->rma, frame);
    }
    return kind->for_peer != NULL ? kind->for_peer(peer, frame) : FAB_CAUSE_NONE;
}

FAB_OUT_OF_LINE void fab_serve_frames(struct fab_peer *peer, const struct fab_buffer *packet)
{
    struct fab_frame_reader reader = fab_frames_of(packet->bytes, packet->length);
    enum fab_cause fault = FAB_CAUSE_NONE;
    struct fab_frame frame;

    FAB_ASSERT_LOCKED(peer->all->context);
    while (fault == FAB_CAUSE_NONE && !fab_channel_has_failed(&peer->channel)
           && fab_frame_next(&reader, &frame)) {
        fault = serve(peer, &frame);
    }
    if (fault != FAB_CAUSE_NONE || reader.malformed) {
        fab_channel_fail(&peer->channel, reader.malformed ? FAB_CAUSE_MALFORMED : fault, 0);
    }
}

/* Frames for the application */

static void deliver_to_app(struct fab_peer *peer, uint8_t tag, void *data, size_t length)
{
    struct fab_transport *transport = fab_transport_of(peer);
    const struct fab_process *process = &transport->context.process;
    struct fab_traffic *received =
        &transport->delivery.taken.received[transport->delivery.taken.path];

    received->messages++;
    received->bytes += length;
    process->receive(process->context, peer, tag, data, length);
}

static enum fab_cause on_message(struct fab_peer *peer, const struct fab_frame *frame)
{
    deliver_to_app(peer, frame->tag, frame->body, frame->length);
    return FAB_CAUSE_NONE;
}

static enum fab_cause on_fragment(struct fab_peer *peer, const struct fab_frame *frame)
{
    struct fab_reassembly whole = {0};
    enum fab_cause fault = fab_channel_reassemble(&peer->channel, frame, &whole);

    if (whole.bytes != NULL) {
        deliver_to_app(peer, frame->tag, whole.bytes, whole.total);
        free(whole.bytes);
    }
    return fault;
}

FAB_OUT_OF_LINE static enum fab_cause deliver(struct fab_peer *peer, struct fab_frame frame)
{
    const struct frame_kind *kind = kind_of(&frame);

    if (kind == NULL) {
        return FAB_CAUSE_MALFORMED;
    }
    return kind->for_app != NULL ? kind->for_app(peer, &frame) : FAB_CAUSE_NONE;
}

FAB_COLD static void drop_packet(struct fab_transport *transport, enum fab_cause fault)
{
    transport->delivery.taken.reader = (struct fab_frame_reader){0};
    fab_lock(transport);
    fab_channel_fail(&transport->delivery.taken.sender->channel, fault, 0);
    fab_unlock(transport);
}

int fab_deliver_frames(struct fab_transport *transport)
{
    struct fab_frame_reader *reader = &transport->delivery.taken.reader;
    struct fab_peer *peer = transport->delivery.taken.sender;
    struct fab_frame frame;
    int count = 0;

    FAB_ASSERT(!fab_mutex_is_mine(&transport->context.lock));
    for (; fab_frame_next(reader, &frame); count++) {
        /* A plain message skips the table, so that it is delivered inline. */
        enum fab_cause fault = FAB_LIKELY(frame.type == FAB_FRAME_MESSAGE)
                                   ? on_message(peer, &frame)
                                   : deliver(peer, frame);

        if (FAB_UNLIKELY(fault != FAB_CAUSE_NONE)) {
            drop_packet(transport, fault);
        }
    }
    if (FAB_UNLIKELY(reader->malformed)) {
        drop_packet(transport, FAB_CAUSE_MALFORMED);
    }
    return count;
}
