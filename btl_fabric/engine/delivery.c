/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the queued messages, failures and completions, and gives them to the application. */
#include "btl_fabric/engine/delivery.h"

#include "btl_fabric/common/log.h"
#include "btl_fabric/engine/frames.h"
#include "btl_fabric/engine/tick_state.h"

/* Functions that run without the lock */

static int deliver_packets(struct fab_transport *transport)
{
    struct fab_delivery *delivery = &transport->delivery;
    bool resumes = delivery->taken.reader.offset < delivery->taken.reader.length;
    int count = resumes ? fab_deliver_frames(transport) : 0;

    for (struct fab_node *node; (node = fab_queue_pop(&delivery->taken.packets)) != NULL;) {
        struct fab_buffer *packet = FAB_CONTAINER(node, struct fab_buffer, node);
        struct fab_channel *channel = packet->owner;

        delivery->taken.reader =
            fab_frames_of(packet->bytes, fab_channel_lost_a_message(channel) ? 0 : packet->length);
        delivery->taken.sender = fab_peer_of_channel(channel);
        delivery->taken.path = packet->path;
        count += fab_deliver_frames(transport);
        fab_queue_push(&delivery->taken.spent, node);
    }
    return count;
}

static int report_failures(struct fab_transport *transport)
{
    const struct fab_process *process = &transport->context.process;
    struct fab_queue *failed = &transport->delivery.taken.failed;
    int count = 0;

    for (struct fab_node *node; (node = fab_queue_pop(failed)) != NULL; count++) {
        process->peer_failed(process->context, FAB_CONTAINER(node, struct fab_peer, on_failed));
    }
    return count;
}

static int complete_operations(struct fab_queue *finished)
{
    int count = 0;

    for (struct fab_node *node; (node = fab_queue_pop(finished)) != NULL; count++) {
        fab_op_at(node)->complete(fab_op_at(node), fab_op_at(node)->status);
    }
    return count;
}

/* Functions that are called with the lock held */

static void set_depth(struct fab_transport *transport, unsigned depth)
{
    transport->delivery.depth = depth;
    transport->channels.flush_follows = depth > 0;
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
        if (!transport->context.settings.progress_thread) {
            FAB_POKE(transport->tick_state.thread_switched, true);
            fab_hurry_ticker(transport);
        }
    }
    set_depth(transport, delivery->depth + 1);
    fab_queue_splice(&delivery->taken.packets, &delivery->packets);
    fab_queue_splice(&delivery->taken.finished, &transport->context.finished);
    fab_queue_splice(&delivery->taken.failed, &transport->peers.failed);
    fab_unlock(transport);

    count = deliver_packets(transport);
    count += report_failures(transport);
    count += complete_operations(&delivery->taken.finished);

    fab_lock(transport);
    FAB_ASSERT(delivery->depth > 0 && pthread_equal(delivery->dispatcher, self));
    set_depth(transport, delivery->depth - 1);
    for (size_t path = FAB_PATH_SHM; path < FAB_PATH_COUNT; path++) {
        transport->context.counters.traffic[path][FAB_RECEIVED] = delivery->taken.received[path];
    }
    fab_queue_splice(&delivery->spent, &delivery->taken.spent);
    return count;
}

static void release_packets(struct fab_queue *packets)
{
    for (struct fab_node *node; (node = fab_queue_pop(packets)) != NULL;) {
        fab_channel_release(FAB_CONTAINER(node, struct fab_buffer, node));
    }
}

void fab_release_spent(struct fab_transport *transport)
{
    release_packets(&transport->delivery.spent);
}

void fab_discard_deliveries(struct fab_transport *transport)
{
    struct fab_delivery *delivery = &transport->delivery;

    release_packets(&delivery->spent);
    release_packets(&delivery->packets);
    transport->context.finished = (struct fab_queue){0};
    for (struct fab_node *node; (node = fab_queue_pop(&transport->peers.failed)) != NULL;) {
        const struct fab_peer *peer = FAB_CONTAINER(node, struct fab_peer, on_failed);
        struct fab_text text;

        if (!delivery->printed_failure && fab_peer_may_be_missed(peer)) {
            fab_peer_explain_failure(peer, &text);
            fab_log(&transport->context.process, FAB_LOG_ALWAYS, "error: %s", text.chars);
            delivery->printed_failure = true;
        }
    }
}
