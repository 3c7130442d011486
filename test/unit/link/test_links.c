/* SPDX-License-Identifier: BSD-3-Clause */
/* What every kind of link must do. To test a new kind, add a simulated provider for it to main. */
#include "test/unit/sim/pair.h"
#include "test/unit/sim/providers.h"

static struct fab_bundle bundles[2];
static uint8_t received[FAB_MEDIUM_PACKET];
static size_t received_length;

static void keep_packet(struct fab_link *link, struct fab_buffer *packet)
{
    assert_ptr_equal(link->bundle, &bundles[1]);
    received_length = packet->length;
    memcpy(received, packet->bytes, packet->length);
    fab_buffer_release(packet);
}

static void ignore_post(struct fab_link *link, struct fab_post *post, bool succeeded)
{
    (void) link, (void) post;
    assert_true(succeeded);
}

static void start(const struct sim_provider *provider)
{
    sim_pair_open(0, provider, sizeof(struct fab_send_buffer));
    pair.on_packet = keep_packet;
    pair.on_post = ignore_post;
    for (size_t i = 0; i < 2; i++) {
        bundles[i] = (struct fab_bundle){0};
        fab_list_init(&bundles[i].links);
        pair.sides[i].bundle = &bundles[i];
    }
}

static void finish(void)
{
    sim_pair_disconnect();
    sim_pair_close();
}

/* Returns whether the packet arrived. */
static bool send_packet(struct fab_wire_packet header, uint32_t length)
{
    struct fab_pool *pool = &pair.sides[0].providers.pool;
    struct fab_send_buffer *buffer = fab_pool_take(pool, fab_size_class_for(length));

    memset(buffer->bytes, (int) length, length);
    memcpy(buffer->bytes, &header, sizeof(header));
    buffer->length = length;
    received_length = 0;
    assert_true(fab_link_send(bundles[0].primary, buffer));
    sim_pair_run(10);
    assert_memory_equal(received, buffer->bytes, received_length);
    fab_pool_give(pool, buffer);
    return received_length == length;
}

TEST(a_link_opens_through_refused_posts_and_carries_packets)
{
    start(PROVIDER);
    network.busy_percent = 80;
    sim_pair_connect();
    sim_pair_run(200);
    network.busy_percent = 0;
    assert_true(bundles[0].primary != NULL && bundles[1].primary != NULL);
    for (uint32_t length = sizeof(struct fab_wire_packet); length < sizeof(received); length *= 2) {
        assert_true(send_packet(fab_link_header(bundles[0].primary, 0), length));
    }
    finish();
}

TEST(a_packet_with_another_secret_or_epoch_has_no_link)
{
    struct fab_wire_packet headers[2];

    start(PROVIDER);
    sim_pair_connect();
    sim_pair_run(20);
    headers[0] = headers[1] = fab_link_header(bundles[0].primary, 0);
    headers[0].secret++;
    headers[1].link_epoch++;
    assert_false(send_packet(headers[0], 100));
    assert_false(send_packet(headers[1], 100));
    finish();
}

TEST(a_rejection_brings_its_verdict)
{
    start(PROVIDER);
    pair.rejects = true;
    sim_pair_connect();
    sim_pair_run(20);
    assert_int_equal(pair.sides[0].lost_with, -FI_EBUSY);
    assert_true(fab_bundle_first(&bundles[0]) == NULL && fab_bundle_first(&bundles[1]) == NULL);
    finish();
}

TEST(a_close_is_reported_just_where_the_kind_says_so)
{
    bool reports_close;

    start(PROVIDER);
    sim_pair_connect();
    sim_pair_run(20);
    reports_close = bundles[0].primary->kind->reports_close;
    fab_link_close(bundles[0].primary);
    sim_pair_run(20);
    assert_int_equal(pair.sides[1].lost_with, reports_close ? -FI_ECONNRESET : 0);
    finish();
}

TEST(a_request_that_cannot_leave_times_out)
{
    start(PROVIDER);
    network.dead[0][0] = true;
    network.refused_from = 1;
    sim_pair_connect();
    fab_links_expire(&pair.sides[0].links, FAB_SECOND);
    sim_pair_run(20);
    assert_int_equal(pair.sides[0].lost_with, 0);
    fab_links_expire(&pair.sides[0].links, 3 * FAB_SECOND);
    sim_pair_run(1);
    assert_int_equal(pair.sides[0].lost_with, -FI_ETIMEDOUT);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_NETWORKS(a_link_opens_through_refused_posts_and_carries_packets),
        ON_NETWORKS(a_packet_with_another_secret_or_epoch_has_no_link),
        ON_NETWORKS(a_rejection_brings_its_verdict),
        ON_NETWORKS(a_close_is_reported_just_where_the_kind_says_so),
        ON_NETWORKS(a_request_that_cannot_leave_times_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
