/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keepalives, and the deadlines that keep a job from hanging. Each link carries a packet once a
 * second, or at a longer interval that its sender has announced, even while the rank computes.
 * Silence therefore means that the peer is stopped, or that the peer or the network path to it is
 * gone. liveness.c finds out which, and pauses the timers of a stopped peer. Only time in which we
 * could have heard from the peer counts towards its timeouts.
 */
#include "btl_fabric/peer/liveness.h"
#include "btl_fabric/peer/connections.h"
#include "btl_fabric/peer/session.h"

/*
 * A run of the timers makes a system call for each link in use, so a rank with many links runs them
 * less often. The longest interval is still well below that of keepalives.
 */
#define TIMER_INTERVAL (100 * FAB_MILLISECOND)
#define TIMER_INTERVAL_PER_LINK (4 * FAB_MILLISECOND)
#define LONGEST_TIMER_INTERVAL (FAB_KEEPALIVE_INTERVAL / 2)
#define LAST_LINK_TIMEOUT (48 * FAB_SECOND)
/*
 * Added to peer_timeout so that an outage just short of it is survived. The silence lasts longer
 * than the outage: from the last keepalive before it to the first attempt to connect after it.
 */
#define GRACE (5 * FAB_SECOND / 2)
/* How long to wait for the answer to our goodbye, and for the close after the peer's goodbye. */
#define GOODBYE_TIMEOUT (5 * FAB_SECOND)
#define CLOSE_TIMEOUT (2 * FAB_SECOND)
/*
 * The most that one run adds to a timer. A longer gap means that this rank was stopped or had no
 * receive buffer, which is not the peer's fault.
 */
#define LONGEST_STEP FAB_SECOND

enum {
    LINKS_PER_QUIET_SECOND = 16,
    QUIET_MAX = 60
};

static struct fab_timed_link *timers_of(const struct fab_link *link)
{
    return FAB_CONTAINER(link, struct fab_timed_link, lane.link);
}

static bool is_overdue(const struct fab_peer *peer, fab_time waited)
{
    fab_time timeout = peer->all->context->settings.peer_timeout;

    return timeout > 0 && waited > timeout + GRACE;
}

/*
 * Sets listening->step, the time that this run adds to the timers of the domain's peers. It is 0
 * unless we could have heard from them, which is so in two cases. Either the domain was polled with
 * a receive buffer posted. Or it has received more than two packets for each of its links: a flood
 * of packets uses up every buffer before each poll ends, but the provider serves the links in turn,
 * so each peer has had its chance.
 */
static void time_domain(struct fab_peers *peers, struct fab_domain *domain, fab_time now,
                        fab_time step)
{
    struct fab_listening *listening = &peers->listening[domain->index];
    bool refuses = domain->posted_buffers == 0 && !fab_queue_empty(&domain->idle_buffers);

    listening->refused = refuses ? listening->refused + step : 0;
    listening->step = 0;
    if (domain->polls_with_room != listening->polls_with_room
        || domain->receives - listening->receives > 2 * peers->links->counts[domain->index]) {
        listening->step = fab_shorter(now - listening->listened_at, LONGEST_STEP);
        listening->listened_at = now;
        listening->polls_with_room = domain->polls_with_room;
        listening->receives = domain->receives;
    }
    fab_domain_expire(domain, now);
}

static const struct fab_listening *listening_on(const struct fab_peer *peer,
                                                const struct fab_link *link)
{
    return &peer->all->listening[link->domain->index];
}

/*
 * The seconds to add to the keepalive interval. A rank with many links sends keepalives less often,
 * but adds at most an eighth of peer_timeout.
 */
static uint8_t quiet_seconds(const struct fab_peers *peers, const struct fab_link *link)
{
    fab_time timeout = peers->context->settings.peer_timeout;
    size_t most = timeout > 0 ? fab_min((size_t) (timeout / FAB_SECOND) / 8, QUIET_MAX) : QUIET_MAX;

    return (uint8_t) fab_min(peers->links->counts[link->domain->index] / LINKS_PER_QUIET_SECOND,
                             most);
}

static void keep_alive(struct fab_peer *peer, struct fab_link *link, fab_time now)
{
    struct fab_timed_link *own = timers_of(link);
    uint8_t announced = link->quiet;

    if (own->sent_at == 0) {
        own->sent_at = now;
    }
    if (!link->sent && now - own->sent_at >= FAB_KEEPALIVE_INTERVAL + announced * FAB_SECOND) {
        link->quiet = quiet_seconds(peer->all, link);
        if (!fab_channel_send_keepalive(&peer->channel, link)) {
            link->quiet = announced;
        }
    }
    if (link->sent) {
        link->sent = false;
        own->sent_at = now;
    }
}

/*
 * How long the link may be quiet before that counts as silence: the time that the peer has
 * announced, or none while we wait for a chunk or an acknowledgement.
 */
