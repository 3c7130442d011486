/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A piece goes to the link that would finish it first, by each link's measured pace. So a slow
 * link carries its share and no more, and never holds up the end of a transfer.
 */
#include "btl_fabric/rma/lanes.h"

#include "btl_fabric/link/peer.h"

#define PIECE_SIZE (4 * FAB_MIB)
#define STRIPE_SIZE (256 * FAB_KIB)
/* Packets and heartbeats queue behind this much. */
#define IN_FLIGHT_MAX (8 * FAB_MIB)
#define STRIPED_IN_FLIGHT_MAX (2 * FAB_MIB)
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

size_t fab_piece_length(const struct fab_peer *peer, size_t rest)
{
    size_t usual = has_several_links(peer) ? STRIPE_SIZE : PIECE_SIZE;

    return fab_min(rest < usual + usual / 4 ? rest : usual, peer->link->domain->rdma_limit);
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

struct fab_link *fab_choose_lane(const struct fab_peer *peer, size_t length)
{
    struct fab_link *best = NULL;
    double best_time = 0;
    fab_time now;

    if (!has_several_links(peer)) {
        return peer->link->pace.in_flight < IN_FLIGHT_MAX ? peer->link : NULL;
    }
    now = fab_now();
    FAB_LIST_EACH (entry, &peer->links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);
        double time = time_to_finish(&link->pace, length, now);

        if (is_lane(peer, link) && (best == NULL || time < best_time)) {
            best = link;
            best_time = time;
        }
    }
    if (best == NULL || best_time == (double) PACE_LIFETIME
        || best->pace.in_flight >= STRIPED_IN_FLIGHT_MAX) {
        return NULL;
    }
    return best;
}

void fab_pace_measure(struct fab_pace *pace, size_t length, fab_time posted_at)
{
    fab_time now = fab_now();
    fab_time started_at = posted_at > pace->measured_at ? posted_at : pace->measured_at;
    double memory = started_at - pace->measured_at < PACE_LIFETIME ? PACE_MEMORY : 0;

    pace->bytes = pace->bytes * memory + (double) length;
    pace->time = pace->time * memory + (double) (now - started_at);
    pace->measured_at = now;
}
