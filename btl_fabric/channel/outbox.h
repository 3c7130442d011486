/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: filling, sealing and posting packets. */
#ifndef FAB_OUTBOX_H
#define FAB_OUTBOX_H

#include "btl_fabric/channel/packet.h"

/*
 * Seals the open packet, or else moves it into a larger one, to make room for a frame. `batching`
 * says that more will follow. False if the window or the pool has none.
 */
bool fab_outbox_make_room(struct fab_channel *channel, size_t body_length, bool batching);

/* Seals the open packet, and posts it if all before it have left. */
void fab_outbox_seal(struct fab_channel *channel);

/* Posts the sealed packets that wait. False if some have to wait on. */
bool fab_outbox_post(struct fab_channel *channel);

/* Posts a sealed packet on the primary link, for the first time or again. */
bool fab_outbox_post_packet(struct fab_channel *channel, struct fab_packet *packet);

/* All that is unacknowledged will leave again. */
void fab_outbox_rewind(struct fab_channel *channel);

/* It needs no room in the window. If the provider refuses it, the channel stays busy. */
void fab_outbox_send_ack(struct fab_channel *channel);

/* Takes a header's acknowledgement and credit. False for numbers that the peer cannot have sent. */
bool fab_outbox_hear(struct fab_channel *channel, const struct fab_wire_packet *header);

void fab_outbox_reset(struct fab_channel *channel, int status);

/* A packet has just been handed over. The time that this took is no pause of the host's. */
static inline void fab_bursts_note_activity(struct fab_bursts *bursts)
{
    bursts->active_at = fab_now();
    bursts->excused = 0;
    bursts->held = 0;
}

/* `audience` is FAB_PACKET_MESSAGES or FAB_PACKET_REQUESTS. Returns where the body goes, or NULL.
 */
static inline void *fab_outbox_add_frame(struct fab_channel *channel, uint8_t audience,
                                         enum fab_frame_type type, uint8_t tag, size_t length,
                                         bool batching)
{
    struct fab_packet *packet = channel->outbox.open;
    uint8_t *body;

    FAB_ASSERT(length + FAB_FRAME_OVERHEAD <= channel->path_packet_limit && !channel->said_goodbye);
    if ((audience & FAB_PACKET_MESSAGES) != 0 && FAB_UNLIKELY(channel->outbox.out_of_credit)) {
        return NULL;
    }
    if (packet == NULL || fab_frame_end(packet->buffer.length, length) > packet->limit) {
        if (FAB_UNLIKELY(!fab_outbox_make_room(channel, length, batching))) {
            return NULL;
        }
        packet = channel->outbox.open;
    }
    body = fab_frame_start(packet->buffer.bytes, packet->buffer.length, type, tag, length);
    packet->buffer.length = (uint32_t) (body + length - packet->buffer.bytes);
    packet->flags |= audience;
    FAB_ASSERT(packet->buffer.length <= packet->buffer.capacity);
    return body;
}

static inline void fab_outbox_seal_if_open(struct fab_channel *channel)
{
    if (channel->outbox.open != NULL) {
        fab_outbox_seal(channel);
    }
}

#endif
