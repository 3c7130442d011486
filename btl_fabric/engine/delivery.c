/* SPDX-License-Identifier: BSD-3-Clause */
/* The dispatcher. */
#include "btl_fabric/engine/delivery.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/common/log.h"

FAB_OUT_OF_LINE void fab_op_finish(struct fab_transport *transport, struct fab_op *op, int status)
{
    if (op->kind >= FAB_OP_REPLY) {
        op->complete(op, status);
    } else {
        op->status = status;
        fab_queue_push(&transport->delivery.finished, &op->node);
    }
}

void fab_deliver_failure(struct fab_peer *peer)
{
    fab_queue_push(&peer->transport->delivery.failures, &peer->failure.node);
}

/* These run without the lock. */

FAB_COLD static void fail_sender(struct fab_peer *peer, enum fab_cause cause)
{
    fab_lock(peer->transport);
    fab_peer_fail(peer, cause, 0);
    fab_unlock(peer->transport);
}

static void deliver(struct fab_peer *peer, enum fab_path path, uint8_t tag, void *data,
                    size_t length)
{
    struct fab_transport *transport = peer->transport;
    struct fab_traffic *received = &transport->delivery.taken.received[path];

    received->messages++;
    received->bytes += length;
    transport->host.receive(transport->host.context, peer, tag, data, length);
}

/* Most assemblies have one size, so that the last one's memory can serve the next. */
static uint8_t *allocate_assembly(struct fab_delivery *delivery, size_t total)
{
    uint8_t *spare = delivery->taken.spare_assembly;

    if (spare == NULL || total > FAB_PACKET_MAX) {
        return malloc(fab_max(total, FAB_PACKET_MAX));
    }
    delivery->taken.spare_assembly = NULL;
    return spare;
}

static void free_assembly(struct fab_delivery *delivery, struct fab_assembly assembly)
{
    if (delivery->taken.spare_assembly == NULL && assembly.total <= FAB_PACKET_MAX) {
        delivery->taken.spare_assembly = assembly.bytes;
    } else {
        free(assembly.bytes);
    }
}

FAB_OUT_OF_LINE static void assemble(struct fab_peer *peer, enum fab_path path,
                                     const struct fab_frame *frame)
{
    struct fab_delivery *delivery = &peer->transport->delivery;
    struct fab_assembly *assembly = &peer->inbox.assembly;
    const struct fab_wire_fragment *fragment = (const void *) frame->body;
    size_t length = frame->length - sizeof(*fragment);

    if (fragment->offset == 0) {
        free(assembly->bytes);
        *assembly = (struct fab_assembly){.bytes = allocate_assembly(delivery, fragment->total),
                                          .total = fragment->total};
    }
    if (assembly->bytes == NULL || fragment->total != assembly->total
        || fragment->offset != assembly->length) {
        assembly->failed = true;
        delivery->taken.reader = (struct fab_frame_reader){0};
        fail_sender(peer, fragment->offset == 0 ? FAB_CAUSE_MEMORY : FAB_CAUSE_MALFORMED);
        return;
    }
    memcpy(assembly->bytes + assembly->length, fragment + 1, length);
    assembly->length += (uint32_t) length;
    if (assembly->length == assembly->total) {
        struct fab_assembly whole = *assembly;

        *assembly = (struct fab_assembly){0};
        deliver(peer, path, frame->tag, whole.bytes, whole.total);
        free_assembly(delivery, whole);
    }
}

static int deliver_frames(struct fab_delivery *delivery)
{
    struct fab_frame_reader *reader = &delivery->taken.reader;
    struct fab_peer *peer = delivery->taken.sender;
    enum fab_path path = delivery->taken.path;
    struct fab_frame frame;
    int count = 0;

    for (; fab_frame_next(reader, &frame); count++) {
        if (FAB_LIKELY(frame.type == FAB_FRAME_MESSAGE)) {
            deliver(peer, path, frame.tag, frame.body, frame.length);
        } else if (frame.type == FAB_FRAME_FRAGMENT) {
            assemble(peer, path, &frame);
        }
    }
    if (FAB_UNLIKELY(reader->malformed)) {
        *reader = (struct fab_frame_reader){0};
        fail_sender(peer, FAB_CAUSE_MALFORMED);
    }
    return count;
}

