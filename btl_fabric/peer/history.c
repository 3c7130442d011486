/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps statistics on the links to a peer. Loss and congestion are known only for sockets. */
#include <linux/tcp.h>
#include <netinet/in.h>

#include "btl_fabric/peer/peer.h"

/* Each update multiplies the recent counts by this factor, so that they cover a few seconds. */
#define FADING 0.9F
/* A socket counts as congested when its round trip exceeds twice its shortest by this much. */
#define QUEUEING_DELAY (5 * FAB_MILLISECOND)

enum {
    MORE_THAN_KEEPALIVES = 1024,
    LOSSES_LEAST = 5,
    /* With fewer unacknowledged segments than this, the cause may be a delayed ACK, not a queue. */
    QUEUED_SEGMENTS = 8,
    LAPSES_FORGIVEN = 2
};

struct reading {
    struct fab_socket_totals totals;
    fab_time delay; /* the longest round trip of a socket whose data queues in the network */
};

static void read_socket(const struct fab_link *link, struct reading *reading)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof(info);
    fab_time delay;

    if (!link->socket.found || !fab_link_is_usable(link)
        || getsockopt(link->socket.descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) != 0) {
        return;
    }
    reading->totals.bytes += info.tcpi_bytes_acked;
    reading->totals.busy_microseconds += info.tcpi_busy_time - info.tcpi_rwnd_limited;
    reading->totals.segments += info.tcpi_data_segs_out;
    reading->totals.retransmitted += info.tcpi_total_retrans;
    reading->totals.needless += info.tcpi_dsack_dups;
    delay = info.tcpi_rtt * FAB_MICROSECOND;
    if ((info.tcpi_notsent_bytes > 0 || info.tcpi_unacked >= QUEUED_SEGMENTS)
        && delay >= 2 * link->socket.report.round_trip + QUEUEING_DELAY) {
        reading->delay = fab_longer(reading->delay, delay);
    }
}

/* The increase, or 0 for a decrease: the totals over the sockets fall when a link closes. */
static uint64_t rise(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

static void note_losses(struct fab_history *history, const struct fab_socket_totals *totals)
{
    uint64_t segments = rise(history->totals.segments, totals->segments);
    uint64_t retransmitted = rise(history->totals.retransmitted, totals->retransmitted);
    uint64_t needless = rise(history->totals.needless, totals->needless);

    history->segments += segments;
    history->retransmitted = rise(needless, history->retransmitted + retransmitted);
    history->recent_segments += (float) segments;
    history->recent_losses += (float) retransmitted - (float) needless;
}

static void note_congestion(struct fab_history *history, const struct reading *reading,
                            fab_time step)
{
    uint64_t bytes = rise(history->totals.bytes, reading->totals.bytes);
    uint64_t busy = rise(history->totals.busy_microseconds, reading->totals.busy_microseconds);

    if (reading->delay > 0 && bytes >= MORE_THAN_KEEPALIVES
        && (fab_time) busy * FAB_MICROSECOND >= step / 2) {
        history->lapses = 0;
        /*
         * In the first congested step, set congested_for to a token 1 ns and count nothing else.
         * That step includes bytes from before the congestion began, which would distort the rate.
         */
        if (history->congested_for == 0) {
            history->congested_for = 1;
            return;
        }
        history->congested += step;
        history->bytes_while_congested += bytes;
        history->congested_for += step;
        history->congested_bytes += bytes;
        history->delay = reading->delay;
    }
}

bool fab_peer_update_history(struct fab_peer *peer, fab_time step)
{
    struct fab_history *history = &peer->work->history;
    const struct fab_link *primary = peer->channel.bundle.primary;
    uint64_t own_bytes = peer->channel.bytes_sent + peer->channel.bytes_read;
    uint64_t socket_bytes = 0;
    struct reading reading = {0};
    bool moved;

    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        socket_bytes += link->socket.report.bytes;
    }
    moved = own_bytes != history->own_bytes
            || rise(history->socket_bytes, socket_bytes) >= MORE_THAN_KEEPALIVES;
    history->own_bytes = own_bytes;
    history->socket_bytes = socket_bytes;
    history->recent_segments *= FADING;
    history->recent_losses *= FADING;
    if (primary != NULL && primary->socket.report.round_trip > 0) {
        history->round_trip = primary->socket.report.round_trip;
    }
    if (history->lapses++ > LAPSES_FORGIVEN) {
        history->congested_for = 0;
        history->congested_bytes = 0;
    }
    if (moved || fab_peer_has_data_in_flight(peer)) {
        FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
            read_socket(link, &reading);
        }
        note_losses(history, &reading.totals);
        note_congestion(history, &reading, step);
        history->totals = reading.totals;
    }
    return moved;
}

bool fab_peer_has_data_in_flight(const struct fab_peer *peer)
{
    return peer->state == FAB_PEER_ACTIVE
           && (fab_channel_progress(&peer->channel).awaits_ack
               || fab_channel_has_backlog(&peer->channel) || !fab_rma_is_idle(&peer->work->rma));
}

static uint64_t microseconds(fab_time time)
{
    return (uint64_t) (time / FAB_MICROSECOND);
}

void fab_peer_describe_links(const struct fab_peer *peer, struct fab_link_status *status)
{
    struct fab_peer_work *work = peer->work;
    const struct fab_history *history = &work->history;
    bool is_posted;

    *status = (struct fab_link_status){
        .peer = peer->name.rank,
        .bytes = peer->channel.bytes_sent + peer->channel.bytes_read,
        .round_trip_us = microseconds(history->round_trip),
        .timed_bytes = work->rma.moved.bytes,
        .timed_us = microseconds(work->rma.moved.time),
        .congested = fab_milliseconds(history->congested),
        .segments = history->segments,
        .retransmitted = history->retransmitted,
    };
    /*
     * Only chunks are timed, not packets. A congested link runs at its limit, though, so use the
     * rate during congestion if that covers more bytes.
     */
    if (history->bytes_while_congested > status->timed_bytes) {
        status->timed_bytes = history->bytes_while_congested;
        status->timed_us = microseconds(history->congested);
    }
    if (peer->state != FAB_PEER_ACTIVE) {
        return;
    }
    status->silent_for = fab_milliseconds(work->timers.silence);
    status->stuck_for = fab_milliseconds(fab_longer(
        work->timers.unacknowledged, fab_rma_time_oldest_chunk(&work->rma, 0, &is_posted)));
    if (history->congested_for >= FAB_MILLISECOND) {
        status->congested_for = fab_milliseconds(history->congested_for);
        status->rate = 1000 * history->congested_bytes / status->congested_for;
        status->delay_us = microseconds(history->delay);
    }
    if (history->recent_losses >= LOSSES_LEAST && history->recent_segments >= 1) {
        status->loss_permille =
            fab_min((size_t) (1000 * history->recent_losses / history->recent_segments), 1000);
    }
}
