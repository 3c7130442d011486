/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses the length and the lane of each chunk. A lane is a link that adds bandwidth.
 *
 * A chunk goes to the lane with room that would finish it first, by each lane's measured pace,
 * unless another lane could finish the whole transfer sooner. So a slow lane carries its share, but
 * never delays the end of the transfer.
 */
#include "btl_fabric/rma/lanes.h"

/*
 * With one lane, a chunk is what the lane moves in CHUNK_TIME, which makes its request's cost
 * negligible. More would only lengthen the queue of a slow link. The peer's requests for the
 * opposite direction wait in that queue, and the two directions would then take turns.
 */
#define CHUNK_TIME (2 * FAB_MILLISECOND)
#define LONGEST_CHUNK (4 * FAB_MIB)
/*
 * With several lanes, chunks are short, so that the lanes finish together. SOCKET_STRIPE is two TCP
 * segments, with segmentation offload.
 */
#define NIC_STRIPE (256 * FAB_KIB)
#define SOCKET_STRIPE (126 * FAB_KIB)
/* The limit on a lane's bytes in flight, since packets and keepalives queue behind them. */
#define IN_FLIGHT_MAX (8 * FAB_MIB)
#define PACE_LIFETIME (5 * FAB_SECOND)

enum {
    /* A socket's lane is never full with fewer than this many chunks in flight. */
    CHUNKS_IN_FLIGHT = 4,
    PACE_MEMORY = 8 /* each measurement reduces the earlier totals by 1/PACE_MEMORY */
};

static struct fab_link *primary(const struct fab_rma *rma)
{
    return rma->channel->bundle.primary;
}

/*
 * Whether the link may carry our chunks. A second link on the primary link's NIC may do so only if
 * it is a FAB_LINK_EXTRA that we requested and are not about to close.
 */
static bool is_lane(const struct fab_link *link)
{
    return link->role == FAB_LINK_EXTRA
               ? fab_link_is_usable(link) && link->requested && !fab_lane_of(link)->is_surplus
               : fab_link_is_main_on_its_nic(link);
}

/*
 * A link that is still connecting counts as a lane. Chunks are then kept short, so that data is
 * still left for that link when it comes up.
 */
static bool has_several_lanes(const struct fab_rma *rma)
{
    FAB_BUNDLE_EACH (link, &rma->channel->bundle) {
        if (link != primary(rma) && link->role != FAB_LINK_STREAM
            && (link->state == FAB_LINK_CONNECTING || is_lane(link))) {
            return true;
        }
    }
    return false;
}

size_t fab_chunk_length(const struct fab_rma *rma, size_t remaining)
{
    const struct fab_link *link = primary(rma);
    const struct fab_lane *lane = fab_lane_of(link);
    bool uses_sockets = fab_domain_uses_sockets(link->domain);
    size_t usual = LONGEST_CHUNK;

    if (has_several_lanes(rma)) {
        usual = uses_sockets ? SOCKET_STRIPE : NIC_STRIPE;
    } else if (uses_sockets) {
        /* A pace from a shorter time may be only the burst that a rate limiter lets through. */
        fab_time time = fab_longer(lane->time, CHUNKS_IN_FLIGHT * CHUNK_TIME);
        size_t by_pace = fab_scale(lane->bytes, CHUNK_TIME, (uint64_t) time);

        usual = fab_min(fab_max(by_pace, SOCKET_STRIPE), LONGEST_CHUNK);
    }
    /* Each chunk costs a request, so a short remainder is added to the chunk before it. */
    if (remaining > fab_max(usual + usual / 4, NIC_STRIPE)) {
        remaining = usual;
    }
    return fab_min(remaining, link->domain->rdma_limit);
}

/*
 * The time that `length` bytes take at the lane's pace, which must be known. Integer arithmetic
 * leaves the program's floating-point flags untouched.
 */
static fab_time time_to_move(const struct fab_lane *lane, size_t length)
{
    return (fab_time) fab_min(fab_scale(length, (uint64_t) lane->time, lane->bytes), INT64_MAX);
}

/*
 * Whether the lane has too much in flight to take a chunk of `length` bytes. On a socket, the limit
 * is the bytes that the lane moves in two round trips. One round trip's worth keeps the socket
 * busy, and the second lets TCP raise the rate of a distant connection.
 */
static bool is_full(const struct fab_lane *lane, size_t length)
{
    if (lane->in_flight >= IN_FLIGHT_MAX) {
        return true;
    }
    return fab_domain_uses_sockets(lane->link.domain)
           && lane->in_flight >= CHUNKS_IN_FLIGHT * fab_max(length, SOCKET_STRIPE)
           && (lane->bytes == 0
               || time_to_move(lane, lane->in_flight + length) >= 2 * lane->round_trip);
}

/*
 * How long the lane would take for its bytes in flight and `length` more. If its pace is unknown or
 * out of date, the result is 0 while the lane is empty, so that it gets one chunk to be measured
 * by, and then PACE_LIFETIME, so that soonest_lane gives it no second one.
 */
static fab_time time_to_finish(const struct fab_lane *lane, size_t length, fab_time now)
{
    bool known =
        lane->bytes > 0 && (lane->in_flight > 0 || now - lane->measured_at < PACE_LIFETIME);

    if (!known) {
        return lane->in_flight == 0 ? 0 : PACE_LIFETIME;
    }
    return time_to_move(lane, lane->in_flight + length);
}

/*
 * Returns the lane that would finish `length` more bytes first, and sets `time` to how long that
 * would take. NULL if no lane is known to finish within PACE_LIFETIME.
 */
static struct fab_link *soonest_lane(const struct fab_rma *rma, size_t length, bool with_room,
                                     fab_time *time)
{
    struct fab_link *best = NULL;
    fab_time now = fab_now();

    *time = PACE_LIFETIME;
    FAB_BUNDLE_EACH (link, &rma->channel->bundle) {
        fab_time own = time_to_finish(fab_lane_of(link), length, now);

        if (is_lane(link) && own < *time && !(with_room && is_full(fab_lane_of(link), length))) {
            best = link;
            *time = own;
        }
    }
    return best;
}

struct fab_link *fab_choose_lane(const struct fab_rma *rma, size_t length, size_t remaining)
{
    const struct fab_lane *first = fab_lane_of(primary(rma));
    struct fab_link *link;
    fab_time horizon;
    fab_time time;

    if (!has_several_lanes(rma)) {
        return is_full(first, length) ? NULL : primary(rma);
    }
    (void) soonest_lane(rma, length + remaining, false, &horizon);
    link = soonest_lane(rma, length, true, &time);
    if (link != NULL && time <= horizon) {
        return link;
    }
    return first->in_flight == 0 ? primary(rma) : NULL;
}

void fab_lane_measure(struct fab_lane *lane, const struct fab_chunk *chunk)
{
    fab_time posted_at = chunk->posted_at;
    fab_time now = fab_now();
    fab_time started_at = fab_longer(posted_at, lane->measured_at);

    if (started_at - lane->measured_at >= PACE_LIFETIME) {
        lane->bytes = 0;
        lane->time = 0;
    }
    lane->bytes += chunk->length - lane->bytes / PACE_MEMORY;
    lane->time += now - started_at - lane->time / PACE_MEMORY;
    lane->measured_at = now;
    chunk->rma->moved.bytes += chunk->length;
    chunk->rma->moved.time += fab_shorter(now - posted_at, now - chunk->rma->moved_at);
    chunk->rma->moved_at = now;
    if (lane->round_trip == 0 || now - posted_at < lane->round_trip) {
        lane->round_trip = now - posted_at;
    }
}
