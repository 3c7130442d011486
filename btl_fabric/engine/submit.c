/* SPDX-License-Identifier: BSD-3-Clause */
/* The send path: the application adds peers, registers memory, and submits operations. */
#include <stdlib.h>

#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/poll.h"
#include "btl_fabric/engine/progress.h"
#include "btl_fabric/engine/tick_state.h"

/* Peers and memory */

struct fab_peer *fab_add_peer(struct fab_transport *transport, struct fab_name name,
                              const void *record, size_t record_size, struct fab_text *error)
{
    const struct fab_process *process = &transport->context.process;
    struct fab_text reason;
    struct fab_peer *peer;
    enum fab_path path;
    fab_record *copy;

    if (fab_name_equal(name, process->name)) {
        return transport->self;
    }
    copy = fab_record_parse(record, record_size, &reason);
    if (copy == NULL || !fab_choose_path(&transport->providers, copy, &path, &reason)) {
        fab_text_set(error, "rank %u on %s cannot reach rank %u%s%s: %s", process->name.rank,
                     process->host_name, name.rank, copy != NULL ? " on " : "",
                     copy != NULL ? copy->host : "", reason.chars);
        free(copy);
        return NULL;
    }
    fab_lock(transport);
    peer = fab_peer_find_or_create(&transport->peers, name);
    if (peer != NULL) {
        fab_peer_set_record(peer, copy, path);
    } else {
        fab_text_set(error, "out of memory");
        free(copy);
    }
    fab_unlock(transport);
    return peer;
}

void fab_remove_peer(struct fab_peer *peer)
{
    fab_lock(fab_transport_of(peer));
    fab_peer_close(peer);
    fab_unlock(fab_transport_of(peer));
}

bool fab_plan_large_message(struct fab_peer *peer, size_t length)
{
    bool expects_get = true;

    fab_lock(fab_transport_of(peer));
    if (peer->work != NULL) {
        fab_peer_prepare_stream(peer, length);
        expects_get = !fab_rma_is_slower_than_sending(&peer->work->rma, length);
    }
    fab_unlock(fab_transport_of(peer));
    return expects_get;
}

int fab_register(struct fab_transport *transport, struct fab_peer *peer, void *base, size_t length,
                 unsigned access, struct fab_region *region)
{
    bool registered;

    fab_lock(transport);
    registered = (peer == NULL || fab_peer_prepare(peer))
                 && fab_region_register(&transport->regions, peer != NULL ? &peer->work->rma : NULL,
                                        base, length, access, region);
    fab_unlock(transport);
    return registered ? 0 : -FI_ENOMEM;
}

void fab_deregister(struct fab_transport *transport, struct fab_region *region)
{
    const struct fab_link *reader;

    fab_lock(transport);
    reader = fab_region_reader(region);
    /*
     * The provider has not returned the push of this region yet. Usually the push has finished, and
     * its completion is only unread: the peer's message that it has the data came as a datagram,
     * and datagrams are polled first. Read the completions now, so that fab_region_deregister does
     * not break the stream needlessly.
     */
    if (reader != NULL) {
        fab_drain_completions(transport, reader->domain);
    }
    fab_region_deregister(&transport->regions, region);
    /*
     * If the push was unfinished, its stream is now broken, and must be closed before the program
     * gets the memory back.
     */
    if (reader != NULL && reader->error != 0) {
        fab_service(transport);
    }
    /* Another thread may be sleeping until one of the completions that were read above arrives. */
    if (reader != NULL) {
        fab_wake_sleepers(transport);
    }
    fab_unlock(transport);
}

struct fab_packet *fab_borrow_packet(struct fab_peer *peer, size_t length, void **body)
{
    struct fab_packet *packet;

    fab_lock(fab_transport_of(peer));
    packet = fab_channel_lend_packet(&peer->channel, length);
    fab_unlock(fab_transport_of(peer));
    if (packet != NULL) {
        *body = packet->buffer.bytes + FAB_FRAME_OVERHEAD;
    }
    return packet;
}

void fab_return_packet(struct fab_transport *transport, struct fab_packet *packet)
{
    fab_lock(transport);
    fab_pool_give(&transport->providers.pool, &packet->buffer);
    fab_unlock(transport);
}