static fab_time excused_silence(const struct fab_peer *peer, const struct fab_link *link)
{
    bool awaited =
        fab_lane_of(link)->in_flight > 0
        || (link == peer->channel.bundle.primary && peer->work->timers.unacknowledged > 0);

    return awaited ? 0 : link->remote_quiet * FAB_SECOND;
}

static void time_link(struct fab_peer *peer, struct fab_link *link, fab_time now)
{
    struct fab_channel *channel = &peer->channel;
    struct fab_timers *timers = &peer->work->timers;
    struct fab_timed_link *own = timers_of(link);
    fab_time step = timers->paused ? 0 : listening_on(peer, link)->step;

    /*
     * Count bytes that the kernel has moved as a sign of life, because on a very slow path one
     * packet can take longer than any timeout.
     */
    if ((link->sent || link->received || link->posted > 0 || own->silence > FAB_KEEPALIVE_INTERVAL
         || timers->unacknowledged > 0)
        && fab_link_check_socket(link)) {
        timers->moved |= !link->received;
        link->received = true;
    }
    own->excused = link->received ? 0 : own->excused;
    if (!link->received && own->excused < excused_silence(peer, link)) {
        own->excused += step;
        timers->excused = true;
    } else {
        own->silence = link->received ? 0 : own->silence + step;
    }
    timers->heard |= link->received;
    link->received = false;
    keep_alive(peer, link, now);
    if (is_overdue(peer, listening_on(peer, link)->refused)) {
        fab_channel_fail(channel, FAB_CAUSE_REFUSED, 0);
    } else if (!link->kind->replaceable) {
        if (is_overdue(peer, own->silence)
            && (!channel->wants_goodbye || fab_peer_awaits_messages(peer))) {
            fab_channel_fail(channel, FAB_CAUSE_SILENT, 0);
        }
    } else if (own->silence > timers->link_timeout) {
        /*
         * Double the timeout, so that a link that is merely slow is not broken again and again. An
         * extra connection does not count, as it need not be reopened.
         */
        if (link->role == FAB_LINK_MAIN) {
            timers->link_timeout = fab_shorter(2 * timers->link_timeout, LAST_LINK_TIMEOUT);
        }
        fab_link_break(link, -FI_ETIMEDOUT);
    }
}

/*
 * A stream has no keepalives, and its data may wait for a get for any time. It therefore counts as
 * silent only at the receiving end, while a receive is posted on it.
 */
static void time_stream(struct fab_peer *peer, struct fab_link *link)
{
    struct fab_timers *timers = &peer->work->timers;
    struct fab_timed_link *own = timers_of(link);
    struct fab_link *primary = peer->channel.bundle.primary;
    bool has_moved =
        (link->sent || link->received || link->posted > 0) && fab_link_check_socket(link);

    /*
     * A stream can saturate a slow path and delay the primary link's packets, so count its progress
     * as a sign of life on the primary link.
     */
    if (has_moved && primary != NULL) {
        timers->moved |= link->posted > 0 && !link->received;
        primary->received = true;
    }
    if (has_moved || link->received || link->requested || link->posted == 0) {
        own->silence = 0;
    } else if (!timers->paused) {
        own->silence += listening_on(peer, link)->step;
    }
    link->sent = link->received = false;
    if (own->silence > timers->link_timeout) {
        fab_link_break(link, -FI_ETIMEDOUT);
    }
}

/*
 * Fails the peer if a packet of its stays missing on an unordered link. An ordered link needs no
 * such timer: it has a gap only when it is lost, and the packets are then sent again.
 */
static void time_missing_packets(struct fab_peer *peer, const struct fab_channel_progress *progress,
                                 fab_time step)
{
    const struct fab_link *link = peer->channel.bundle.primary;
    struct fab_timers *timers = &peer->work->timers;

    timers->missing += step;
    if (!progress->misses_packets || timers->received != progress->received || link == NULL
        || link->kind->ordered) {
        timers->received = progress->received;
        timers->missing = 0;
    } else if (is_overdue(peer, timers->missing)) {
        fab_channel_fail(&peer->channel, FAB_CAUSE_PACKETS_LOST, 0);
    }
}

/*
 * Fails the peer if a transfer has `waited` too long. If the peer has been silent for all that
 * time, it is left to be reported as silent instead.
 */
static void check_deadline(struct fab_peer *peer, fab_time waited, bool is_posted)
{
    const struct fab_link *link = peer->channel.bundle.primary;
    int refusal = !is_posted && link != NULL ? link->last_post_error : 0;

    if (is_overdue(peer, waited) && peer->work->timers.silence + FAB_KEEPALIVE_INTERVAL < waited) {
        fab_channel_fail(&peer->channel, refusal != 0 ? FAB_CAUSE_REFUSED : FAB_CAUSE_STALLED,
                         refusal);
    }
}

/*
 * Whether the present time counts towards the deadlines of transfers. It does not while the peer is
 * not ready, bytes are moving slowly, or our own queue is full. Nor does it during an outage, which
 * is timed as silence.
 */
