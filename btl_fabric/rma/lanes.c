/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A chunk goes to the link with room that would finish it first, by each link's measured pace,
 * unless another could finish the whole transfer sooner. So a slow link carries its share, and
 * never holds up the end.
 */
#include "btl_fabric/rma/lanes.h"

#define STRIPE (256 * FAB_KIB)
#define TWO_SEGMENTS (126 * FAB_KIB) /* of TCP, with offload */
/* Packets and keepalives queue behind this much. */
#define IN_FLIGHT_MAX (8 * FAB_MIB)
#define PACE_LIFETIME (5 * FAB_SECOND)

enum {
    PACE_MEMORY = 8 /* each measurement fades the earlier ones by one part in so many */
};

static const struct {
    size_t chunk;
    size_t in_flight; /* a distant link gets more */
} fills[] = {
    /* A NIC, or a copy between processes, does best with a few large chunks. */
    [FAB_FILL_DIRECT] = {4 * FAB_MIB, IN_FLIGHT_MAX},
    [FAB_FILL_STRIPED] = {STRIPE, IN_FLIGHT_MAX},
    /* A socket gets whichever of these two it finds faster; see link/depth.h. */
    [FAB_FILL_SHALLOW] = {TWO_SEGMENTS, 4 * TWO_SEGMENTS},
    [FAB_FILL_DEEP] = {FAB_MIB, 4 * FAB_MIB},
    /* With a stream each way, requests queue behind data, and the deeper end starves the other. */
    [FAB_FILL_DUPLEX] = {2 * TWO_SEGMENTS, 12 * TWO_SEGMENTS},
};

static struct fab_link *primary(const struct fab_rma *rma)
{
    return rma->channel->bundle.primary;
}

/* A second link on one NIC is a lane only if it was opened to be one. */
static bool is_lane(const struct fab_link *link)
{
    return link->extra ? fab_link_is_usable(link) && link->requested && !link->surplus
                       : fab_link_is_first_on_its_nic(link);
}

/* One that is still opening counts, so that a large chunk does not take its share. */
static bool has_several_lanes(const struct fab_rma *rma)
{
    FAB_BUNDLE_EACH (link, &rma->channel->bundle) {
        if (link != primary(rma) && (link->state == FAB_LINK_CONNECTING || is_lane(link))) {
            return true;
        }
    }
    return false;
}

static enum fab_fill fill_by_depth(const struct fab_link *link)
{
    return link->depth.deep ? FAB_FILL_DEEP : FAB_FILL_SHALLOW;
}

/* Stripes must be short, so that the links end together. */
enum fab_fill fab_choose_fill(const struct fab_rma *rma)
{
    if (!fab_domain_uses_sockets(primary(rma)->domain)) {
        return has_several_lanes(rma) ? FAB_FILL_STRIPED : FAB_FILL_DIRECT;
    }
    if (has_several_lanes(rma)) {
        return FAB_FILL_SHALLOW;
    }
    return rma->awaited_gets > 1 ? FAB_FILL_DUPLEX : fill_by_depth(primary(rma));
}

/* Each chunk costs a request, so a short end goes with the chunk before it. */
size_t fab_chunk_length(const struct fab_rma *rma, size_t remaining)
{
    size_t usual = fills[fab_choose_fill(rma)].chunk;
    size_t last = fab_max(usual + usual / 4, STRIPE);

    return fab_min(remaining <= last ? remaining : usual, primary(rma)->domain->rdma_limit);
}

/* One range is kept for the trailer. */
bool fab_chunk_has_room(const struct fab_rma *rma, const struct fab_chunk *chunk, size_t length)
{
    size_t whole = chunk->length + length;

    return fab_domain_uses_sockets(primary(rma)->domain)
           && chunk->part_count + 1 < fab_min(primary(rma)->domain->range_limit, FAB_CHUNK_PARTS)
           && fab_chunk_length(rma, whole) == whole;
}

/* At the link's pace, which must be known. Integers leave the program's floating-point flags be. */
static fab_time time_to_move(const struct fab_pace *pace, size_t length)
{
    return (fab_time) fab_min(fab_scale(length, (uint64_t) pace->time, pace->bytes), INT64_MAX);
}

/* Twice what the link moves in a round trip keeps it busy, and lets a distant one speed up. */
static bool is_full(const struct fab_rma *rma, const struct fab_link *link)
{
    const struct fab_pace *pace = &link->pace;
    enum fab_fill fill = fab_choose_fill(rma);

    if (pace->in_flight >= IN_FLIGHT_MAX) {
        return true;
    }
    return pace->in_flight >= fills[fill].in_flight
           && (pace->bytes == 0
               || time_to_move(pace, pace->in_flight + fills[fill].chunk) >= 2 * pace->round_trip);
}

/* A link of unknown pace gets one chunk, to find out. */
static fab_time time_to_finish(const struct fab_pace *pace, size_t length, fab_time now)
{
    bool known =
        pace->bytes > 0 && (pace->in_flight > 0 || now - pace->measured_at < PACE_LIFETIME);

    if (!known) {
        return pace->in_flight == 0 ? 0 : PACE_LIFETIME;
    }
    return time_to_move(pace, pace->in_flight + length);
}

/* The lane that would finish `length` more bytes first, and when. NULL if that is unknown. */
static struct fab_link *soonest_lane(const struct fab_rma *rma, size_t length, bool with_room,
                                     fab_time *time)
{
    struct fab_link *best = NULL;
    fab_time now = fab_now();

    *time = PACE_LIFETIME;
    FAB_BUNDLE_EACH (link, &rma->channel->bundle) {
        fab_time own = time_to_finish(&link->pace, length, now);

        if (is_lane(link) && own < *time && !(with_room && is_full(rma, link))) {
            best = link;
            *time = own;
        }
    }
    return best;
}

struct fab_link *fab_choose_lane(const struct fab_rma *rma, size_t length, size_t remaining)
{
    struct fab_link *lane;
    fab_time horizon;
    fab_time time;

    if (!has_several_lanes(rma)) {
        return is_full(rma, primary(rma)) ? NULL : primary(rma);
    }
    (void) soonest_lane(rma, length + remaining, false, &horizon);
    lane = soonest_lane(rma, length, true, &time);
    if (lane != NULL && time <= horizon) {
        return lane;
    }
    return primary(rma)->pace.in_flight == 0 ? primary(rma) : NULL;
}

void fab_lane_measure(struct fab_link *link, const struct fab_chunk *chunk)
{
    struct fab_pace *pace = &link->pace;
    fab_time posted_at = chunk->posted_at;
    fab_time now = fab_now();
    fab_time started_at = posted_at > pace->measured_at ? posted_at : pace->measured_at;

    if (started_at - pace->measured_at >= PACE_LIFETIME) {
        pace->bytes = 0;
        pace->time = 0;
    }
    pace->bytes += chunk->length - pace->bytes / PACE_MEMORY;
    pace->time += now - started_at - pace->time / PACE_MEMORY;
    pace->measured_at = now;
    chunk->rma->moved.bytes += chunk->length;
    chunk->rma->moved.time += fab_shorter(now - posted_at, now - chunk->rma->moved_at);
    chunk->rma->moved_at = now;
    if (pace->round_trip == 0 || now - posted_at < pace->round_trip) {
        pace->round_trip = now - posted_at;
    }
    if (chunk->fill == fill_by_depth(link)) {
        fab_depth_measure(&link->depth, chunk->length, now - started_at);
    }
}