/* Operations */

/*
 * Delivers within the call, as programs expect a message to self to arrive at once (as btl/self
 * does).
 */
FAB_OUT_OF_LINE static int send_to_self(struct fab_transport *transport,
                                        const struct fab_message *message)
{
    struct fab_context *context = &transport->context;

    fab_lock(transport);
    fab_count(&context->counters, FAB_PATH_SELF, FAB_IMMEDIATE, message->header_length);
    fab_count(&context->counters, FAB_PATH_SELF, FAB_RECEIVED, message->header_length);
    fab_unlock(transport);
    context->process.receive(context->process.context, transport->self, message->tag,
                             message->header, message->header_length);
    return FAB_DONE;
}

static int submit_send(struct fab_peer *peer, struct fab_op *op)
{
    const struct fab_message *message = &op->message;
    int status;

    if (FAB_UNLIKELY(fab_message_length(message) > FAB_MESSAGE_MAX)) {
        return -FI_EMSGSIZE;
    }
    status = message->expects_get && peer->work != NULL ? fab_rma_expect_get(&peer->work->rma, op)
                                                        : fab_channel_send(&peer->channel, op);
    if (FAB_UNLIKELY(peer->state == FAB_PEER_IDLE)) {
        fab_peer_start_work(peer);
    }
    return status;
}

static int submit_access(struct fab_transport *transport, struct fab_peer *peer, struct fab_op *op)
{
    static const enum fab_method methods[] = {
        [FAB_OP_PUT] = FAB_BY_PUT, [FAB_OP_GET] = FAB_BY_GET, [FAB_OP_ATOMIC] = FAB_BY_ATOMIC};
    const struct fab_access *access = &op->access;

    if (!fab_handle_covers(&access->handle, access->address, access->length)) {
        return -FI_EACCES;
    }
    fab_count(&transport->context.counters, peer->channel.path, methods[op->kind], access->length);
    if (peer == transport->self) {
        fab_op_finish(&transport->context, op, fab_rma_access_self(&transport->regions, op));
    } else if (FAB_UNLIKELY(!fab_peer_prepare(peer))) {
        fab_channel_fail(&peer->channel, FAB_CAUSE_MEMORY, 0);
        fab_peer_start_work(peer);
        fab_op_finish(&transport->context, op, -FI_EHOSTUNREACH);
    } else {
        fab_rma_submit(&peer->work->rma, op);
        fab_peer_start_work(peer);
    }
    return FAB_PENDING;
}

/*
 * Has the ticker send whatever a submission has left waiting, because the application may not call
 * progress for a long time.
 */
static void follow_up(struct fab_transport *transport, const struct fab_peer *peer)
{
    if (fab_channel_is_busy(&peer->channel) && transport->delivery.depth == 0) {
        fab_flush_by_next_tick(transport);
    }
    fab_wake_sleepers(transport);
}

int fab_submit(struct fab_peer *peer, struct fab_op *op)
{
    struct fab_transport *transport = fab_transport_of(peer);
    int status = FAB_PENDING;

    FAB_ASSERT(op->kind != FAB_OP_INTERNAL);
    if (FAB_UNLIKELY(peer == transport->self) && op->kind == FAB_OP_SEND) {
        return send_to_self(transport, &op->message);
    }
    op->status = 0;
    op->started = 0;
    op->finished = 0;
    FAB_POKE(transport->in_use, true);
    fab_lock(transport);
    if (FAB_UNLIKELY(peer->state == FAB_PEER_FAILED)) {
        /* Fail through a callback, so that the application hears of the peer's failure first. */
        fab_op_finish(&transport->context, op, -FI_EHOSTUNREACH);
    } else if (op->kind == FAB_OP_SEND) {
        status = submit_send(peer, op);
    } else {
        status = submit_access(transport, peer, op);
    }
    follow_up(transport, peer);
    fab_unlock(transport);
    return status;
}

bool fab_send_now(struct fab_peer *peer, const struct fab_message *message)
{
    struct fab_transport *transport = fab_transport_of(peer);
    bool sent;

    fab_lock(transport);
    sent = fab_channel_send_now(&peer->channel, message);
    follow_up(transport, peer);
    fab_unlock(transport);
    return sent;
}
