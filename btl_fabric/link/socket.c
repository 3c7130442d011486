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
        link->socket.descriptor =
            fab_find_socket(&link->endpoint->fid, FAB_TCP_CONNECTION,
                            link->requested ? link->socket.descriptor : link->all->last_accepted);
        if (!link->requested) {
            link->all->last_accepted = link->socket.descriptor;
        }
        link->socket.found = link->socket.descriptor >= 0;
        (void) fab_link_check_socket(link);
    }
}

/*
 * A link keeps the system's congestion control, since Reno starts slowly after each pause in the
 * traffic. But Reno replaces BBR in two cases. One is a stream of ours until its first loss: BBR
 * would spread each push out by timers, while its sender waits. The other is every short path, once
 * any link has flooded a switch's buffer, because BBR does not slow down for losses.
 */
void fab_link_choose_congestion_control(struct fab_link *link)
{
    struct fab_socket *socket = &link->socket;
    char *replaced = link->domain->replaced_congestion;
    bool wants_reno =
        (link->role == FAB_LINK_STREAM && link->requested && socket->report.retransmitted == 0)
        || (link->all->were_flooded && !fab_link_is_distant(link));

    if (wants_reno != socket->wants_reno && !link->domain->context->settings.system_congestion) {
        socket->wants_reno = wants_reno;
        if (wants_reno) {
            fab_replace_bbr(socket->descriptor, replaced);
        } else if (replaced[0] != '\0') {
            fab_set_congestion_control(socket->descriptor, replaced);
        }
    }
}

bool fab_link_check_socket(struct fab_link *link)
{
    struct fab_socket *socket = &link->socket;
    uint64_t before = socket->report.bytes;

    if (!socket->found || !fab_read_socket(socket->descriptor, &socket->report)) {
        return false;
    }
    link->all->were_flooded |= socket->report.flooded;
    fab_link_choose_congestion_control(link);
    return socket->report.bytes - before >= MORE_THAN_KEEPALIVES;
}

bool fab_link_is_overrun(struct fab_link *link)
{
    uint32_t before = link->socket.retransmitted;

    link->received |= fab_link_check_socket(link);
    link->socket.retransmitted = link->socket.report.retransmitted;
    return link->socket.retransmitted >= before + LOSSES_OF_AN_OVERRUN;
}
