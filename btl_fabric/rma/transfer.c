/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts transfers into chunks, posts them, and posts them again if their link is lost. */
#include "btl_fabric/rma/transfer.h"

#include <errno.h>
#include <stdlib.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/channel/send.h"
#include "btl_fabric/rma/lanes.h"
#include "btl_fabric/rma/region.h"
#include "btl_fabric/util/memory.h"

enum {
    STRIPED_TRANSFER_MIN = 512 * 1024
};

static struct fab_chunk *chunk_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_chunk, node);
}

static struct fab_op *first_waiting(const struct fab_transfers *transfers)
{
    return FAB_CONTAINER(transfers->waiting.head, struct fab_op, node);
}

static void account(struct fab_op *op, size_t length, int status)
{
    op->status = status != 0 ? status : op->status;
    op->finished += length;
    if (op->finished == op->access.length) {
        fab_op_finish(op->peer->transport, op, op->status);
    }
}

static bool has_keys(const struct fab_link *link, const struct fab_op *op)
{
    const struct fab_region *region = op->access.local_region;

    if ((op->access.handle.domains & 1U << link->remote_domain) == 0) {
        return false;
    }
    return !link->domain->registers_local
           || (region != NULL && region->registrations[link->domain->index] != NULL
               && (op->kind == FAB_OP_PUT || fab_access_writes(region->access)));
}

static struct fab_op *first_op(const struct fab_chunk *chunk)
{
    return chunk->parts[0].op;
}

static void account_chunk(const struct fab_chunk *chunk, int status)
{
    for (size_t i = 0; i < chunk->part_count; i++) {
        account(chunk->parts[i].op, chunk->parts[i].length, status);
    }
}

static struct fi_rma_iov remote_range(const struct fab_link *link, const struct fab_access *access,
                                      size_t offset, size_t length)
{
    uint64_t origin = link->domain->virtual_addresses ? 0 : access->handle.base;

    return (struct fi_rma_iov){.addr = access->address + offset - origin,
                               .len = length,
                               .key = access->handle.keys[link->remote_domain]};
}

/* shm copies within the post. If that fails, it returns 0 or -FI_EAGAIN, and only errno tells. */
static bool copy_has_failed(struct fab_link *link)
{
    struct fab_transfers *transfers = &link->peer->transfers;

    transfers->copies_denied |= errno == EPERM || errno == EACCES || errno == ENOSYS;
    transfers->copy_failed =
        transfers->copies_denied || errno == EFAULT || errno == ENOMEM || errno == ESRCH;
    return transfers->copy_failed;
}

static int post_ranges(struct fab_link *link, struct fab_chunk *chunk, bool writes)
{
    size_t count = chunk->part_count + (chunk->expected_trailer != 0);
    uint64_t flags = FI_COMPLETION;
    struct fi_msg_rma message = {.msg_iov = chunk->local,
                                 .desc = chunk->descriptors,
                                 .iov_count = count,
                                 .addr = link->destination,
                                 .rma_iov = chunk->remote,
                                 .rma_iov_count = count,
                                 .context = &chunk->post};
    int status;

    if (writes && link->domain->traits->put_proof == FAB_PROOF_DELIVERY) {
        flags |= FI_DELIVERY_COMPLETE;
    }
    errno = 0;
    status = (int) (writes ? fi_writemsg(link->endpoint, &message, flags)
                           : fi_readmsg(link->endpoint, &message, flags));
    if (link->domain->traits->shared_memory && errno != 0 && copy_has_failed(link)) {
        return -FI_EIO;
    }
    if (status != 0) {
        fab_link_post_failed(link, status);
        return status;
    }
    fab_link_attach(link, &chunk->post);
    link->pace.in_flight += chunk->length;
    link->reads += !writes;
    fab_count_event(link->domain->transport, FAB_RDMA_POSTS);
    return 0;
}

static void add_trailer(const struct fab_link *link, struct fab_chunk *chunk)
{
    uint32_t number = link->reads % FAB_TRAILER_COUNT;

    chunk->trailer = 0;
    chunk->expected_trailer = fab_trailer(number);
    chunk->local[chunk->part_count] =
        (struct iovec){.iov_base = &chunk->trailer, .iov_len = sizeof(chunk->trailer)};
    chunk->remote[chunk->part_count] = (struct fi_rma_iov){.addr = number * sizeof(chunk->trailer),
                                                           .len = sizeof(chunk->trailer),
                                                           .key = FAB_TRAILER_KEY};
}

