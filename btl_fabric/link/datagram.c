/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sends a TCP link's small packets as UDP datagrams. A datagram costs the kernel far less than a
 * TCP segment, and its loss costs one tick instead of TCP's 200 ms.
 *
 * A TCP link that exchanges small packets with its peer becomes a user of the process's UDP port,
 * and announces the port in each header. Each end then sends probes, and starts sending datagrams
 * only when the other end reports that a probe has arrived. A link whose datagrams go unanswered
 * stops using them, for longer each time, so a firewall or a peer that is busy computing costs
 * almost nothing.
 *
 * A network may treat UDP worse than TCP. To detect that, a datagram is now and then raced against
 * a copy sent on the link; the repeat of an overdue datagram counts as such a copy too. A receiver
 * that gets the copy well before the datagram stops using datagrams for a while, on all its links.
 * They share the network, and each would otherwise stall the job to learn the same.
 */
#include <rdma/fi_cm.h>
#include <string.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/link/link.h"

#define RACE_INTERVAL (20 * FAB_MILLISECOND)
#define PAUSE_AFTER_LOST_RACE FAB_SECOND
/* Long data counts against the small packets once, and once more for each this many bytes. */
#define BYTES_LIKE_A_PACKET (16 * FAB_KIB)

enum {
    DATAGRAM_MAX = 1472, /* what Ethernet carries */
    SMALL_PACKETS_BEFORE_UDP = 16,
    /*
     * Each datagram sent adds 1 to the link's `score`. Each one that is overdue or that the
     * provider refuses subtracts RESEND_COST, because sending it again on the link costs about as
     * much as that many datagrams save. A link whose score is below 0 stops using datagrams for a
     * while.
     */
    RESEND_COST = 8,
    FIRST_SCORE = 4 * RESEND_COST,
    MOST_SCORE = 32 * RESEND_COST,
    IDLE_TICKS = 256,
    MOST_LEAD = 256,
    /*
     * A race starts this many datagrams after the tick that schedules it. The tick interrupts the
     * traffic, so any queue in the network drains, and a race held at once would miss the delay
     * that the queue causes.
     */
    DATAGRAMS_BEFORE_RACE = 8,
    /*
     * A datagram has lost its race if it is this many polls behind its copy. The copy is sent
     * second, so the margin need only allow for the order in which TCP and UDP are polled.
     */
    POLLS_OF_A_LOST_RACE = 3,
    /*
     * The port is still polled for this many ticks after its last use, because a peer goes on
     * sending datagrams until it learns that we have stopped.
     */
    HOT_TICKS = 16
};

static struct fab_domain *domain_of(const struct fab_link *link)
{
    return link->all->providers->datagrams;
}

/*
 * Polling the port delays the packets of every link a little, so it is worthwhile only while small
 * packets are most of the process's traffic.
 */
static void note_small_packet(struct fab_datagram_port *port)
{
    port->lead_of_small += port->lead_of_small < MOST_LEAD;
}

void fab_link_note_long_data(struct fab_link *link, size_t length)
{
    unsigned *lead = &link->all->datagrams.lead_of_small;

    *lead -= (unsigned) fab_min(*lead, 1 + length / BYTES_LIKE_A_PACKET);
}

/* Becoming a user of the port */

/*
 * Where ranks share a core, a message waits for its receiver's turn, and not for the network. A
 * second socket to poll would only make every rank's turn longer.
 */
static bool may_become_user(const struct fab_link *link)
{
    const struct fab_context *context = link->domain->context;
    const struct fab_datagram_port *port = &link->all->datagrams;
    fab_time now = fab_now();

    return link->socket.found && context->settings.datagrams && context->crowding == 1
           && port->lead_of_small >= SMALL_PACKETS_BEFORE_UDP && !port->unavailable
           && port->user_count < FAB_DATAGRAM_PEERS
           && (port->rail == NULL || port->rail == link->rail) && !fab_is_paused(&port->pause, now)
           && !fab_is_paused(&link->datagrams.pause, now);
}

FAB_COLD static void become_user(struct fab_link *link)
{
    struct fab_datagram_port *port = &link->all->datagrams;
    struct fab_datagrams *own = &link->datagrams;

    own->exchanges = 0;
    if (may_become_user(link)) {
        port->rail = link->rail;
        port->users[port->user_count++] = link;
        own->is_user = true;
        own->score = FIRST_SCORE;
        own->idle_ticks = own->probe_ticks = 0;
    }
}

