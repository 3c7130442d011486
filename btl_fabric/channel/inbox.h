/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes a peer's packets exactly once and in order, whatever link and order they came by. */
#ifndef FAB_INBOX_H
#define FAB_INBOX_H

#include "btl_fabric/provider/domain.h"

/* A message that arrives in fragments. It belongs to the dispatcher, and not to the lock. */
struct fab_assembly {
    uint8_t *bytes;
    uint32_t total;
    uint32_t length;
    bool failed; /* a message is missing, so none may follow it */
};

struct fab_inbox {
    uint32_t expected; /* the sequence number of the next packet */
    uint32_t ack;      /* lags behind while copies wait for the host */
    uint32_t ack_sent;
    uint32_t announced; /* how many packets the peer says that it has sent */
    unsigned withheld;
    uint8_t readiness; /* FAB_PACKET_NOT_READY or 0, for our packets to the peer */
    bool ack_now;
    struct fab_queue early; /* copies, sorted */
    struct fab_assembly assembly;
};

/* Takes over the buffer, which holds `length` bytes from anyone. */
void fab_receive(struct fab_buffer *buffer, size_t length);

/* The host has seen the buffer's messages. */
void fab_receive_done(struct fab_buffer *buffer);

/* Sends the acknowledgements that have found no data to ride on. */
void fab_send_owed_acks(struct fab_transport *transport);

void fab_inbox_reset(struct fab_peer *peer);

static inline bool fab_inbox_lacks_packets(const struct fab_inbox *inbox)
{
    return (int32_t) (inbox->announced - inbox->expected) > 0;
}

#endif
