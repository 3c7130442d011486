/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends and hears hello packets. */
#include "btl_fabric/link/connectionless.h"

#include <string.h>

#include "btl_fabric/peer/handshake.h"

/* The sender's address follows. */
struct greeting {
    struct fab_wire_packet header;
    struct fab_wire_hello hello;
    uint32_t reserved;
};

static_assert(sizeof(struct greeting) + FAB_ADDRESS_MAX <= FAB_SMALL_PACKET, "a hello is small");

static int post_hello(struct fab_link *link)
{
    struct fab_pool *pool = &link->domain->transport->pool;
    struct fab_packet *packet = fab_pool_take(pool, FAB_PACKET_CONTROL, true);
    struct greeting greeting = {.header = {.version = FAB_WIRE_VERSION,
                                           .flags = FAB_PACKET_HELLO,
                                           .link_epoch = link->remote.epoch,
                                           .link_slot = link->remote.slot},
                                .hello = link->hello};
    int status;

    if (packet == NULL) {
        return -FI_EAGAIN;
    }
    memcpy(packet->bytes, &greeting, sizeof(greeting));
    memcpy(packet->bytes + sizeof(greeting), link->rail->address, link->rail->address_length);
    packet->length = (uint32_t) sizeof(greeting) + link->rail->address_length;
    packet->flags = FAB_PACKET_HELLO;
    status = fab_link_send(link, packet);
    if (status != 0) {
        fab_pool_give(pool, packet);
    }
    return status;
}

static void try_hello(struct fab_link *link)
{
    int status = post_hello(link);

    if (status != 0) {
        fab_link_post_failed(link, status);
        return;
    }
    link->hello_pending = false;
    if (link->peer == NULL) {
        fab_link_close(link);
    } else if (link->state == FAB_LINK_ACCEPTING) {
        fab_link_up(link);
    } else {
        /* The peer may accept at any time from now on, so this call cannot time out. */
        fab_list_remove(&link->on_transport);
    }
}

int fab_connectionless_greet(struct fab_link *link, const void *address, size_t length)
{
    int status = fab_address_acquire(link->domain, address, length, &link->address);

    if (status != 0) {
        return status;
    }
    link->endpoint = link->domain->receiver;
    link->destination = link->address->handle;
    link->hello_pending = true;
    try_hello(link);
    return 0;
}

void fab_retry_hellos(struct fab_transport *transport)
{
    FAB_LIST_EACH (entry, &transport->opening_links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_transport);

        if (link->hello_pending && link->error == 0) {
            try_hello(link);
        }
    }
}

static struct fab_rail *rail_of(struct fab_domain *domain)
{
    struct fab_rail *rail = domain->transport->rails;

    while (rail->domain != domain) {
        rail++;
    }
    return rail;
}

static void answer_call(struct fab_rail *rail, const struct fab_wire_hello *call,
                        const void *address, size_t length)
{
    struct fab_wire_hello answer;
    struct fab_link *link = fab_admit(rail, call, sizeof(*call), &answer);
    int status;

    /* A stranger gets no answer, as that would send to any address it names. */
    if (answer.verdict == FAB_WRONG_PROCESS) {
        return;
    }
    if (link == NULL) {
        link = fab_link_create(rail, NULL, FAB_LINK_ACCEPTING);
        if (link == NULL) {
            return;
        }
        link->remote = (struct fab_wire_link){.slot = call->link_slot, .epoch = call->link_epoch};
        link->hello = answer;
    }
    status = fab_connectionless_greet(link, address, length);
    if (status != 0) {
        fab_link_break(link, status);
    }
}

FAB_COLD void fab_connectionless_hear(struct fab_domain *domain, const uint8_t *packet,
                                      size_t length)
{
    const struct greeting *greeting = (const void *) packet;
    struct fab_link *link;

    if (length <= sizeof(*greeting) || length > sizeof(*greeting) + FAB_ADDRESS_MAX) {
        return;
    }
    if (greeting->hello.verdict == FAB_REQUEST) {
        answer_call(rail_of(domain), &greeting->hello, greeting + 1, length - sizeof(*greeting));
        return;
    }
    link =
        fab_link_find(domain->transport, greeting->header.link_slot, greeting->header.link_epoch);
    if (link != NULL && link->domain == domain && link->state == FAB_LINK_CONNECTING) {
        fab_hear_answer(link, &greeting->hello, sizeof(greeting->hello));
    }
}