void fab_link_note_exchange(struct fab_link *link)
{
    note_small_packet(&link->all->datagrams);
    if (!link->datagrams.is_user
        && FAB_UNLIKELY(++link->datagrams.exchanges == SMALL_PACKETS_BEFORE_UDP)) {
        become_user(link);
    }
}

static void forget_address(struct fab_link *link)
{
    if (link->datagrams.address != NULL) {
        fab_address_release(&domain_of(link)->addresses, link->datagrams.address);
        link->datagrams.address = NULL;
    }
    link->datagrams.limit = 0;
}

void fab_link_end_datagrams(struct fab_link *link)
{
    struct fab_datagram_port *port = &link->all->datagrams;

    for (unsigned i = 0; link->datagrams.is_user; i++) {
        FAB_ASSERT(i < port->user_count);
        if (port->users[i] == link) {
            port->users[i] = port->users[--port->user_count];
            link->datagrams.is_user = false;
        }
    }
    forget_address(link);
    link->datagrams.port = 0;
    link->datagrams.heard = link->datagrams.overtaken.is_awaited = false;
}

/* Receiving */

/* TCP's header is longer than UDP's, so a datagram of segment_size bytes also fits the path. */
static size_t longest_datagram(const struct fab_link *link)
{
    return fab_min(fab_min(DATAGRAM_MAX, domain_of(link)->inject_limit),
                   link->socket.report.segment_size);
}

static void set_limit(struct fab_link *link)
{
    struct fab_datagrams *own = &link->datagrams;

    own->limit = own->address != NULL && own->remote_heard ? (uint16_t) longest_datagram(link) : 0;
}

FAB_COLD static void hear_change(struct fab_link *link, const struct fab_wire_packet *header)
{
    struct fab_datagrams *own = &link->datagrams;

    if (own->remote_port != header->datagram_port) {
        forget_address(link);
    }
    own->remote_port = header->datagram_port;
    own->remote_heard = (header->datagram_flags & FAB_HEARS_DATAGRAMS) != 0;
    own->probe_ticks = 0;
    set_limit(link);
}

/*
 * The delay is counted in polls, not in time, because a receiver that was not polling has not been
 * kept waiting.
 */
static bool has_lost_race(const struct fab_link *link)
{
    const struct fab_overtaken *overtaken = &link->datagrams.overtaken;

    return overtaken->is_awaited
           && domain_of(link)->polls_with_room - overtaken->polls >= POLLS_OF_A_LOST_RACE;
}

FAB_COLD void fab_link_note_overtaken(struct fab_link *link, uint32_t sequence)
{
    if (link->datagrams.port != 0 && !link->datagrams.overtaken.is_awaited) {
        link->datagrams.overtaken = (struct fab_overtaken){
            .is_awaited = true, .sequence = sequence, .polls = domain_of(link)->polls_with_room};
    }
}

void fab_link_update_datagram_state(struct fab_link *link, const struct fab_buffer *packet)
{
    const struct fab_wire_packet *header = (const void *) packet->bytes;
    struct fab_datagrams *own = &link->datagrams;

    if (fab_link_came_as_datagram(link, packet)) {
        if (FAB_UNLIKELY(own->overtaken.is_awaited) && header->sequence == own->overtaken.sequence
            && (header->flags & FAB_PACKET_DATA) != 0 && !has_lost_race(link)) {
            own->overtaken.is_awaited = false;
        }
        own->heard = own->port != 0;
        own->idle_ticks = 0;
        link->all->datagrams.hot_ticks = HOT_TICKS;
    }
    if (FAB_UNLIKELY(own->remote_port != header->datagram_port
                     || own->remote_heard
                            != ((header->datagram_flags & FAB_HEARS_DATAGRAMS) != 0))) {
        hear_change(link, header);
    }
}

/* Sending */

bool fab_link_send_datagram(struct fab_link *link, const void *bytes, size_t length)
{
    struct fab_datagrams *own = &link->datagrams;
    struct fab_domain *domain = domain_of(link);

    FAB_ASSERT(length <= own->limit && own->is_user);
    if (FAB_UNLIKELY(fi_inject(domain->receiver, bytes, length, own->address->handle) != 0)) {
        own->score = (int16_t) (own->score < 0 ? own->score : own->score - RESEND_COST);
        return false;
    }
    own->score = (int16_t) (own->score + (own->score < MOST_SCORE));
    own->idle_ticks = 0;
    note_small_packet(&link->all->datagrams);
    domain->empty_polls = link->domain->empty_polls = 0;
    fab_count_event(domain->context, FAB_DATAGRAMS_SENT);
    return true;
}

