/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes operations into a peer's open packet. Each returns false where there is no room. */
#ifndef FAB_PACK_H
#define FAB_PACK_H

#include <string.h>

#include "btl_fabric/peer/peer.h"

/* Below this, a copy costs less than waiting for the acknowledgement. */
enum {
    FAB_ZERO_COPY_MIN = 16 * 1024
};

/* Goes on from op->started, and seals the packets that it fills. */
bool fab_pack(struct fab_peer *peer, struct fab_op *op, bool batching);

/* Follows a successful fab_pack, once the operation is on no queue. */
void fab_await_completion(struct fab_peer *peer, struct fab_op *op);

bool fab_pack_goodbye(struct fab_peer *peer);

/* Returns where the body goes, or NULL. */
static inline void *fab_add_frame(struct fab_peer *peer, enum fab_frame_type type, uint8_t tag,
                                  size_t length, bool batching)
{
    struct fab_packet *packet = peer->outbox.open;
    uint8_t *body;

    if (packet == NULL || fab_frame_end(packet->length, length) > packet->limit) {
        if (FAB_UNLIKELY(!fab_outbox_make_room(peer, length, batching))) {
            return NULL;
        }
        packet = peer->outbox.open;
    }
    body = fab_frame_start(packet->bytes, packet->length, type, tag, length);
    packet->length = (uint32_t) (body + length - packet->bytes);
    packet->flags |= type <= FAB_FRAME_FRAGMENT ? FAB_PACKET_MESSAGES : FAB_PACKET_REQUESTS;
    return body;
}

static inline bool fab_is_zero_copy(const struct fab_peer *peer, const struct fab_message *message)
{
    return message->may_zero_copy && message->payload_length >= FAB_ZERO_COPY_MIN
           && fab_message_length(message) + FAB_FRAME_OVERHEAD + sizeof(uint64_t)
                  <= peer->packet_limit
           && peer->link->domain->can_gather;
}

static inline bool fab_is_copied_whole(const struct fab_peer *peer,
                                       const struct fab_message *message)
{
    return fab_message_length(message) + FAB_FRAME_OVERHEAD <= peer->packet_limit
           && !fab_is_zero_copy(peer, message);
}

/* The message must fit a packet. */
static inline bool fab_pack_message(struct fab_peer *peer, const struct fab_message *message,
                                    bool batching)
{
    uint8_t *body =
        fab_add_frame(peer, FAB_FRAME_MESSAGE, message->tag, fab_message_length(message), batching);

    if (FAB_UNLIKELY(body == NULL)) {
        return false;
    }
    if (message->header_length > 0) {
        memcpy(body, message->header, message->header_length);
    }
    if (message->payload_length > 0) {
        memcpy(body + message->header_length, message->payload, message->payload_length);
    }
    return true;
}

#endif
