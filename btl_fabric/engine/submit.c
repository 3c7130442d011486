/* SPDX-License-Identifier: BSD-3-Clause */
/* The host's calls that concern one peer. */
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/peer/route.h"
#include "btl_fabric/channel/send.h"
#include "btl_fabric/rma/region.h"
#include "btl_fabric/rma/serve.h"

static void adopt_record(struct fab_peer *peer, fab_record *record, enum fab_path path)
{
    /* Under MPI Sessions, a process comes back with new addresses. */
    if (peer->record != NULL && memcmp(peer->record->token, record->token, FAB_TOKEN_SIZE) != 0) {
        peer->departed = false;
    }
    free(peer->record);
    peer->record = record;
    peer->closing = false;
    /* A peer that has called us has chosen the path. */
    if (peer->path == FAB_PATH_SELF) {
        fab_peer_set_path(peer, path);
    }
}

struct fab_peer *fab_add_peer(struct fab_transport *transport, struct fab_name name,
                              const void *record, size_t record_size, struct fab_text *error)
{
    struct fab_text reason;
    struct fab_peer *peer;
    enum fab_path path;
    fab_record *copy;

    if (fab_name_equal(name, transport->host.name)) {
        return transport->self;
    }
    copy = fab_record_parse(record, record_size, &reason);
    if (copy == NULL || !fab_choose_path(transport, copy, &path, &reason)) {
        fab_text_set(error, "rank %u on %s cannot reach rank %u%s%s: %s", transport->host.name.rank,
                     transport->host.host_name, name.rank, copy != NULL ? " on " : "",
                     copy != NULL ? copy->host : "", reason.chars);
        free(copy);
        return NULL;
    }
    fab_lock(transport);
    peer = fab_peer_find_or_create(transport, name);
    if (peer != NULL) {
        adopt_record(peer, copy, path);
    } else {
        fab_text_set(error, "out of memory");
        free(copy);
    }
    fab_unlock(transport);
    return peer;
}

void fab_remove_peer(struct fab_peer *peer)
{
    fab_lock(peer->transport);
    if (peer->state == FAB_PEER_ACTIVE) {
        peer->closing = true;
        fab_peer_wake(peer);
    }
    fab_unlock(peer->transport);
}

struct fab_name fab_peer_name(const struct fab_peer *peer)
{
    return peer->name;
}

void fab_describe_failure(struct fab_peer *peer, struct fab_text *text)
{
    fab_lock(peer->transport);
    fab_explain_failure(peer, text);
    fab_unlock(peer->transport);
}

static int submit_send(struct fab_peer *peer, struct fab_op *op)
{
    return FAB_LIKELY(fab_message_length(&op->message) <= FAB_MESSAGE_MAX) ? fab_send_op(peer, op)
                                                                           : -FI_EMSGSIZE;
}

/* Programs take it for granted that a message to self is there at once, as with btl/self. */
FAB_OUT_OF_LINE static int send_to_self(struct fab_transport *transport,
                                        const struct fab_message *message)
{
    fab_lock(transport);
    fab_count(&transport->counters, FAB_PATH_SELF, FAB_IMMEDIATE, message->header_length);
    fab_count(&transport->counters, FAB_PATH_SELF, FAB_RECEIVED, message->header_length);
    fab_unlock(transport);
    transport->host.receive(transport->host.context, transport->self, message->tag, message->header,
                            message->header_length);
    return FAB_DONE;
}

static int submit_access(struct fab_peer *peer, struct fab_op *op)
{
    static const enum fab_method methods[] = {
        [FAB_OP_PUT] = FAB_BY_PUT, [FAB_OP_GET] = FAB_BY_GET, [FAB_OP_ATOMIC] = FAB_BY_ATOMIC};
    const struct fab_access *access = &op->access;

    if (!fab_handle_covers(&access->handle, access->address, access->length)) {
        return -FI_EACCES;
    }
    fab_count(&peer->transport->counters, peer->path, methods[op->kind], access->length);
    if (peer == peer->transport->self) {
        fab_op_finish(peer->transport, op, fab_serve_self(peer->transport, op));
    } else if (access->length > FAB_FRAMED_ACCESS_MAX) {
        fab_transfer(peer, op);
    } else {
        (void) fab_send_op(peer, op);
    }
    return FAB_PENDING;
}

int fab_submit(struct fab_peer *peer, struct fab_op *op)
{
    struct fab_transport *transport = peer->transport;
    int status = FAB_PENDING;

    if (FAB_UNLIKELY(peer == transport->self) && op->kind == FAB_OP_SEND) {
        return send_to_self(transport, &op->message);
    }
    op->peer = peer;
    op->status = 0;
    op->started = 0;
    op->finished = 0;
    fab_engage(transport);
    fab_lock(transport);
    if (FAB_LIKELY(peer->state != FAB_PEER_FAILED)) {
        status = op->kind == FAB_OP_SEND ? submit_send(peer, op) : submit_access(peer, op);
    } else {
        /* By a callback, so that the host hears of the peer first. */
        fab_op_finish(transport, op, -FI_EHOSTUNREACH);
    }
    fab_wake_sleepers(transport);
    fab_unlock(transport);
    return status;
}

bool fab_may_send_now(const struct fab_peer *peer, bool may_hold)
{
    return (!may_hold || !fab_in_burst(peer) || fab_burst_takes_riders(peer))
           && peer != peer->transport->self;
}

bool fab_send_now(struct fab_peer *peer, const struct fab_message *message)
{
    bool sent;

    fab_lock(peer->transport);
    sent = fab_send_message_now(peer, message);
    fab_wake_sleepers(peer->transport);
    fab_unlock(peer->transport);
    return sent;
}