static int deliver_packets(struct fab_delivery *delivery)
{
    int count = delivery->taken.reader.offset < delivery->taken.reader.length
                    ? deliver_frames(delivery)
                    : 0;

    for (struct fab_node *node; (node = fab_queue_pop(&delivery->taken.packets)) != NULL;) {
        struct fab_buffer *buffer = FAB_CONTAINER(node, struct fab_buffer, node);

        delivery->taken.reader =
            fab_frames_of(buffer->bytes, buffer->peer->inbox.assembly.failed ? 0 : buffer->length);
        delivery->taken.sender = buffer->peer;
        delivery->taken.path = buffer->path;
        count += deliver_frames(delivery);
        fab_queue_push(&delivery->taken.spent, node);
    }
    return count;
}

static int complete_operations(struct fab_transport *transport)
{
    struct fab_queue *finished = &transport->delivery.taken.finished;
    int count = 0;

    for (struct fab_node *node; (node = fab_queue_pop(finished)) != NULL; count++) {
        struct fab_op *op = FAB_CONTAINER(node, struct fab_op, node);

        op->complete(op, op->status);
    }
    return count;
}

static int report_failures(struct fab_transport *transport)
{
    struct fab_queue *failures = &transport->delivery.taken.failures;
    int count = 0;

    for (struct fab_node *node; (node = fab_queue_pop(failures)) != NULL; count++) {
        transport->host.peer_failed(transport->host.context,
                                    FAB_CONTAINER(node, struct fab_peer, failure.node));
    }
    return count;
}

/* These hold the lock. */

static void release_buffers(struct fab_queue *buffers)
{
    for (struct fab_node *node; (node = fab_queue_pop(buffers)) != NULL;) {
        fab_receive_done(FAB_CONTAINER(node, struct fab_buffer, node));
    }
}

static void count_received(struct fab_transport *transport)
{
    for (size_t path = FAB_PATH_SHM; path < FAB_PATH_COUNT; path++) {
        transport->counters.traffic[path][FAB_RECEIVED] = transport->delivery.taken.received[path];
    }
}

int fab_dispatch(struct fab_transport *transport)
{
    struct fab_delivery *delivery = &transport->delivery;
    pthread_t self = pthread_self();
    int count;

    if (FAB_UNLIKELY(!pthread_equal(delivery->dispatcher, self))) {
        if (delivery->depth > 0) {
            return 0;
        }
        delivery->dispatcher = self;
        if (!transport->settings.progress_thread) {
            fab_ticker_note_thread_switch(&transport->ticker);
        }
    }
    delivery->depth++;
    fab_queue_splice(&delivery->taken.packets, &delivery->packets);
    fab_queue_splice(&delivery->taken.finished, &delivery->finished);
    fab_queue_splice(&delivery->taken.failures, &delivery->failures);
    fab_unlock(transport);

    count = deliver_packets(delivery);
    count += report_failures(transport);
    count += complete_operations(transport);

    fab_lock(transport);
    delivery->depth--;
    count_received(transport);
    fab_queue_splice(&delivery->spent, &delivery->taken.spent);
    return count;
}

void fab_release_spent(struct fab_transport *transport)
{
    release_buffers(&transport->delivery.spent);
}

void fab_discard_deliveries(struct fab_transport *transport)
{
    struct fab_delivery *delivery = &transport->delivery;

    release_buffers(&delivery->spent);
    release_buffers(&delivery->packets);
    delivery->finished = (struct fab_queue){0};
    for (struct fab_node *node; (node = fab_queue_pop(&delivery->failures)) != NULL;) {
        const struct fab_peer *peer = FAB_CONTAINER(node, struct fab_peer, failure.node);
        struct fab_text text;

        if (!transport->told_of_failure && fab_peer_may_be_missed(peer)) {
            fab_explain_failure(peer, &text);
            fab_log(&transport->host, FAB_LOG_ALWAYS, "error: %s", text.chars);
            transport->told_of_failure = true;
        }
    }
}
