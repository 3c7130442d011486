/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Recovers from lost packets sooner than TCP's timeout would. An overdue datagram is sent again on
 * its link, and a lone TCP segment is followed by a keepalive.
 */
#include "btl_fabric/channel/datagram.h"
#include "btl_fabric/channel/outbox.h"

/*
 * A datagram is overdue after this time plus two round trips. The time is long because a peer
 * acknowledges nothing while it computes.
 */
#define TIMEOUT (2 * FAB_MILLISECOND)

/*
 * Resends the datagrams that were sealed by `time`, and returns their number. Only the oldest
 * FAB_DATAGRAMS_IN_FLIGHT packets can be datagrams.
 */
static unsigned resend_from_before(struct fab_channel *channel, fab_time time)
{
    struct fab_node *node = channel->outbox.sealed.head;
    unsigned count = 0;

    for (int i = 0; i < FAB_DATAGRAMS_IN_FLIGHT && node != channel->outbox.unposted; i++) {
        struct fab_packet *packet = FAB_CONTAINER(node, struct fab_packet, buffer.node);

        if (packet->is_datagram && packet->sealed_at <= time) {
            count++;
            packet->flags |= FAB_PACKET_ACK_NOW;
            if (!fab_outbox_post_packet(channel, packet)) {
                fab_outbox_rewind(channel);
                fab_channel_mark_busy(channel);
                break;
            }
        }
        node = node->next;
    }
    return count;
}

void fab_channel_tick_datagrams(struct fab_link *link, fab_time now)
{
    struct fab_channel *channel = fab_channel_of_link(link);
    fab_time timeout = TIMEOUT + 2 * link->socket.report.round_trip;
    enum fab_datagram_step step;

    FAB_ASSERT(link == channel->bundle.primary);
    step = fab_link_tick_datagrams(link, resend_from_before(channel, now - timeout), now);
    if (step == FAB_DATAGRAMS_END) {
        (void) resend_from_before(channel, INT64_MAX);
        channel->inbox.ack_now = true;
        fab_channel_mark_busy(channel);
    } else if (step == FAB_DATAGRAMS_PROBE) {
        fab_datagram_send_probe(channel);
    }
}

/*
 * TCP notices a lost segment at once if another follows it. But if only one is in flight, it allows
 * for a delayed acknowledgement, and waits 200 ms. A keepalive supplies that other segment.
 */
void fab_channels_probe_tails(struct fab_links *links)
{
    FAB_LIST_EACH (entry, &links->exposed) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_stage);
        struct fab_socket_report now = {0};

        if (fab_link_is_usable(link) && fab_read_socket(link->socket.descriptor, &now)
            && now.in_flight == 1) {
            (void) fab_channel_send_keepalive(fab_channel_of_link(link), link);
        }
        if (now.in_flight <= 1) {
            fab_list_remove(entry);
        }
    }
}
