/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: packs the application's messages into frames. */
#ifndef FAB_MESSAGE_H
#define FAB_MESSAGE_H

#include <string.h>

#include "btl_fabric/channel/outbox.h"

/* For a shorter payload, a copy costs less than waiting for the acknowledgement. */
enum {
    FAB_ZERO_COPY_MIN = 16 * 1024
};

/* The `pack` function of a send. op->owner must be the channel. */
enum fab_pack_result fab_message_pack(struct fab_op *op, bool batching);

static inline bool fab_message_is_zero_copy(const struct fab_channel *channel,
                                            const struct fab_message *message)
{
    return message->may_zero_copy && message->payload_length >= FAB_ZERO_COPY_MIN
           && fab_message_length(message) + sizeof(uint64_t) <= fab_channel_body_limit(channel)
           && channel->bundle.primary->domain->can_gather
           && !fab_link_is_distant(channel->bundle.primary);
}

/* Copies a message that fits one frame into the open packet. False where there is no room. */
static inline bool fab_message_copy(struct fab_channel *channel, const struct fab_message *message,
                                    bool batching)
{
    uint8_t *body = fab_outbox_add_frame(channel, FAB_PACKET_MESSAGES, FAB_FRAME_MESSAGE,
                                         message->tag, fab_message_length(message), batching);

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
