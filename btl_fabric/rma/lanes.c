/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A piece goes to the link with room that would finish it first, by each link's measured pace,
 * unless another could finish the whole transfer sooner. So a slow link carries its share, and
 * never holds up the end.
 */
#include "btl_fabric/rma/lanes.h"

#include "btl_fabric/link/peer.h"

/* A NIC, or a copy between processes, does best with a few large pieces. */
#define LARGE_PIECE (4 * FAB_MIB)
#define STRIPE (256 * FAB_KIB)
/* A socket does best with whole TCP segments, read while they are still in the cache. */
#define SOCKET_PIECE (126 * FAB_KIB)
#define SOCKET_IN_FLIGHT (4 * SOCKET_PIECE)
/* Packets and heartbeats queue behind this much. */
#define IN_FLIGHT_MAX (8 * FAB_MIB)
#define PACE_LIFETIME (5 * FAB_SECOND)
#define PACE_MEMORY 0.875

/* Two links on one NIC are no faster than one. */
static bool is_lane(const struct fab_peer *peer, const struct fab_link *link)
{
    const struct fab_link *first = peer->link;

    return link == first
           || (link->state == FAB_LINK_UP && link->error == 0
               && peer->transport->settings.max_rails > 1
               && link->rail->nic.interface != first->rail->nic.interface);
}

static bool has_several_links(const struct fab_peer *peer)
{
    return peer->links.next != peer->links.previous;
}

static bool uses_sockets(const struct fab_link *link)
{
    return !link->domain->traits->hardware && !link->domain->traits->shared_memory;
}

size_t fab_piece_length(const struct fab_peer *peer, size_t rest)
{
    size_t usual = has_several_links(peer) ? STRIPE : LARGE_PIECE;
    size_t last = usual + usual / 4;

    if (uses_sockets(peer->link)) {
        usual = SOCKET_PIECE;
        last = STRIPE; /* each piece costs a request */
    }
    return fab_min(rest <= last ? rest : usual, peer->link->domain->rdma_limit);
}

/* Twice what the link moves in a round trip keeps it busy, and lets a distant one speed up. */
static bool is_full(const struct fab_link *link)
{
    const struct fab_pace *pace = &link->pace;

    if (pace->in_flight >= IN_FLIGHT_MAX) {
        return true;
    }
    return uses_sockets(link) && pace->in_flight >= SOCKET_IN_FLIGHT
           && (double) (pace->in_flight + SOCKET_PIECE) * pace->time
                  >= 2 * pace->bytes * (double) pace->round_trip;
}

/* In nanoseconds. A link of unknown pace gets one piece, to find out. */
static double time_to_finish(const struct fab_pace *pace, size_t length, fab_time now)
{
    bool known =
        pace->bytes > 0 && (pace->in_flight > 0 || now - pace->measured_at < PACE_LIFETIME);

    if (!known) {
        return pace->in_flight == 0 ? 0 : (double) PACE_LIFETIME;
    }
    return (double) (pace->in_flight + length) * pace->time / pace->bytes;
}

/* The lane that would finish `length` more bytes first, and when. NULL if that is unknown. */
static struct fab_link *soonest_lane(const struct fab_peer *peer, size_t length, bool with_room,
                                     double *time)
{
    struct fab_link *best = NULL;
    fab_time now = fab_now();

    *time = (double) PACE_LIFETIME;
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);
        double own = time_to_finish(&link->pace, length, now);

        if (is_lane(peer, link) && own < *time && !(with_room && is_full(link))) {
            best = link;
            *time = own;
        }
    }
    return best;
}

struct fab_link *fab_choose_lane(const struct fab_peer *peer, size_t length, size_t rest)
{
    struct fab_link *lane;
    double horizon;
    double time;

    if (!has_several_links(peer)) {
        return is_full(peer->link) ? NULL : peer->link;
    }
    (void) soonest_lane(peer, length + rest, false, &horizon);
    lane = soonest_lane(peer, length, true, &time);
    if (lane != NULL && time <= horizon) {
        return lane;
    }
    return peer->link->pace.in_flight == 0 ? peer->link : NULL;
}

void fab_pace_measure(struct fab_pace *pace, size_t length, fab_time posted_at)
{
    fab_time now = fab_now();
    fab_time started_at = posted_at > pace->measured_at ? posted_at : pace->measured_at;
    double memory = started_at - pace->measured_at < PACE_LIFETIME ? PACE_MEMORY : 0;

    pace->bytes = pace->bytes * memory + (double) length;
    pace->time = pace->time * memory + (double) (now - started_at);
    pace->measured_at = now;
    if (pace->round_trip == 0 || now - posted_at < pace->round_trip) {
        pace->round_trip = now - posted_at;
    }
}
