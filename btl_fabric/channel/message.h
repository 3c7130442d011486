/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: packs the application's messages into frames. */
#ifndef FAB_MESSAGE_H
#define FAB_MESSAGE_H

#include <string.h>

#include "btl_fabric/channel/outbox.h"

/* The `pack` function of a send. op->owner must be the channel. */
enum fab_pack_result fab_message_pack(struct fab_op *op, bool batching);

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
