/* SPDX-License-Identifier: BSD-3-Clause */
/* A peer's states, and the verdicts on requests, with no engine above them. */
#include "btl_fabric/peer/session.h"
#include "test/unit/sim/pair.h"
#include "test/unit/sim/providers.h"

static struct fab_channels channels;
static struct fab_regions regions;
static struct fab_peers peers;
static struct fab_peer *peer;
static enum fab_verdict refusal;

static void start(void)
{
    struct sim_side *side = &pair.sides[0];
    const fab_record *record;
    struct fab_text error;

    sim_pair_open(0, &sim_efa, sizeof(struct fab_packet));
    channels = (struct fab_channels){0};
    fab_channels_init(&channels, &side->providers.pool);
    peers = (struct fab_peers){.context = &side->context,
                               .providers = &side->providers,
                               .links = &side->links,
                               .channels = &channels,
                               .regions = &regions};
    fab_peers_init(&peers);
    peer = fab_peer_find_or_create(&peers, pair.sides[1].context.process.name);
    record = pair.sides[1].providers.record;
    fab_peer_set_record(peer, fab_record_parse(record, fab_record_size(record), &error),
                        FAB_PATH_NETWORK);
    /* Refuse all posts, so that nothing is sent. */
    network.refused_from = 1;
}

static void finish(void)
{
    fab_peers_abandon(&peers);
    sim_pair_disconnect();
    fab_peers_free(&peers);
    sim_pair_close();
}

static void note_refusal(struct fab_links *links, const struct fab_link_event *request,
                         const struct fab_wire_hello *answer)
{
    (void) links, (void) request;
    refusal = answer->verdict;
}

static enum fab_verdict request(uint32_t session, uint32_t our_session)
{
    static const struct fab_link_kind carrier = {.reject = note_refusal};
    static uint16_t epoch;
    struct fab_rail *far_rail = pair.sides[1].providers.rails;
    struct fab_link_event event = {.kind = &carrier,
                                   .rail = peers.providers->rails,
                                   .hello = {.version = FAB_WIRE_VERSION,
                                             .link_epoch = ++epoch,
                                             .session = session,
                                             .peer_session = our_session,
                                             .from = peer->name},
                                   .requester = far_rail->address,
                                   .requester_length = far_rail->address_length};

    memcpy(event.hello.token, peers.providers->record->token, FAB_TOKEN_SIZE);
    refusal = FAB_ACCEPTED;
    fab_peers_on_request(&peers, &event);
    return refusal;
}

TEST(a_request_opens_a_session_and_a_newer_one_replaces_it)
{
    uint32_t first;

    start();
    assert_int_equal(request(1001, 0), FAB_ACCEPTED);
    assert_int_equal(peer->state, FAB_PEER_ACTIVE);
    first = peer->session;
    assert_int_equal(request(1001, first), FAB_ACCEPTED);
    assert_int_equal(peer->session, first);
    assert_int_equal(request(1003, 0), FAB_ACCEPTED);
    assert_int_not_equal(peer->session, first);
    assert_int_equal(request(1001, 0), FAB_FORGOTTEN);
    assert_int_equal(request(1003, first), FAB_FORGOTTEN);
    finish();
}

TEST(a_session_ends_after_the_peers_goodbye_and_is_not_rejoined)
{
    start();
    assert_int_equal(request(1001, 0), FAB_ACCEPTED);
    fab_peer_move(peer, FAB_SESSION_GOODBYE);
    for (int i = 0; i < 30; i++) {
        assert_true(i > 15 || peer->state == FAB_PEER_CLOSING);
        fab_peers_run_timers(&peers, sim.now += FAB_SECOND / 10);
    }
    assert_true(peer->state == FAB_PEER_IDLE && peer->departed);
    assert_int_equal(request(1001, peer->session), FAB_FORGOTTEN);
    fab_peers_drain(&peers);
    assert_int_equal(request(1003, 0), FAB_FORGOTTEN);
    finish();
}

TEST(a_fault_fails_the_peer_once_and_for_good)
{
    start();
    assert_int_equal(request(1001, 0), FAB_ACCEPTED);
    for (int i = 0; i < 2; i++) {
        fab_channel_fail(&peer->channel, FAB_CAUSE_MALFORMED, 0);
        fab_peers_service(&peers);
    }
    assert_int_equal(peer->state, FAB_PEER_FAILED);
    assert_ptr_equal(fab_queue_pop(&peers.failed), &peer->on_failed);
    assert_true(fab_queue_empty(&peers.failed));
    assert_int_equal(request(1003, 0), FAB_GIVEN_UP);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_opens_a_session_and_a_newer_one_replaces_it),
        cmocka_unit_test(a_session_ends_after_the_peers_goodbye_and_is_not_rejoined),
        cmocka_unit_test(a_fault_fails_the_peer_once_and_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
