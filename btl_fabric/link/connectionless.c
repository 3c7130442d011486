/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Links on a domain's one reliable, connectionless endpoint (FI_EP_RDM). The hellos travel in
 * packets. The stalled writes of such a link cannot be cancelled, so no other link may take over
 * from it.
 */
#include <string.h>

#include "btl_fabric/link/link.h"

struct hello_packet {
    struct fab_wire_packet header;
    struct fab_wire_hello hello;
    uint32_t reserved;
    uint8_t address[FAB_ADDRESS_MAX]; /* the sender's address; only its real length is sent */
};

#define ADDRESS_OFFSET offsetof(struct hello_packet, address)

static_assert(sizeof(struct hello_packet) <= FAB_SMALL_PACKET, "a hello is a control packet");

static void send_hello(struct fab_link *link)
{
    const struct fab_rail *rail = link->rail;
    struct hello_packet packet = {.header = fab_link_header(link, FAB_PACKET_HELLO),
                                  .hello = link->hello};

    memcpy(packet.address, rail->address, rail->address_length);
    if (!fab_link_send_control(link, &packet, ADDRESS_OFFSET + rail->address_length, true)) {
        return;
    }
    link->hello_pending = false;
    if (link->bundle == NULL) {
        fab_link_close(link);
    } else if (link->state == FAB_LINK_ACCEPTING) {
        fab_link_establish(link);
    } else {
        /*
         * Take the link off fab_links.opening, so that it does not time out. The request cannot be
         * withdrawn once the provider has it, and the peer may accept it however late.
         */
        fab_list_remove(&link->on_stage);
    }
}

static int connect_to(struct fab_link *link, const void *address, size_t length)
{
    int status = fab_address_acquire(&link->domain->addresses, address, length, &link->address);

    if (status != 0) {
        return status;
    }
    link->endpoint = link->domain->receiver;
    link->destination = link->address->handle;
    link->hello_pending = true;
    send_hello(link);
    return 0;
}

static void accept_request(struct fab_link *link, const struct fab_link_event *request)
{
    int status = connect_to(link, request->requester, request->requester_length);

    if (status != 0) {
        fab_link_break(link, status);
    }
}

static void reject_request(struct fab_links *links, const struct fab_link_event *request,
                           const struct fab_wire_hello *answer)
{
    struct fab_link *link;

    /*
     * Do not answer a request that is not for this process, because its sender could then make us
     * send to any address.
     */
    if (answer->verdict == FAB_WRONG_PROCESS) {
        return;
    }
    link = fab_link_create(links, request->rail, NULL, FAB_LINK_ACCEPTING, FAB_LINK_MAIN);
    if (link != NULL) {
        link->remote = (struct fab_wire_link){.slot = request->hello.link_slot,
                                              .epoch = request->hello.link_epoch};
        link->hello = *answer;
        accept_request(link, request);
    }
}

static struct fab_rail *rail_of(struct fab_providers *providers, const struct fab_domain *domain)
{
    struct fab_rail *rail = providers->rails;

    while (rail->domain != domain) {
        rail++;
    }
    return rail;
}

static void read_hello(struct fab_links *links, struct fab_buffer *buffer,
                       struct fab_link_event *event)
{
    struct hello_packet *packet = (void *) buffer->bytes;

    *event = (struct fab_link_event){.kind = &fab_connectionless_kind};
    if (buffer->length <= ADDRESS_OFFSET || buffer->length > sizeof(*packet)) {
        return;
    }
    event->hello = packet->hello;
    if (packet->hello.verdict == FAB_REQUEST) {
        event->type = FAB_LINK_REQUESTED;
        event->rail = rail_of(links->providers, buffer->domain);
        event->requester = packet->address;
        event->requester_length = buffer->length - ADDRESS_OFFSET;
        return;
    }
    event->link = fab_link_find(links, packet->header.link_slot, packet->header.link_epoch);
    if (event->link != NULL && event->link->domain == buffer->domain
        && event->link->state == FAB_LINK_CONNECTING) {
        event->type = FAB_LINK_ANSWERED;
    }
}

const struct fab_link_kind fab_connectionless_kind = {
    .endpoint_type = FI_EP_RDM,
    .connect = connect_to,
    .accept = accept_request,
    .reject = reject_request,
    .read_hello = read_hello,
    .repost_hello = send_hello,
};
