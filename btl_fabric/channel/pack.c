/* SPDX-License-Identifier: BSD-3-Clause */
/* The frames of each kind of operation. */
#include "btl_fabric/channel/pack.h"

#include "btl_fabric/channel/send.h"
#include "btl_fabric/rma/region.h"

static void seal_if_open(struct fab_peer *peer)
{
    if (peer->outbox.open != NULL) {
        fab_outbox_seal(peer);
    }
}

static size_t body_limit(const struct fab_peer *peer)
{
    return peer->packet_limit - FAB_FRAME_OVERHEAD;
}

static void copy_range(uint8_t *to, const struct fab_message *message, size_t offset, size_t length)
{
    if (offset < message->header_length) {
        size_t part = fab_min(length, message->header_length - offset);

        memcpy(to, (const uint8_t *) message->header + offset, part);
        to += part;
        offset += part;
        length -= part;
    }
    if (length > 0) {
        memcpy(to, (const uint8_t *) message->payload + (offset - message->header_length), length);
    }
}

/* What the open packet has room for, unless that is too little to be worth a frame. */
static size_t fragment_limit(const struct fab_peer *peer)
{
    const struct fab_packet *open = peer->outbox.open;
    size_t start = open != NULL ? fab_frame_end(open->length, sizeof(struct fab_wire_fragment)) : 0;

    if (open != NULL && start + FAB_SMALL_PACKET <= open->limit) {
        return open->limit - start;
    }
    return body_limit(peer) - sizeof(struct fab_wire_fragment);
}

static bool pack_fragments(struct fab_peer *peer, struct fab_op *op, bool batching)
{
    const struct fab_message *message = &op->message;
    size_t total = fab_message_length(message);

    while (op->started < total) {
        size_t length = fab_min(total - op->started, fragment_limit(peer));
        struct fab_wire_fragment *fragment = fab_add_frame(peer, FAB_FRAME_FRAGMENT, message->tag,
                                                           sizeof(*fragment) + length, batching);

        if (fragment == NULL) {
            return false;
        }
        *fragment =
            (struct fab_wire_fragment){.total = (uint32_t) total, .offset = (uint32_t) op->started};
        copy_range((uint8_t *) (fragment + 1), message, op->started, length);
        op->started += length;
    }
    return true;
}

/* The frame ends its packet, and its payload follows from the caller's memory. */
static bool pack_borrowed(struct fab_peer *peer, const struct fab_message *message)
{
    struct fab_wire_frame *frame;
    uint8_t *body;

    seal_if_open(peer);
    body = fab_add_frame(peer, FAB_FRAME_MESSAGE, message->tag, message->header_length, false);
    if (body == NULL) {
        return false;
    }
    memcpy(body, message->header, message->header_length);
    frame = (struct fab_wire_frame *) (void *) body - 1;
    frame->length = (uint32_t) fab_message_length(message);
    peer->outbox.open->flags |= FAB_PACKET_TRAILER;
    peer->outbox.open->parts[1] =
        (struct iovec){.iov_base = message->payload, .iov_len = message->payload_length};
    return true;
}

static bool pack_send(struct fab_peer *peer, struct fab_op *op, bool batching)
{
    if (op->started > 0 || fab_message_length(&op->message) > body_limit(peer)) {
        return pack_fragments(peer, op, batching);
    }
    return fab_is_zero_copy(peer, &op->message) ? pack_borrowed(peer, &op->message)
                                                : fab_pack_message(peer, &op->message, batching);
}

static bool pack_put(struct fab_peer *peer, struct fab_op *op, bool batching)
{
    const struct fab_access *access = &op->access;

    do {
        struct fab_wire_target *target;
        size_t length = fab_min(access->length - op->started, body_limit(peer) - sizeof(*target));

        target = fab_add_frame(peer, FAB_FRAME_PUT, 0, sizeof(*target) + length, batching);
        if (target == NULL) {
            return false;
        }
        *target = fab_target_of(access, op->started);
        if (length > 0) {
            memcpy(target + 1, (const uint8_t *) access->local + op->started, length);
        }
        op->started += length;
    } while (op->started < access->length);
    return true;
}

static bool pack_get(struct fab_peer *peer, const struct fab_access *access, bool batching)
{
    struct fab_wire_get *get = fab_add_frame(peer, FAB_FRAME_GET, 0, sizeof(*get), batching);

    if (get != NULL) {
        *get = (struct fab_wire_get){.target = fab_target_of(access, 0), .length = access->length};
    }
    return get != NULL;
}