static bool transfers_can_move(const struct fab_peer *peer,
                               const struct fab_channel_progress *progress)
{
    const struct fab_link *link = peer->channel.bundle.primary;

    return !progress->peer_not_ready && !peer->work->timers.moved
           && (link != NULL ? link->domain->posted < link->domain->post_limit
                            : peer->work->timers.heard);
}

/*
 * Times the oldest packet and chunk, as keepalives show that a link is up but not that data moves.
 */
static void time_transfers(struct fab_peer *peer, const struct fab_channel_progress *progress,
                           fab_time step)
{
    struct fab_timers *timers = &peer->work->timers;
    bool chunk_is_posted;
    fab_time chunk_wait;

    step = transfers_can_move(peer, progress) ? step : 0;
    timers->unacknowledged += step;
    if (!progress->awaits_ack || timers->acknowledged != progress->acknowledged) {
        timers->acknowledged = progress->acknowledged;
        timers->unacknowledged = 0;
    }
    check_deadline(peer, timers->unacknowledged, progress->oldest_is_posted);
    chunk_wait = fab_rma_time_oldest_chunk(&peer->work->rma, step, &chunk_is_posted);
    check_deadline(peer, chunk_wait, chunk_is_posted);
}

/* Whether we have waited long enough for a peer that needs nothing more from us. */
static bool may_abandon(const struct fab_peer *peer, fab_time now)
{
    const struct fab_peers *peers = peer->all;
    fab_time silence = peer->work->timers.silence;

    if (!fab_peer_may_be_missed(peer)) {
        return now - peers->job_ended_at > GOODBYE_TIMEOUT;
    }
    return (is_overdue(peer, silence) || (peers->draining && silence > GOODBYE_TIMEOUT))
           && (peer->departed || (peer->channel.wants_goodbye && !fab_peer_awaits_messages(peer)));
}

static void check_silence(struct fab_peer *peer, fab_time now)
{
    if (peer->state == FAB_PEER_CLOSING) {
        if (peer->work->timers.silence > CLOSE_TIMEOUT) {
            fab_peer_move(peer, FAB_SESSION_ENDS);
        }
    } else if (may_abandon(peer, now)) {
        fab_peer_move(peer, FAB_SESSION_ABANDONED);
    } else if (is_overdue(peer, peer->work->timers.silence)) {
        fab_channel_fail(&peer->channel,
                         peer->remote_session != 0 ? FAB_CAUSE_SILENT : FAB_CAUSE_UNANSWERED, 0);
    }
}

static void time_peer(struct fab_peer *peer, fab_time now, fab_time step)
{
    struct fab_channel *channel = &peer->channel;
    struct fab_channel_progress progress = fab_channel_progress(channel);
    struct fab_timers *timers = &peer->work->timers;

    if (channel->bundle.primary != NULL) {
        step = listening_on(peer, channel->bundle.primary)->step;
    } else {
        /* An attempt to connect may be due. */
        fab_channel_mark_busy(channel);
    }
    fab_channel_set_listening(channel, step > 0);
    step = timers->paused ? 0 : step;
    fab_connections_expire(peer, now);
    FAB_BUNDLE_EACH (link, &channel->bundle) {
        if (fab_link_is_usable(link) && link->role == FAB_LINK_STREAM) {
            time_stream(peer, link);
        } else if (fab_link_is_usable(link)) {
            time_link(peer, link, now);
        }
    }
    fab_channel_size_window(channel);
    timers->silence = timers->heard ? 0 : timers->silence + (timers->excused ? 0 : step);
    fab_liveness_consider(peer);
    timers->since_loss += step;
    if (timers->since_loss > LAST_LINK_TIMEOUT && timers->heard) {
        timers->link_timeout = FAB_FIRST_LINK_TIMEOUT;
    }
    time_missing_packets(peer, &progress, step);
    time_transfers(peer, &progress, step);
    timers->heard = timers->moved = timers->excused = false;
    check_silence(peer, now);
}

static fab_time timer_interval(const struct fab_links *links)
{
    fab_time interval = 0;

    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        interval += (fab_time) links->counts[i] * TIMER_INTERVAL_PER_LINK;
    }
    return fab_shorter(fab_longer(interval, TIMER_INTERVAL), LONGEST_TIMER_INTERVAL);
}

void fab_peers_run_timers(struct fab_peers *peers, fab_time now)
{
    fab_time step = fab_shorter(now - peers->timers_ran_at, LONGEST_STEP);

    FAB_ASSERT_LOCKED(peers->context);
    if (step < timer_interval(peers->links)) {
        return;
    }
    peers->timers_ran_at = now;
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (peers->providers->domains[i] != NULL) {
            time_domain(peers, peers->providers->domains[i], now, step);
        }
    }
    FAB_LIST_EACH (entry, &peers->active) {
        time_peer(FAB_CONTAINER(entry, struct fab_peer, on_active), now, step);
    }
    fab_links_expire(peers->links, step);
}