static int post_chunk(struct fab_link *link, struct fab_chunk *chunk)
{
    const struct fab_domain *domain = link->domain;

    for (size_t i = 0; i < chunk->part_count; i++) {
        const struct fab_part *part = &chunk->parts[i];
        const struct fab_access *access = &part->op->access;

        chunk->local[i] = (struct iovec){.iov_base = (uint8_t *) access->local + part->offset,
                                         .iov_len = part->length};
        chunk->remote[i] = remote_range(link, access, part->offset, part->length);
        chunk->descriptors[i] = domain->registers_local
                                    ? fi_mr_desc(access->local_region->registrations[domain->index])
                                    : NULL;
    }
    if (first_op(chunk)->kind == FAB_OP_GET && domain->transport->trailers[domain->index] != NULL) {
        add_trailer(link, chunk);
    }
    chunk->reading_back = false;
    chunk->posted_at = fab_now();
    return post_ranges(link, chunk, first_op(chunk)->kind == FAB_OP_PUT);
}

static int post_read_back(struct fab_link *link, struct fab_chunk *chunk)
{
    const struct fab_part *part = &chunk->parts[0];

    chunk->reading_back = true;
    chunk->local[0] = (struct iovec){.iov_base = link->domain->transport->pool.sink, .iov_len = 1};
    chunk->remote[0] = remote_range(link, &part->op->access, part->offset + part->length - 1, 1);
    chunk->descriptors[0] = link->domain->pool_descriptor;
    return post_ranges(link, chunk, false);
}

static void free_chunk(struct fab_transport *transport, struct fab_chunk *chunk)
{
    fab_list_remove(&chunk->on_peer);
    fab_queue_push_front(&transport->spare_chunks, &chunk->node);
}

static void add_part(struct fab_transfers *transfers, struct fab_chunk *chunk, size_t length)
{
    struct fab_op *op = first_waiting(transfers);

    chunk->parts[chunk->part_count++] = (struct fab_part){op, op->started, length};
    chunk->length += length;
    op->started += length;
    if (op->started == op->access.length) {
        (void) fab_queue_pop(&transfers->waiting);
    }
}

static bool next_can_join(const struct fab_peer *peer, const struct fab_chunk *chunk)
{
    const struct fab_op *next;

    if (first_op(chunk)->kind != FAB_OP_GET || fab_queue_empty(&peer->transfers.waiting)) {
        return false;
    }
    next = first_waiting(&peer->transfers);
    return next->kind == FAB_OP_GET && next->started == 0 && has_keys(peer->link, next)
           && fab_chunk_has_room(peer, chunk, next->access.length);
}

static void probe(struct fab_peer *peer, const struct fab_op *op, size_t offset, size_t length)
{
    struct fab_probe remote = {.range = {fab_target_of(&op->access, offset), length},
                               .writes = op->kind == FAB_OP_PUT};

    if (fab_memory_is_usable((uint8_t *) op->access.local + offset, length, !remote.writes)) {
        fab_send_probe(peer, &remote);
    } else {
        fab_peer_fail(peer, FAB_CAUSE_LOCAL_ADDRESS, 0);
    }
}

/* Hardware has found out when it registered the memory. */
FAB_COLD void fab_probe_chunk(struct fab_peer *peer, struct fab_chunk *chunk)
{
    if (chunk->probed || (chunk->post.link != NULL && chunk->post.link->domain->traits->hardware)) {
        return;
    }
    chunk->probed = true;
    for (size_t i = 0; i < chunk->part_count; i++) {
        probe(peer, chunk->parts[i].op, chunk->parts[i].offset, chunk->parts[i].length);
    }
}

/* The provider may have turned the memory down for a bad address, which a copy would crash on. */
static void send_in_frames(struct fab_peer *peer, struct fab_op *op)
{
    if (!fab_queue_empty(&peer->transfers.waiting) && first_waiting(&peer->transfers) == op) {
        (void) fab_queue_pop(&peer->transfers.waiting);
    }
    op->started = op->finished = 0;
    probe(peer, op, 0, op->access.length);
    fab_send_later(peer, op);
}

/* The operation starts again, so its earlier chunks have to be back first. */
FAB_COLD static void replace_failed_copy(struct fab_peer *peer)
{
    struct fab_transfers *transfers = &peer->transfers;
    struct fab_chunk *chunk = chunk_at(transfers->unposted.head);

    if (chunk == fab_oldest_chunk(transfers)) {
        (void) fab_queue_pop(&transfers->unposted);
        transfers->copy_failed = false;
        send_in_frames(peer, first_op(chunk));
        free_chunk(peer->transport, chunk);
    }
}

/* Moves the start of the first waiting operation into an unposted chunk, or all of it to frames. */
static void cut_chunk(struct fab_peer *peer)
{
    struct fab_transfers *transfers = &peer->transfers;
    struct fab_op *op = first_waiting(transfers);
    struct fab_node *spare;
    struct fab_chunk *chunk;

    if (op->started == 0 && (transfers->copies_denied || !has_keys(peer->link, op))) {
        send_in_frames(peer, op);
        return;
    }
    if (op->started == 0 && op->access.length >= STRIPED_TRANSFER_MIN) {
        fab_connect_more_lanes(peer);
    }
    spare = fab_queue_pop(&peer->transport->spare_chunks);
    chunk = spare != NULL ? chunk_at(spare) : malloc(sizeof(*chunk));
    if (chunk == NULL) {
        fab_peer_fail(peer, FAB_CAUSE_MEMORY, 0);
        return;
    }
    *chunk = (struct fab_chunk){.post.kind = FAB_POST_CHUNK, .fill = fab_choose_fill(peer)};
    fab_list_append(&transfers->chunks, &chunk->on_peer);
    fab_queue_push(&transfers->unposted, &chunk->node);
    add_part(transfers, chunk, fab_chunk_length(peer, op->access.length - op->started));
    while (next_can_join(peer, chunk)) {
        add_part(transfers, chunk, first_waiting(transfers)->access.length);
    }
}

