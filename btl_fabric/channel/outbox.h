/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: filling, sealing and posting packets. */
#ifndef FAB_OUTBOX_H
#define FAB_OUTBOX_H

#include "btl_fabric/channel/packet.h"

/*
 * Makes room for a frame, by moving the open packet into a larger buffer, or else by sealing it and
 * opening another. `batching` says that more frames will follow. Returns false if the send window
 * or the pool has no room.
 */
bool fab_outbox_make_room(struct fab_channel *channel, size_t body_length, bool batching);

/* Returns a packet for a message of `length` bytes, or NULL if that could not be sent now. */
struct fab_packet *fab_outbox_lend(struct fab_channel *channel, size_t length);

/*
 * Takes back the packet in which the message was written, and makes it the open one. Returns false,
 * and leaves the packet with the message, if there is no room or credit any more.
 */
bool fab_outbox_open_lent(struct fab_channel *channel, struct fab_message *message);

/* Seals the open packet, and posts it if all earlier packets have been posted. */
void fab_outbox_seal(struct fab_channel *channel);

/* Posts the sealed packets that are not yet posted. False if the link did not take them all. */
bool fab_outbox_post(struct fab_channel *channel);

/* Posts a sealed packet on the primary link, for the first time or again. */
bool fab_outbox_post_packet(struct fab_channel *channel, struct fab_packet *packet);

/* Marks all unacknowledged packets to be sent again. */
void fab_outbox_rewind(struct fab_channel *channel);

/*
 * Sends an acknowledgement on its own, which needs no room in the send window. If the provider
 * refuses it, the channel stays busy.
 */
void fab_outbox_send_ack(struct fab_channel *channel);

/*
 * Applies the acknowledgement and credit in a received header. Returns false if either is for more
 * than we have sent.
 */
bool fab_outbox_apply_header(struct fab_channel *channel, const struct fab_wire_packet *header);

void fab_outbox_reset(struct fab_channel *channel, int status);

/*
 * Restarts the measurement of the application's pause. Call this after posting a packet, so that
 * the time spent posting does not count as a pause.
 */
static inline void fab_bursts_note_activity(struct fab_bursts *bursts)
{
    bursts->active_at = fab_now();
    bursts->excused = 0;
    bursts->held = 0;
}

/*
 * Adds a frame to the open packet, and returns where its body goes, or NULL if there is no room or
 * credit. `audience` is FAB_PACKET_MESSAGES or FAB_PACKET_REQUESTS.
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
