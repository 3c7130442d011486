/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries packets as plain messages of the software provider. */

#include "test/rig/strict/wire.h"

#include "test/rig/strict/real.h"
#include "test/rig/strict/support.h"

#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECEIVE_BUFFERS = 16,
    EVENTS_PER_POLL = 64
};

struct route {
    struct wire_address to;
    fi_addr_t address;
    bool refused; /* since the last poll; later packets must not overtake the refused one */
};

struct wire {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_cq *cq;
    struct fid_av *av;
    struct fid_ep *ep;
    struct wire_address self;
    struct wire_events events;
    struct route *routes;
    size_t route_count;
    struct packet_list waiting, in_flight;
    size_t buffer_size;
    unsigned char *buffers;
};

static void must(ssize_t status, const char *call)
{
    if (status < 0) {
        strict_breach("internal", "software provider: %s: %s", call, fi_strerror((int) -status));
    }
}
#define MUST(call) must(call, #call)

static size_t payload_size(const struct packet_header *header)
{
    return header->kind == PACKET_READ ? 0 : header->length;
}

struct packet *packet_new(const struct packet_header *header, const void *payload)
{
    struct packet *packet = strict_alloc(sizeof(*packet) + payload_size(header));

    packet->header = *header;
    if (payload) {
        memcpy(packet->payload, payload, payload_size(header));
    }
    return packet;
}

void packet_list_free(struct packet_list *list)
{
    for (struct packet *packet = TAILQ_FIRST(list), *next = NULL; packet; packet = next) {
        next = TAILQ_NEXT(packet, link);
        free(packet);
    }
    TAILQ_INIT(list);
}

static void post_buffer(struct wire *wire, void *buffer)
{
    MUST(fi_recv(wire->ep, buffer, wire->buffer_size, NULL, FI_ADDR_UNSPEC, buffer));
}

static void open_endpoint(struct wire *wire, struct fi_info *info)
{
    struct fi_cq_attr cq_attr = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
    struct fi_av_attr av_attr = {.type = FI_AV_TABLE};
    struct sockaddr_in name;
    size_t size = sizeof(name);

    MUST(real_fabric(info->fabric_attr, &wire->fabric, NULL));
    MUST(fi_domain(wire->fabric, info, &wire->domain, NULL));
    MUST(fi_cq_open(wire->domain, &cq_attr, &wire->cq, NULL));
    MUST(fi_av_open(wire->domain, &av_attr, &wire->av, NULL));
    MUST(fi_endpoint(wire->domain, info, &wire->ep, NULL));
    MUST(fi_ep_bind(wire->ep, &wire->cq->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_ep_bind(wire->ep, &wire->av->fid, 0));
    MUST(fi_enable(wire->ep));
    MUST(fi_getname(&wire->ep->fid, &name, &size));
    wire->self = (struct wire_address){WIRE_MARK, name.sin_port, name.sin_addr.s_addr};
}

struct wire *wire_open(const char *interface, size_t max_payload, struct wire_events events)
{
    struct fi_info *info = real_carriers(interface);
    if (!info) {
        return NULL;
    }

    struct wire *wire = strict_alloc(sizeof(*wire));
    wire->events = events;
    TAILQ_INIT(&wire->waiting);
    TAILQ_INIT(&wire->in_flight);
    open_endpoint(wire, info);
    fi_freeinfo(info);

    wire->buffer_size = sizeof(struct packet_header) + max_payload;
    wire->buffers = strict_resize(NULL, RECEIVE_BUFFERS * wire->buffer_size);
    for (size_t i = 0; i < RECEIVE_BUFFERS; i++) {
        post_buffer(wire, wire->buffers + i * wire->buffer_size);
    }
    return wire;
}

void wire_close(struct wire *wire)
{
    MUST(fi_close(&wire->ep->fid));
    MUST(fi_close(&wire->av->fid));
    MUST(fi_close(&wire->cq->fid));
    MUST(fi_close(&wire->domain->fid));
    MUST(fi_close(&wire->fabric->fid));
    packet_list_free(&wire->waiting);
    packet_list_free(&wire->in_flight);
    free(wire->routes);
    free(wire->buffers);
    free(wire);
}

struct wire_address wire_address(const struct wire *wire)
{
    return wire->self;
}

bool wire_same_address(struct wire_address a, struct wire_address b)
{
    return a.host == b.host && a.port == b.port;
}

static size_t find_route(struct wire *wire, struct wire_address to)
{
    for (size_t i = 0; i < wire->route_count; i++) {
        if (wire_same_address(wire->routes[i].to, to)) {
            return i;
        }
    }

    struct sockaddr_in name = {.sin_family = AF_INET, .sin_port = to.port, .sin_addr = {to.host}};
    struct route route = {.to = to};
    MUST(fi_av_insert(wire->av, &name, 1, &route.address, 0, NULL));
    wire->routes = strict_resize(wire->routes, (wire->route_count + 1) * sizeof(route));
    wire->routes[wire->route_count] = route;
    return wire->route_count++;
}

static void try_send(struct wire *wire, struct packet *packet)
{
    struct route *route = &wire->routes[packet->route];
    size_t size = sizeof(packet->header) + payload_size(&packet->header);

    /*
     * Retry after any refusal. A peer that is gone is refused for ever, as on the real providers.
     */
    if (route->refused || fi_send(wire->ep, &packet->header, size, NULL, route->address, packet)) {
        route->refused = true;
        return;
    }
    TAILQ_REMOVE(&wire->waiting, packet, link);
    TAILQ_INSERT_TAIL(&wire->in_flight, packet, link);
}

void wire_send(struct wire *wire, struct wire_address to, struct packet *packet)
{
    packet->header.source = wire->self;
    packet->route = find_route(wire, to);
    TAILQ_INSERT_TAIL(&wire->waiting, packet, link);
    try_send(wire, packet);
}

static void retry_waiting(struct wire *wire)
{
    for (size_t i = 0; i < wire->route_count; i++) {
        wire->routes[i].refused = false;
    }
    for (struct packet *packet = TAILQ_FIRST(&wire->waiting), *next = NULL; packet; packet = next) {
        next = TAILQ_NEXT(packet, link);
        try_send(wire, packet);
    }
}

static void handle_completion(struct wire *wire, void *context, bool failed)
{
    size_t offset = (uintptr_t) context - (uintptr_t) wire->buffers;

    if (offset < RECEIVE_BUFFERS * wire->buffer_size) {
        if (!failed) {
            struct packet_header header;
            memcpy(&header, context, sizeof(header));
            wire->events.arrived(wire->events.owner,
                                 packet_new(&header, (char *) context + sizeof(header)));
        }
        post_buffer(wire, context);
    } else if (context) {
        struct packet *packet = context;
        TAILQ_REMOVE(&wire->in_flight, packet, link);
        wire->events.sent(wire->events.owner, &packet->header, failed);
        free(packet);
    }
}

void wire_poll(struct wire *wire)
{
    struct fi_cq_msg_entry entries[EVENTS_PER_POLL];
    ssize_t count = fi_cq_read(wire->cq, entries, EVENTS_PER_POLL);

    for (ssize_t i = 0; i < count; i++) {
        handle_completion(wire, entries[i].op_context, false);
    }
    if (count == -FI_EAVAIL) {
        struct fi_cq_err_entry error = {0};
        MUST(fi_cq_readerr(wire->cq, &error, 0));
        handle_completion(wire, error.op_context, true);
    }
    retry_waiting(wire);
}
