/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads the kernel's statistics for the TCP socket beneath a link. The socket's round trip measures
 * the network alone, however busy the peer is, and its byte counts show progress even while a
 * packet has only partly arrived.
 */
#include "btl_fabric/link/link.h"

enum {
    MORE_THAN_KEEPALIVES = 1024,
    /* Fewer retransmissions may just be TCP testing a receiver that was slow to acknowledge. */
    LOSSES_OF_AN_OVERRUN = 4
};

void fab_link_find_socket(struct fab_link *link)
{
    if (link->kind->close_endpoint != NULL && fab_domain_uses_sockets(link->domain)) {
        /*
         * Guess the descriptor. For a link that we requested, it was the next free one when we
         * connected. For an accepted link, it is near that of the last accepted socket.
         */
        link->socket.descriptor = fab_find_socket(
            link->endpoint, link->requested ? link->socket.descriptor : link->all->last_accepted);
        if (!link->requested) {
            link->all->last_accepted = link->socket.descriptor;
        }
        link->socket.found = link->socket.descriptor >= 0;
        (void) fab_link_check_socket(link);
    }
}

/*
 * Reno is faster than BBR only on a short path that loses no packets by chance, so elsewhere BBR is
 * restored. But BBR does not slow down for losses, and so can keep flooding a switch with small
 * buffers. A short path on which that happens goes back to Reno for good.
 *
 * A stream keeps Reno on a long path too, until its first loss. Its sender waits until a push has
 * arrived, and BBR would spread each push over half a round trip.
 */
static void choose_congestion_control(struct fab_link *link, const struct fab_socket_report *report)
{
    struct fab_socket *socket = &link->socket;
    const char *replaced = link->domain->replaced_congestion;
    bool is_clean_stream = link->role == FAB_LINK_STREAM && report->retransmitted == 0;
    bool wants_system =
        (fab_link_is_distant(link) && !is_clean_stream)
        || ((report->lossy || socket->has_system_congestion) && !socket->was_flooded);

    if (replaced[0] != '\0' && wants_system != socket->has_system_congestion) {
        fab_set_congestion_control(socket->descriptor, wants_system ? replaced : "reno");
        socket->has_system_congestion = wants_system;
    }
}

bool fab_link_check_socket(struct fab_link *link)
{
    struct fab_socket *socket = &link->socket;
    struct fab_socket_report report;
    uint64_t before = socket->bytes;

    if (!socket->found || !fab_read_socket(socket->descriptor, &report)) {
        return false;
    }
    socket->round_trip = report.round_trip;
    socket->rate = report.rate;
    socket->bytes = report.bytes;
    socket->segment_size = report.segment_size;
    socket->loses_packets = report.loses_packets;
    socket->was_flooded |= report.flooded;
    socket->is_lossy = report.lossy || report.has_gaps;
    choose_congestion_control(link, &report);
    return report.bytes - before >= MORE_THAN_KEEPALIVES;
}

bool fab_link_is_overrun(struct fab_link *link)
{
    uint32_t before = link->socket.retransmitted;
    struct fab_socket_report report;

    if (!link->socket.found || !fab_read_socket(link->socket.descriptor, &report)) {
        return false;
    }
    link->socket.retransmitted = report.retransmitted;
    return report.retransmitted >= before + LOSSES_OF_AN_OVERRUN;
}
