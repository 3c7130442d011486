/* SPDX-License-Identifier: BSD-3-Clause */
/* A peer's states, and every transition between them. */
#include "btl_fabric/peer/session.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/peer/report.h"

static void open_session(struct fab_peer *peer);
static void hear_goodbye(struct fab_peer *peer);
static void end_session(struct fab_peer *peer);
static void replace_session(struct fab_peer *peer);
static void abandon_session(struct fab_peer *peer);
static void give_up(struct fab_peer *peer);

#define IN(state) (1U << FAB_PEER_##state)

/* clang-format off */
static const struct {
    unsigned from;
    enum fab_peer_state to;
    void (*action)(struct fab_peer *peer);
} moves[FAB_PEER_EVENT_COUNT] = {
    [FAB_SESSION_OPENS]     = {IN(IDLE),                            FAB_PEER_ACTIVE,  open_session},
    [FAB_SESSION_GOODBYE]   = {IN(ACTIVE) | IN(CLOSING),            FAB_PEER_CLOSING, hear_goodbye},
    [FAB_SESSION_ENDS]      = {IN(ACTIVE) | IN(CLOSING),            FAB_PEER_IDLE,    end_session},
    [FAB_SESSION_REPLACED]  = {IN(ACTIVE) | IN(CLOSING),            FAB_PEER_IDLE, replace_session},
    [FAB_SESSION_ABANDONED] = {IN(ACTIVE) | IN(CLOSING),            FAB_PEER_IDLE, abandon_session},
    [FAB_SESSION_FAILS]     = {IN(IDLE) | IN(ACTIVE) | IN(CLOSING), FAB_PEER_FAILED,  give_up},
};
/* clang-format on */

FAB_OUT_OF_LINE void fab_peer_move(struct fab_peer *peer, enum fab_peer_event event)
{
    bool in_session = moves[event].to == FAB_PEER_ACTIVE || moves[event].to == FAB_PEER_CLOSING;

    FAB_ASSERT_LOCKED(peer->all->context);
    FAB_ASSERT((moves[event].from & 1U << peer->state) != 0);
    peer->state = moves[event].to;
    moves[event].action(peer);
    FAB_ASSERT(in_session == !fab_list_empty(&peer->on_active));
    FAB_ASSERT(in_session || fab_bundle_first(&peer->channel.bundle) == NULL);
}

/* The actions */

static void open_session(struct fab_peer *peer)
{
    peer->session += 2;
    peer->work->connector = (struct fab_connector){0};
    peer->work->timers = (struct fab_timers){.heard = true, .link_timeout = FAB_FIRST_LINK_TIMEOUT};
    peer->lost_rail = NULL;
    fab_channel_set_closing(&peer->channel, peer->all->draining);
    fab_list_append(&peer->all->active, &peer->on_active);
}

static void hear_goodbye(struct fab_peer *peer)
{
    fab_channel_hear_goodbye(&peer->channel);
}

static void close_links(struct fab_peer *peer)
{
    for (struct fab_link *link; (link = fab_bundle_first(&peer->channel.bundle)) != NULL;) {
        fab_log_link(link, "is closed", 0);
        fab_link_close(link);
    }
}

/*
 * Operations that have started on the channel complete with `status`. That is 0, for success,
 * unless the peer has failed: a peer that has left without those messages does not want them.
 */
static void leave_session(struct fab_peer *peer, int status)
{
    struct fab_client *client = peer->all->context->client;

    close_links(peer);
    fab_channel_reset(&peer->channel, status);
    if (client != NULL) {
        client->on_session_end(client, peer);
    }
    if (peer->work != NULL) {
        fab_rma_abandon(&peer->work->rma, status != 0 ? status : -FI_ESHUTDOWN);
    }
    if (peer->remote_session != 0) {
        peer->former_remote_session = peer->remote_session;
    }
    peer->remote_session = 0;
    fab_list_remove(&peer->on_active);
}

/* Operations that have not started wait for the next session, which they open. */
static void replace_session(struct fab_peer *peer)
{
    leave_session(peer, 0);
    fab_channel_mark_busy(&peer->channel);
}

static void end_session(struct fab_peer *peer)
{
    replace_session(peer);
    peer->departed = true;
}

static void abandon_session(struct fab_peer *peer)
{
    leave_session(peer, 0);
    fab_channel_drop_backlog(&peer->channel, 0);
    peer->departed = true;
}

static void give_up(struct fab_peer *peer)
{
    FAB_ASSERT(fab_channel_has_failed(&peer->channel));
    fab_queue_push(&peer->all->failed, &peer->on_failed);
    leave_session(peer, -FI_EHOSTUNREACH);
    fab_channel_drop_backlog(&peer->channel, -FI_EHOSTUNREACH);
}

/* Requests from the application and from the peer */

enum fab_cause fab_peer_on_goodbye(struct fab_peer *peer, const struct fab_frame *frame)
{
    (void) frame;
    fab_peer_move(peer, FAB_SESSION_GOODBYE);
    return FAB_CAUSE_NONE;
}

void fab_peer_set_path(struct fab_peer *peer, enum fab_path path)
{
    const struct fab_providers *providers = peer->all->providers;

    close_links(peer);
    if (peer->work != NULL) {
        peer->work->connector = (struct fab_connector){0};
    }
    fab_channel_set_path(&peer->channel, path,
                         path == FAB_PATH_SHM ? providers->domains[FAB_SHM_DOMAIN]->packet_limit
                                              : providers->record->packet_limit);
}

void fab_peer_set_record(struct fab_peer *peer, fab_record *record, enum fab_path path)
{
    /* Under MPI Sessions, a process comes back with new addresses. */
    if (peer->record != NULL && memcmp(peer->record->token, record->token, FAB_TOKEN_SIZE) != 0) {
        peer->departed = false;
    }
    free(peer->record);
    peer->record = record;
    fab_channel_set_closing(&peer->channel, false);
    /* The path is FAB_PATH_SELF until it is set. A peer that connected to us first has set it. */
    if (peer->channel.path == FAB_PATH_SELF) {
        fab_peer_set_path(peer, path);
    }
}

void fab_peer_close(struct fab_peer *peer)
{
    if (peer->state == FAB_PEER_ACTIVE) {
        fab_channel_set_closing(&peer->channel, true);
    }
}

void fab_peers_drain(struct fab_peers *peers)
{
    peers->draining = true;
    FAB_LIST_EACH (entry, &peers->active) {
        fab_channel_set_closing(&FAB_CONTAINER(entry, struct fab_peer, on_active)->channel, true);
    }
}

void fab_peers_abandon(struct fab_peers *peers)
{
    peers->draining = true;
    FAB_LIST_EACH (entry, &peers->active) {
        fab_peer_move(FAB_CONTAINER(entry, struct fab_peer, on_active), FAB_SESSION_ABANDONED);
    }
}

void fab_peers_note_job_is_over(struct fab_peers *peers)
{
    peers->job_is_over = true;
    peers->job_ended_at = fab_now();
}