static bool pack_atomic(struct fab_peer *peer, const struct fab_access *access, bool batching)
{
    struct fab_wire_atomic *atomic =
        fab_add_frame(peer, FAB_FRAME_ATOMIC, 0, sizeof(*atomic), batching);

    if (atomic != NULL) {
        *atomic = fab_atomic_request(access);
    }
    return atomic != NULL;
}

/* The region is looked up each time, as it may have been deregistered while the reply waited. */
static bool pack_reply(struct fab_peer *peer, struct fab_op *op, bool batching)
{
    const struct fab_reply *reply = &op->reply;
    const uint8_t *source = (const uint8_t *) &reply->value;

    if (reply->source.secret != 0) {
        source = fab_region_resolve(peer->transport, &reply->source, reply->length,
                                    FAB_ACCESS_REMOTE_READ);
    }
    if (source == NULL) {
        fab_peer_fail(peer, FAB_CAUSE_BAD_ACCESS, 0);
        return false;
    }
    do {
        size_t length = fab_min(reply->length - op->started, body_limit(peer));
        void *body = fab_add_frame(peer, FAB_FRAME_REPLY, 0, length, batching);

        if (body == NULL) {
            return false;
        }
        memcpy(body, source + op->started, length);
        op->started += length;
    } while (op->started < reply->length);
    return true;
}

static bool pack_retire(struct fab_peer *peer, struct fab_wire_link link)
{
    struct fab_wire_link *body = fab_add_frame(peer, FAB_FRAME_RETIRE, 0, sizeof(link), false);

    if (body != NULL) {
        *body = link;
    }
    return body != NULL;
}

static bool pack_probe(struct fab_peer *peer, const struct fab_probe *probe)
{
    struct fab_wire_get *body =
        fab_add_frame(peer, FAB_FRAME_PROBE, probe->writes, sizeof(*body), false);

    if (body != NULL) {
        *body = probe->range;
    }
    return body != NULL;
}

bool fab_pack(struct fab_peer *peer, struct fab_op *op, bool batching)
{
    bool may_ask = peer->outbox.awaiting_count < FAB_AWAITING_MAX;

    switch (op->kind) {
    case FAB_OP_SEND:
        return pack_send(peer, op, batching);
    case FAB_OP_PUT:
        return pack_put(peer, op, batching);
    case FAB_OP_GET:
        return may_ask && pack_get(peer, &op->access, batching);
    case FAB_OP_ATOMIC:
        return may_ask && pack_atomic(peer, &op->access, batching);
    case FAB_OP_REPLY:
        return pack_reply(peer, op, batching);
    case FAB_OP_PROBE:
        return pack_probe(peer, &op->probe);
    default:
        return pack_retire(peer, op->retired);
    }
}

static void await_ack(struct fab_packet *packet, struct fab_op *op)
{
    packet->flags |= FAB_PACKET_ACK_NOW;
    fab_queue_push(&packet->done_on_ack, &op->node);
}

void fab_await_completion(struct fab_peer *peer, struct fab_op *op)
{
    struct fab_transport *transport = peer->transport;
    struct fab_outbox *outbox = &peer->outbox;

    if (op->kind == FAB_OP_GET || op->kind == FAB_OP_ATOMIC) {
        fab_queue_push(&outbox->awaiting, &op->node);
        outbox->awaiting_count++;
    } else if (op->kind == FAB_OP_PUT || op->kind == FAB_OP_RETIRE) {
        await_ack(outbox->open, op);
    } else if (op->kind == FAB_OP_REPLY || op->kind == FAB_OP_PROBE) {
        fab_op_finish(transport, op, 0);
    } else if (outbox->open != NULL && outbox->open->parts[1].iov_len > 0) {
        fab_count(&transport->counters, peer->path, FAB_ZERO_COPY,
                  fab_message_length(&op->message));
        await_ack(outbox->open, op);
        fab_outbox_seal(peer);
    } else {
        fab_count(&transport->counters, peer->path, FAB_BATCHED, fab_message_length(&op->message));
        fab_op_finish(transport, op, 0);
    }
}

bool fab_pack_goodbye(struct fab_peer *peer)
{
    struct fab_outbox *outbox = &peer->outbox;

    if (fab_add_frame(peer, FAB_FRAME_GOODBYE, 0, 0, false) == NULL) {
        return false;
    }
    outbox->open->flags |= FAB_PACKET_ACK_NOW;
    outbox->closed = true;
    outbox->said_goodbye = true;
    return true;
}