static bool has_all_keys(const struct fab_link *link, const struct fab_chunk *chunk)
{
    for (size_t i = 0; i < chunk->part_count; i++) {
        if (!has_keys(link, chunk->parts[i].op)) {
            return false;
        }
    }
    return true;
}

void fab_transfers_pump(struct fab_peer *peer)
{
    struct fab_transfers *transfers = &peer->transfers;

    while (fab_transfers_pending(transfers) && transfers->retiring == 0
           && peer->failure.cause == FAB_CAUSE_NONE) {
        struct fab_chunk *chunk;
        struct fab_link *link;

        if (fab_queue_empty(&transfers->unposted)) {
            cut_chunk(peer);
            continue;
        }
        if (FAB_UNLIKELY(transfers->copy_failed)) {
            replace_failed_copy(peer);
            fab_peer_wake(peer);
            return;
        }
        chunk = chunk_at(transfers->unposted.head);
        link = fab_choose_lane(peer, chunk->length,
                               first_op(chunk)->access.length - first_op(chunk)->started);
        if (link == NULL) {
            return;
        }
        if (!has_all_keys(link, chunk)) {
            fab_peer_fail(peer, FAB_CAUSE_PROVIDER, -FI_ENOKEY);
            return;
        }
        if (!fab_link_has_room(link) || post_chunk(link, chunk) != 0) {
            fab_peer_wake(peer);
            return;
        }
        (void) fab_queue_pop(&transfers->unposted);
    }
}

FAB_OUT_OF_LINE void fab_transfer(struct fab_peer *peer, struct fab_op *op)
{
    fab_queue_push(&peer->transfers.waiting, &op->node);
    /* The callbacks that are running may start more, which can then share a chunk. */
    if (peer->link != NULL && peer->transport->delivery.depth == 0) {
        fab_transfers_pump(peer);
    } else {
        fab_peer_wake(peer);
    }
}

static bool needs_read_back(const struct fab_link *link, const struct fab_chunk *chunk)
{
    return first_op(chunk)->kind == FAB_OP_PUT && !chunk->reading_back
           && link->domain->traits->put_proof == FAB_PROOF_READ_BACK;
}

FAB_OUT_OF_LINE void fab_chunk_returned(struct fab_chunk *chunk, struct fab_link *link,
                                        bool succeeded)
{
    link->pace.in_flight -= chunk->length;
    if (chunk->part_count == 0) {
        free_chunk(link->domain->transport, chunk);
        return;
    }
    succeeded = succeeded && link->state == FAB_LINK_UP;
    if (succeeded && chunk->trailer != chunk->expected_trailer) {
        fab_link_lost_data(link);
    }
    /* After a fault, the provider may take one transfer's answer for another's. */
    succeeded = succeeded && link->error == 0 && link->peer->failure.cause == FAB_CAUSE_NONE;
    if (succeeded && needs_read_back(link, chunk)) {
        if (post_read_back(link, chunk) == 0) {
            return;
        }
        succeeded = false;
    }
    if (succeeded) {
        link->heard |= link->domain->connected;
        link->rail->bytes += chunk->length;
        fab_lane_measure(link, chunk);
        account_chunk(chunk, 0);
        free_chunk(link->domain->transport, chunk);
    } else {
        if (!link->domain->traits->hardware) {
            fab_probe_chunk(link->peer, chunk);
        }
        fab_queue_push_front(&link->peer->transfers.unposted, &chunk->node);
    }
    if (fab_transfers_pending(&link->peer->transfers)) {
        fab_peer_wake(link->peer);
    }
}

void fab_transfers_abandon(struct fab_peer *peer, int status)
{
    struct fab_transfers *transfers = &peer->transfers;

    while (!fab_queue_empty(&transfers->waiting)) {
        struct fab_op *op = first_waiting(transfers);

        (void) fab_queue_pop(&transfers->waiting);
        account(op, op->access.length - op->started, status);
    }
    transfers->unposted = (struct fab_queue){0};
    transfers->copy_failed = false;
    FAB_LIST_EACH (entry, &transfers->chunks) {
        struct fab_chunk *chunk = FAB_CONTAINER(entry, struct fab_chunk, on_peer);

        account_chunk(chunk, status);
        chunk->part_count = 0;
        fab_list_remove(entry);
        if (chunk->post.link == NULL) {
            free_chunk(peer->transport, chunk);
        }
    }
}
