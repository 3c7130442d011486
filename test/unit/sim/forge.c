/* SPDX-License-Identifier: BSD-3-Clause */
/* Forged packets, and a caller that speaks to the simulated libfabric directly. */
#include "test/unit/sim/forge.h"

#include <string.h>

#include "test/unit/sim/objects.h"

#define ANSWER_TIME (5 * FAB_MILLISECOND)

struct fab_wire_hello sim_honest_request(unsigned from, unsigned to)
{
    const struct fab_transport *listener = world.ranks[to].transport;
    struct fab_wire_hello call = {.version = FAB_WIRE_VERSION,
                                  .domain = FAB_SHM_DOMAIN + 1,
                                  .session = world.ranks[from].peers[to]->session,
                                  .from = world.ranks[from].transport->context.process.name,
                                  .to = listener->context.process.name};

    memcpy(call.token, listener->providers.record->token, sizeof(call.token));
    return call;
}

struct fab_wire_packet sim_honest_header(unsigned from, unsigned to, uint8_t flags)
{
    const struct fab_peer *peer = world.ranks[from].peers[to];

    return (struct fab_wire_packet){.version = FAB_WIRE_VERSION,
                                    .flags = flags,
                                    .link_epoch = peer->channel.bundle.primary->remote.epoch,
                                    .link_slot = peer->channel.bundle.primary->remote.slot,
                                    .sequence = peer->channel.outbox.next_sequence,
                                    .ack = peer->channel.inbox.expected,
                                    .credit = peer->channel.inbox.credit,
                                    .secret = peer->channel.bundle.primary->remote_secret};
}

static struct fab_rail *first_rail(unsigned rank)
{
    return &world.ranks[rank].transport->providers.rails[0];
}

static void forge_on(const struct fab_domain *domain, const void *bytes, size_t length)
{
    fill_receive((struct endpoint *) domain->receiver, (struct queue *) domain->completions, bytes,
                 length);
}

void sim_forge_packet(unsigned to, const void *bytes, size_t length)
{
    forge_on(first_rail(to)->domain, bytes, length);
}

void sim_forge_datagram(unsigned to, const void *bytes, size_t length)
{
    forge_on(world.ranks[to].transport->providers.datagrams, bytes, length);
}

static enum fab_verdict verdict_in(struct fid_eq *events)
{
    const struct queue *queue = (struct queue *) events;
    const struct entry *entry = FAB_CONTAINER(queue->entries.next, struct entry, on_queue);

    if (fab_list_empty(&queue->entries) || entry->length < sizeof(struct fab_wire_hello)) {
        return FAB_REQUEST;
    }
    return entry->data[offsetof(struct fab_wire_hello, verdict)];
}

static enum fab_verdict call_connected(const struct fab_rail *rail, const void *bytes,
                                       size_t length)
{
    struct fi_info *info = info_for(network.provider, SIM_HOSTS_MAX - 1, 0);
    struct fid_eq *events;
    struct fid_ep *endpoint;
    enum fab_verdict verdict;

    SIM_REQUIRE(open_events(NULL, NULL, &events, NULL) == 0);
    SIM_REQUIRE(open_endpoint(NULL, info, &endpoint, NULL) == 0);
    SIM_REQUIRE(fi_ep_bind(endpoint, &events->fid, 0) == 0);
    SIM_REQUIRE(fi_connect(endpoint, rail->address, bytes, length) == 0);
    sim_run_for(ANSWER_TIME);
    verdict = verdict_in(events);
    fi_close(&endpoint->fid);
    fi_close(&events->fid);
    fi_freeinfo(info);
    return verdict;
}

/* Any answer is read straight from the network, because the calling endpoint never receives it. */
static enum fab_verdict call_connectionless(unsigned to, const void *bytes, size_t length)
{
    struct fab_wire_packet header = {.version = FAB_WIRE_VERSION, .flags = FAB_PACKET_HELLO};
    struct fi_info *info = info_for(network.provider, SIM_HOSTS_MAX - 1, 0);
    uint8_t packet[2 * FAB_SMALL_PACKET + sizeof(struct address)];
    uint8_t *end = mempcpy(packet, &header, sizeof(header));
    struct fid_ep *ep;
    const struct endpoint *endpoint;
    const struct parcel *answer;

    SIM_REQUIRE(length <= FAB_SMALL_PACKET && open_endpoint(NULL, info, &ep, NULL) == 0);
    endpoint = (struct endpoint *) ep;
    end = mempcpy(end, bytes, length);
    end = mempcpy(end, &(uint32_t){0}, sizeof(uint32_t));
    end = mempcpy(end, endpoint->address.bytes, endpoint->address.length);
    sim_forge_packet(to, packet, (size_t) (end - packet));
    sim_run_for(ANSWER_TIME);
    answer = first_parcel_for(endpoint);
    fi_close(&ep->fid);
    fi_freeinfo(info);
    return answer != NULL ? answer->bytes[sizeof(header) + offsetof(struct fab_wire_hello, verdict)]
                          : FAB_REQUEST;
}

enum fab_verdict sim_forge_request(unsigned to, const void *bytes, size_t length)
{
    world.stride = FAB_MICROSECOND;
    return first_rail(to)->domain->connected ? call_connected(first_rail(to), bytes, length)
                                             : call_connectionless(to, bytes, length);
}
