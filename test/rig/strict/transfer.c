/* SPDX-License-Identifier: BSD-3-Clause */
/* Moves the data, as late and as far out of order as the profile allows. */

/*
 * Reads and writes travel as packets too. That lets the target check each key and range itself,
 * and hold a write back after the initiator has been told that it is complete.
 */

#include "test/rig/strict/objects.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DELAY = 8,
    LATE_WRITE_DELAY = 32
};

static enum packet_kind kind_of(const struct request *request)
{
    if (request->action == FI_SEND) {
        return PACKET_SEND;
    }
    return request->action == FI_READ ? PACKET_READ : PACKET_WRITE;
}

/* The buffer is read only now, so a client that reuses it too early sends the wrong bytes. */
static void transmit(const struct operation *op)
{
    const struct request *request = &op->request;
    struct packet_header header = {
        .kind = kind_of(request),
        .wants_reply = request->action == FI_READ || (request->flags & FI_DELIVERY_COMPLETE),
        .operation = op->serial,
        .key = request->key,
        .address = request->remote_address,
        .length = request->buffer.iov_len,
    };

    wire_send(op->ep->wire, op->peer, packet_new(&header, request->buffer.iov_base));
}

void strict_transmit_due(struct strict_ep *ep)
{
    struct operation *op = NULL;

    while ((op = TAILQ_FIRST(&ep->tx.waiting)) && op->due <= strict_now(ep->domain)) {
        TAILQ_REMOVE(&ep->tx.waiting, op, in_stage);
        transmit(op);
    }
}

static struct operation *find_unfinished(const struct strict_ep *ep, uint64_t serial)
{
    struct operation *op = TAILQ_FIRST(&ep->domain->operations);

    while (op && op->serial != serial) {
        op = TAILQ_NEXT(op, in_domain);
    }
    return op && !op->finished ? op : NULL;
}

static void on_sent(void *owner, const struct packet_header *header, bool failed)
{
    if (header->kind == PACKET_REPLY || (header->wants_reply && !failed)) {
        return;
    }
    struct operation *op = find_unfinished(owner, header->operation);
    if (op) {
        strict_finish(op, failed ? FI_ENOTCONN : 0);
    }
}

static bool must_follow(const struct packet_header *later, const struct packet_header *earlier)
{
    static const uint64_t order[PACKET_REPLY + 1][PACKET_REPLY + 1] = {
        [PACKET_SEND] = {FI_ORDER_SAS, FI_ORDER_SAW, FI_ORDER_SAR},
        [PACKET_WRITE] = {FI_ORDER_WAS, FI_ORDER_WAW, FI_ORDER_WAR},
        [PACKET_READ] = {FI_ORDER_RAS, FI_ORDER_RAW, FI_ORDER_RAR},
    };

    return wire_same_address(later->source, earlier->source)
           && (strict_profile()->order & order[later->kind][earlier->kind]);
}

static void on_arrived(void *owner, struct packet *packet)
{
    struct strict_ep *ep = owner;
    const struct packet *earlier = NULL;

    packet->due = strict_soon(ep->domain, MOST_DELAY);
    if (packet->header.kind == PACKET_WRITE && !packet->header.wants_reply) {
        packet->due += LATE_WRITE_DELAY;
    }
    TAILQ_FOREACH(earlier, &ep->delayed, link)
    {
        if (earlier->due > packet->due && must_follow(&packet->header, &earlier->header)) {
            packet->due = earlier->due;
        }
    }
    TAILQ_INSERT_TAIL(&ep->delayed, packet, link);
}

struct wire *strict_open_wire(struct strict_ep *ep)
{
    return wire_open(ep->domain->info->domain_attr->name, strict_profile()->max_message,
                     (struct wire_events){.owner = ep, .sent = on_sent, .arrived = on_arrived});
}

static void reply(struct strict_ep *ep, const struct packet_header *to, const void *data)
{
    struct packet_header header = {
        .kind = PACKET_REPLY,
        .operation = to->operation,
        .length = data ? to->length : 0,
    };

    if (to->wants_reply) {
        wire_send(ep->wire, to->source, packet_new(&header, data));
    }
}

static void fill_buffer(const struct operation *op, const struct packet *packet, size_t length)
{
    if (length > 0) {
        memcpy(op->request.buffer.iov_base, packet->payload, length);
    }
}

static void act_on(struct strict_ep *ep, struct packet *packet)
{
    const struct packet_header *header = &packet->header;
    struct operation *op = NULL;

    switch (header->kind) {
    case PACKET_SEND:
        TAILQ_INSERT_TAIL(&ep->unexpected, packet, link);
        return;
    case PACKET_WRITE:
        memcpy(strict_mr_for_remote(ep, header), packet->payload, header->length);
        reply(ep, header, NULL);
        break;
    case PACKET_READ:
        reply(ep, header, strict_mr_for_remote(ep, header));
        break;
    default:
        op = find_unfinished(ep, header->operation);
        if (op) {
            fill_buffer(op, packet, header->length);
            strict_finish(op, 0);
        }
    }
    free(packet);
}

static void receive(struct operation *op, const struct packet *packet)
{
    size_t room = op->request.buffer.iov_len;

    op->received = packet->header.length < room ? packet->header.length : room;
    op->overflow = packet->header.length - op->received;
    fill_buffer(op, packet, op->received);
    reply(op->ep, &packet->header, NULL);
    strict_finish(op, op->overflow ? FI_ETRUNC : 0);
}

static void match_receives(struct strict_ep *ep)
{
    struct packet *next = NULL;
    struct operation *op = NULL;

    for (struct packet *packet = TAILQ_FIRST(&ep->unexpected);
         packet && (op = TAILQ_FIRST(&ep->rx.waiting)); packet = next) {
        next = TAILQ_NEXT(packet, link);
        TAILQ_REMOVE(&ep->unexpected, packet, link);
        TAILQ_REMOVE(&ep->rx.waiting, op, in_stage);
        receive(op, packet);
        free(packet);
    }
}

void strict_progress(struct strict_ep *ep)
{
    ep->full_refusals = 0;
    strict_transmit_due(ep);
    wire_poll(ep->wire);

    uint64_t now = strict_now(ep->domain);
    for (struct packet *packet = TAILQ_FIRST(&ep->delayed), *next = NULL; packet; packet = next) {
        next = TAILQ_NEXT(packet, link);
        if (packet->due <= now) {
            TAILQ_REMOVE(&ep->delayed, packet, link);
            act_on(ep, packet);
        }
    }
    match_receives(ep);
}
