/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel's start, goodbye, reset and failure. */
#include <stdlib.h>

#include "btl_fabric/channel/burst.h"
#include "btl_fabric/channel/inbox.h"
#include "btl_fabric/channel/outbox.h"

void fab_channels_init(struct fab_channels *channels, struct fab_pool *pool)
{
    channels->pool = pool;
    fab_list_init(&channels->busy);
    fab_list_init(&channels->owed);
    fab_list_init(&channels->refusing);
    fab_bursts_init(&channels->bursts);
}

void fab_channel_init(struct fab_channel *channel, struct fab_channels *channels,
                      struct fab_context *context)
{
    channel->all = channels;
    channel->context = context;
    channel->bundle.epoch = (uint16_t) fab_random_next(&context->random);
    fab_list_init(&channel->bundle.links);
    fab_list_init(&channel->on_busy);
    fab_list_init(&channel->on_owed);
    fab_list_init(&channel->inbox.on_refusing);
    fab_burst_init(&channel->burst, &channels->bursts);
    fab_channel_size_window(channel);
}

void fab_channel_destroy(struct fab_channel *channel)
{
    free(channel->reassembly.bytes);
}

void fab_channel_set_path(struct fab_channel *channel, enum fab_path path, size_t packet_limit)
{
    FAB_ASSERT(fab_bundle_first(&channel->bundle) == NULL && path > channel->path);
    fab_outbox_rewind(channel);
    channel->path = path;
    channel->packet_limit = channel->path_packet_limit = (uint32_t) packet_limit;
}

/*
 * A request to resend has no sequence number, so we cannot tell whether it arrived before the link
 * was lost. It is therefore repeated.
 */
void fab_channel_lose_primary(struct fab_channel *channel)
{
    fab_outbox_rewind(channel);
    if (channel->inbox.asked_for_resend) {
        channel->inbox.notices |= FAB_PACKET_RESEND;
        channel->inbox.ack_now = true;
    }
}

void fab_channel_set_closing(struct fab_channel *channel, bool closing)
{
    channel->wants_goodbye = closing;
    if (closing) {
        fab_channel_mark_busy(channel);
    }
}

void fab_channel_hear_goodbye(struct fab_channel *channel)
{
    channel->heard_goodbye = true;
    channel->closed = true;
}

void fab_channel_reset(struct fab_channel *channel, int status)
{
    FAB_ASSERT_LOCKED(channel->context);
    FAB_ASSERT(fab_bundle_first(&channel->bundle) == NULL);
    fab_outbox_reset(channel, status);
    fab_inbox_reset(channel);
    channel->wants_goodbye = channel->said_goodbye = channel->heard_goodbye = channel->closed =
        false;
}

FAB_COLD void fab_channel_fail(struct fab_channel *channel, enum fab_cause cause, int error)
{
    const struct fab_link *link = channel->bundle.primary;

    FAB_ASSERT_LOCKED(channel->context);
    FAB_ASSERT(cause != FAB_CAUSE_NONE);
    /*
     * After the peer's goodbye, faults are ignored, except for a lack of memory, which means that
     * we have lost some of its last messages.
     */
    if (fab_channel_has_failed(channel) || (channel->heard_goodbye && cause != FAB_CAUSE_MEMORY)) {
        return;
    }
    channel->fault = (struct fab_fault){cause, error, link != NULL ? link->rail : NULL};
    fab_channel_mark_busy(channel);
}

struct fab_channel_progress fab_channel_progress(const struct fab_channel *channel)
{
    const struct fab_outbox *outbox = &channel->outbox;
    const struct fab_inbox *inbox = &channel->inbox;

    return (struct fab_channel_progress){
        .acknowledged = outbox->acknowledged,
        .awaits_ack = !fab_queue_empty(&outbox->sealed),
        .oldest_is_posted = outbox->unposted != outbox->sealed.head,
        .received = inbox->expected,
        .misses_packets = (int32_t) (inbox->announced - inbox->expected) > 0
                          && fab_list_empty(&inbox->on_refusing),
        .peer_not_ready = inbox->peer_not_ready,
    };
}
