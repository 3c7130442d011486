/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel on each side of a simulated pair, for the tests of this layer and the next. */
#ifndef TEST_CHANNELS_H
#define TEST_CHANNELS_H

#include "btl_fabric/channel/channel.h"
#include "test/unit/sim/pair.h"
#include "test/unit/sim/providers.h"

static struct fab_channels all_channels[2];
static struct fab_channel channels[2];

/* The test that includes this file defines the handler. */
static void on_frame(struct fab_channel *channel, const struct fab_frame *frame);

static void receive_frames(struct fab_link *link, struct fab_buffer *packet)
{
    struct fab_channel *channel = fab_channel_of_link(link);

    for (packet = fab_channel_receive(channel, link, packet); packet != NULL;
         packet = fab_channel_next_packet(channel)) {
        struct fab_frame_reader reader = fab_frames_of(packet->bytes, packet->length);
        struct fab_frame frame;

        while (fab_frame_next(&reader, &frame)) {
            on_frame(channel, &frame);
        }
        assert_false(reader.malformed);
        packet = fab_channel_acknowledge(channel, packet);
        if (packet != NULL) {
            fab_channel_release(packet);
        }
    }
}

static void return_packet(struct fab_link *link, struct fab_post *post, bool succeeded)
{
    (void) succeeded;
    fab_channel_packet_returned(link, post);
}

static void flush_channel(struct sim_side *side)
{
    struct fab_channel *channel = &channels[side - pair.sides];

    if (side->lost_with != 0) {
        side->lost_with = 0;
        fab_channel_lose_primary(channel);
    }
    fab_channels_acknowledge_all(channel->all);
    if (channel->bundle.primary != NULL) {
        fab_channel_flush(channel);
    }
    fab_channels_end_burst(channel->all);
    for (struct fab_node *node; (node = fab_queue_pop(&side->context.finished)) != NULL;) {
        fab_op_at(node)->complete(fab_op_at(node), fab_op_at(node)->status);
    }
}

static void open_channels(uint64_t seed, const struct sim_provider *provider)
{
    sim_pair_open(seed, provider, sizeof(struct fab_packet));
    pair.on_packet = receive_frames;
    pair.on_post = return_packet;
    pair.on_step = flush_channel;
    memset(all_channels, 0, sizeof(all_channels));
    memset(channels, 0, sizeof(channels));
    for (size_t i = 0; i < 2; i++) {
        struct sim_side *side = &pair.sides[i];

        fab_channels_init(&all_channels[i], &side->providers.pool);
        fab_channel_init(&channels[i], &all_channels[i], &side->context);
        fab_channel_set_path(&channels[i], FAB_PATH_NETWORK, side->providers.record->packet_limit);
        side->bundle = &channels[i].bundle;
    }
    sim_pair_connect();
    sim_pair_run(20);
}

/* Call this after sim_pair_disconnect. */
static void close_channels(void)
{
    for (size_t i = 0; i < 2; i++) {
        assert_false(fab_channel_has_failed(&channels[i]));
        fab_channel_reset(&channels[i], 0);
        fab_channel_destroy(&channels[i]);
    }
    sim_pair_close();
}

#endif