void fab_link_send_probe(struct fab_link *link, const struct fab_wire_packet *header)
{
    uint8_t probe[DATAGRAM_MAX] = {0};

    memcpy(probe, header, sizeof(*header));
    (void) fi_inject(domain_of(link)->receiver, probe,
                     fab_max(longest_datagram(link), sizeof(*header)),
                     link->datagrams.address->handle);
}

/* Ticks */

FAB_COLD static bool open_port(struct fab_links *links)
{
    struct fab_datagram_port *port = &links->datagrams;
    struct fab_text error;

    if (fab_providers_open_datagrams(links->providers, port->rail, &error) == 0) {
        return true;
    }
    fab_log(&links->providers->context->process, FAB_LOG_CHOICES, "not using datagrams: %s",
            error.chars);
    port->unavailable = true;
    while (port->user_count > 0) {
        fab_link_end_datagrams(port->users[0]);
    }
    return false;
}

bool fab_links_tick_datagrams(struct fab_links *links, fab_time now)
{
    struct fab_datagram_port *port = &links->datagrams;

    port->hot_ticks -= port->hot_ticks > 0;
    if (links->providers->datagrams == NULL) {
        return port->user_count > 0 && open_port(links);
    }
    fab_domain_expire(links->providers->datagrams, now);
    return false;
}

/*
 * Takes the IP address from the TCP connection, and only the port from the peer's announcement, so
 * that the peer cannot make us send to another host.
 */
static void find_address(struct fab_link *link)
{
    struct sockaddr_storage address = {0};
    size_t length = sizeof(address);

    if (fi_getpeer(link->endpoint, &address, &length) == 0) {
        fab_ip_set_port(&address, link->datagrams.remote_port);
        (void) fab_address_acquire(&domain_of(link)->addresses, &address, length,
                                   &link->datagrams.address);
    }
}

static bool is_power_of_two(unsigned number)
{
    return (number & (number - 1)) == 0;
}

/*
 * A lost race counts only if TCP is not losing packets too. Each loss costs TCP 200 ms, so on a
 * lossy path datagrams are still the better way.
 */
static bool does_worse_than_link(struct fab_link *link)
{
    if (!has_lost_race(link)) {
        return false;
    }
    link->datagrams.overtaken.is_awaited = false;
    link->received |= fab_link_check_socket(link);
    return !link->socket.report.loses_packets;
}

enum fab_datagram_step fab_link_tick_datagrams(struct fab_link *link, unsigned overdue,
                                               fab_time now)
{
    struct fab_datagram_port *port = &link->all->datagrams;
    struct fab_datagrams *own = &link->datagrams;
    bool is_idle;

    FAB_ASSERT(own->is_user && domain_of(link) != NULL);
    own->score = (int16_t) (own->score - RESEND_COST * (int) overdue);
    if (does_worse_than_link(link)) {
        fab_begin_pause(&port->pause, PAUSE_AFTER_LOST_RACE, now);
    }
    is_idle = ++own->idle_ticks > IDLE_TICKS;
    if (own->score < 0 || is_idle || port->lead_of_small == 0 || fab_is_paused(&port->pause, now)) {
        if (own->score < 0 || (is_idle && own->limit == 0)) {
            fab_begin_pause(&own->pause, FAB_SHORT_PAUSE, now);
        }
        fab_link_end_datagrams(link);
        return FAB_DATAGRAMS_END;
    }
    own->port = link->all->providers->datagram_port;
    /*
     * Do not race while TCP loses packets: a lost copy would hold up the repeats of lost datagrams,
     * which use the same connection.
     */
    if (now - own->raced_at >= RACE_INTERVAL && own->until_race == 0
        && !link->socket.report.loses_packets) {
        own->until_race = DATAGRAMS_BEFORE_RACE;
        own->raced_at = now;
    }
    if (own->heard) {
        port->hot_ticks = HOT_TICKS;
    }
    if (own->address == NULL && own->remote_port != 0) {
        find_address(link);
    }
    set_limit(link);
    if (own->address == NULL || own->remote_heard) {
        return FAB_DATAGRAMS_GO_ON;
    }
    own->probe_ticks += own->probe_ticks < UINT16_MAX;
    return is_power_of_two(own->probe_ticks) ? FAB_DATAGRAMS_PROBE : FAB_DATAGRAMS_GO_ON;
}
