/* SPDX-License-Identifier: BSD-3-Clause */
/* Packs a message as one frame or as fragments, and reassembles fragments at the receiver. */
#include "btl_fabric/channel/message.h"

#include <stdlib.h>

static void copy_range(uint8_t *to, const struct fab_message *message, size_t offset, size_t length)
{
    if (offset < message->header_length) {
        size_t part = fab_min(length, message->header_length - offset);

        memcpy(to, (const uint8_t *) message->header + offset, part);
        to += part;
        offset += part;
        length -= part;
    }
    if (length > 0) {
        memcpy(to, (const uint8_t *) message->payload + (offset - message->header_length), length);
    }
}

/*
 * The longest next fragment: what fits in the open packet, or in a new packet if the open one has
 * too little room to be worth a frame.
 */
static size_t fragment_limit(const struct fab_channel *channel)
{
    const struct fab_packet *open = channel->outbox.open;
    size_t start =
        open != NULL ? fab_frame_end(open->buffer.length, sizeof(struct fab_wire_fragment)) : 0;

    if (open != NULL && start + FAB_SMALL_PACKET <= open->limit) {
        return open->limit - start;
    }
    return fab_channel_body_limit(channel) - sizeof(struct fab_wire_fragment);
}

static bool pack_fragments(struct fab_channel *channel, struct fab_op *op, bool batching)
{
    const struct fab_message *message = &op->message;
    size_t total = fab_message_length(message);

    while (op->started < total) {
        size_t length = fab_min(total - op->started, fragment_limit(channel));
        struct fab_wire_fragment *fragment =
            fab_outbox_add_frame(channel, FAB_PACKET_MESSAGES, FAB_FRAME_FRAGMENT, message->tag,
                                 sizeof(*fragment) + length, batching);

        if (fragment == NULL) {
            return false;
        }
        *fragment =
            (struct fab_wire_fragment){.total = (uint32_t) total, .offset = (uint32_t) op->started};
        copy_range((uint8_t *) (fragment + 1), message, op->started, length);
        op->started += length;
    }
    return true;
}

enum fab_pack_result fab_message_pack(struct fab_op *op, bool batching)
{
    struct fab_channel *channel = op->owner;
    size_t length = fab_message_length(&op->message);
    bool fits = op->started == 0 && length <= fab_channel_body_limit(channel);

    if (fits ? !fab_message_copy(channel, &op->message, batching)
             : !pack_fragments(channel, op, batching)) {
        return FAB_NO_ROOM;
    }
    fab_count(&channel->context->counters, channel->path, FAB_BATCHED, length);
    fab_op_finish(channel->context, op, 0);
    return FAB_PACKED;
}

enum fab_cause fab_channel_reassemble(struct fab_channel *channel, const struct fab_frame *frame,
                                      struct fab_reassembly *whole)
{
    struct fab_reassembly *message = &channel->reassembly;
    const struct fab_wire_fragment *fragment = (const void *) frame->body;
    size_t length = frame->length - sizeof(*fragment);

    if (fragment->offset == 0 && fragment->total <= FAB_MESSAGE_MAX) {
        free(message->bytes);
        *message =
            (struct fab_reassembly){.bytes = malloc(fragment->total), .total = fragment->total};
        if (message->bytes == NULL) {
            message->failed = true;
            return FAB_CAUSE_MEMORY;
        }
    }
    if (fragment->total != message->total || fragment->offset != message->length
        || length > message->total - message->length) {
        message->failed = true;
        return FAB_CAUSE_MALFORMED;
    }
    memcpy(message->bytes + message->length, fragment + 1, length);
    message->length += (uint32_t) length;
    if (message->length == message->total) {
        *whole = *message;
        *message = (struct fab_reassembly){0};
    }
    return FAB_CAUSE_NONE;
}
