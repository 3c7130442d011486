/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs the host's callbacks. Whoever polls, the ticker too, only queues work here. One thread at a
 * time is the dispatcher, which keeps messages in order; a callback may enter it again.
 */
#ifndef FAB_DELIVERY_H
#define FAB_DELIVERY_H

#include <pthread.h>

#include "btl_fabric/transport.h"
#include "btl_fabric/wire/frame.h"

struct fab_delivery {
    struct fab_queue packets;
    struct fab_queue finished; /* operations */
    struct fab_queue failures;
    struct fab_queue spent; /* packets that the host has seen */
    unsigned depth;
    pthread_t dispatcher; /* the latest */

    /* The dispatcher's, without the lock. A nested call goes on where the outer one is. */
    struct {
        struct fab_queue packets;
        struct fab_queue finished;
        struct fab_queue failures;
        struct fab_queue spent; /* a nested call hands these back too, as it may need the buffers */
        struct fab_frame_reader reader;
        struct fab_peer *sender;
        enum fab_path path;
        struct fab_traffic received[FAB_PATH_COUNT];
        uint8_t *spare_assembly;
    } taken;
};

static inline bool fab_delivery_waits(const struct fab_delivery *delivery)
{
    return !(fab_queue_empty(&delivery->packets) && fab_queue_empty(&delivery->finished)
             && fab_queue_empty(&delivery->failures));
}

/* Releases the lock meanwhile. Returns the number of callbacks. */
int fab_dispatch(struct fab_transport *transport);

/* This waits for the next turn, so that it does not delay the host's answer to a message. */
void fab_release_spent(struct fab_transport *transport);

/* For the end, when the host can take no callback. Prints the failures, and drops the rest. */
void fab_discard_deliveries(struct fab_transport *transport);

void fab_op_finish(struct fab_transport *transport, struct fab_op *op, int status);
void fab_deliver_failure(struct fab_peer *peer);

#endif
