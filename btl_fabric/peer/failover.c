/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the link that carries a peer's packets, and replaces one that is lost. */
#include "btl_fabric/peer/failover.h"

#include "btl_fabric/peer/report.h"

static void resume_chunks(struct fab_channel *channel)
{
    fab_rma_resume(&fab_peer_of_channel(channel)->work->rma);
}

/*
 * Sends a RETIRE frame, which makes the peer close its end of a lost link. Until then, a write on
 * that link could still land and overwrite later writes. No chunk is therefore posted until the
 * peer has acknowledged the frame.
 */
static void retire(struct fab_peer *peer, struct fab_link *link)
{
    struct fab_frame frame = {
        .type = FAB_FRAME_RETIRE, .body = (void *) &link->remote, .length = sizeof(link->remote)};

    if (fab_channel_send_urgent(&peer->channel, frame, resume_chunks)) {
        fab_rma_pause(&peer->work->rma);
    }
}

enum fab_cause fab_peer_on_retire(struct fab_peer *peer, const struct fab_frame *frame)
{
    const struct fab_wire_link *name = (const void *) frame->body;
    struct fab_link *link = fab_link_find(peer->all->links, name->slot, name->epoch);

    /*
     * Close the link at once, and not when the peer is next serviced, because acknowledging this
     * frame promises that the link is closed.
     */
    if (link != NULL && link->bundle == &peer->channel.bundle) {
        fab_peer_lose_link(peer, link, -FI_ECONNRESET);
    }
    return FAB_CAUSE_NONE;
}

static bool has_link_on_interface(const struct fab_peer *peer, const struct fab_rail *rail)
{
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        if (link->state == FAB_LINK_UP && link->role == FAB_LINK_MAIN
            && link->rail->nic.interface == rail->nic.interface) {
            return true;
        }
    }
    return false;
}

/*
 * Picks a primary link if there is none. Warns, once per process, if traffic has moved off an
 * interface that has no link left.
 */
static void choose_primary(struct fab_peer *peer)
{
    struct fab_bundle *bundle = &peer->channel.bundle;

    FAB_BUNDLE_EACH (link, bundle) {
        if (bundle->primary == NULL && fab_link_is_usable(link) && link->role == FAB_LINK_MAIN) {
            bundle->primary = link;
        }
    }
    if (bundle->primary == NULL || peer->lost_rail == NULL) {
        return;
    }
    if (!peer->all->warned_of_failover && !has_link_on_interface(peer, peer->lost_rail)) {
        peer->all->warned_of_failover = true;
        fab_warn_of_failover(peer, peer->lost_rail);
    }
    peer->lost_rail = NULL;
}

static void note_failed_attempt(struct fab_peer *peer, const struct fab_link *link, int error)
{
    /* Our request has crossed with the peer's, which is on its way. That is not a failure. */
    if (error == -FI_EALREADY) {
        return;
    }
    /* Keep an earlier error, such as a refusal or a limit, as it explains more than a timeout. */
    if (error != -FI_ETIMEDOUT || peer->last_error == 0) {
        peer->last_error = error;
        peer->last_rail = link->rail;
    }
    if (peer->work->connector.next_route > 0 && fab_bundle_first(&peer->channel.bundle) == NULL) {
        peer->work->connector.next_attempt_at = 0;
    }
}

/*
 * Breaks the extra connections and streams between the same rails as `lost`. Whatever broke that
 * link affects them too, and they would take long to detect it themselves.
 */
static void break_extras_beside(struct fab_peer *peer, const struct fab_link *lost, int error)
{
    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        if (link->role != FAB_LINK_MAIN && link->rail == lost->rail
            && link->remote_rail == lost->remote_rail) {
            fab_link_break(link, error);
        }
    }
}

/*
 * Closes a stream. That is no failure: either end may close a stream at any time, and the gets then
 * read the data that it has not delivered.
 */
static void lose_stream(struct fab_peer *peer, struct fab_link *link, int error)
{
    /*
     * Tell the receiver with a RETIRE frame. It does not read a stream whose data still waits for a
     * get, and so would not notice the close.
     */
    if (link->requested && link->state == FAB_LINK_UP && !peer->channel.closed) {
        retire(peer, link);
    }
    if (link->requested) {
        fab_rma_pause_pushes(&peer->work->rma);
    }
    fab_log_link(link, "is closed", error);
    fab_link_close(link);
    fab_channel_mark_busy(&peer->channel);
}

FAB_COLD void fab_peer_lose_link(struct fab_peer *peer, struct fab_link *link, int error)
{
    struct fab_channel *channel = &peer->channel;
    bool was_up = link->state == FAB_LINK_UP;
    bool was_primary = link == channel->bundle.primary;

    if (link->role == FAB_LINK_STREAM) {
        lose_stream(peer, link, error);
        return;
    }
    fab_log_link(link, was_up ? "is lost" : "did not open", error);
    fab_link_close(link);
    fab_channel_mark_busy(channel);
    /*
     * Only the requester of an extra connection treats its end as a loss, and retires it. The other
     * side cannot tell, because the requester also closes such connections on purpose.
     */
    if (link->role == FAB_LINK_EXTRA) {
        if (was_up && link->requested && !channel->closed) {
            fab_count_event(channel->context, FAB_LINKS_LOST);
            retire(peer, link);
        }
        return;
    }
    if (!was_up) {
        note_failed_attempt(peer, link, error);
        return;
    }
    break_extras_beside(peer, link, error);
    if (was_primary) {
        peer->work->connector = (struct fab_connector){0};
        fab_channel_lose_primary(channel);
    }
    /* After a goodbye, links are expected to close. */
    if (!channel->closed) {
        fab_count_event(channel->context, FAB_LINKS_LOST);
        peer->work->timers.since_loss = 0;
        peer->lost_rail = peer->last_rail = link->rail;
        retire(peer, link);
    }
    choose_primary(peer);
}

FAB_OUT_OF_LINE void fab_peer_on_link_change(struct fab_link *link)
{
    struct fab_peer *peer = fab_peer_of_link(link);
    struct fab_channel *channel = &peer->channel;

    fab_channel_mark_busy(channel);
    if (link->error == 0) {
        fab_log_link(link, "is up", 0);
        peer->departed = false;
        peer->work->timers.heard = true;
        choose_primary(peer);
    } else if (link->kind->replaceable || link->state != FAB_LINK_UP || channel->closed) {
        fab_peer_lose_link(peer, link, link->error);
    } else if (link->error == FAB_LINK_LOST_DATA) {
        fab_channel_fail(channel, FAB_CAUSE_BAD_REMOTE_BUFFER, 0);
    } else {
        fab_channel_fail(channel, FAB_CAUSE_PROVIDER, link->error);
    }
}
