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
        link->socket.has_system_congestion = link->domain->replaced_congestion[0] == '\0';
        (void) fab_link_check_socket(link);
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
    socket->bytes = report.bytes;
    socket->segment_size = report.segment_size;
    socket->loses_packets = report.loses_packets;
    /*
     * Reno recovers from a loss by a segment in each round trip, which is quick enough only on a
     * short path. There it also overruns a switch less than BBR does, so losses are no reason to
     * restore the system's choice.
     */
    if (!socket->has_system_congestion && fab_link_is_distant(link)) {
        fab_set_congestion_control(socket->descriptor, link->domain->replaced_congestion);
        socket->has_system_congestion = true;
    }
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
