/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts transfers into pieces, posts them, and posts them again if their link is lost. */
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

static struct fab_piece *piece_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_piece, node);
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

static struct fab_op *first_op(const struct fab_piece *piece)
{
    return piece->parts[0].op;
}

static void account_piece(const struct fab_piece *piece, int status)
{
    for (size_t i = 0; i < piece->part_count; i++) {
        account(piece->parts[i].op, piece->parts[i].length, status);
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

static int post_ranges(struct fab_link *link, struct fab_piece *piece, bool writes)
{
    size_t count = piece->part_count + (piece->expected_trailer != 0);
    uint64_t flags = FI_COMPLETION;
    struct fi_msg_rma message = {.msg_iov = piece->local,
                                 .desc = piece->descriptors,
                                 .iov_count = count,
                                 .addr = link->destination,
                                 .rma_iov = piece->remote,
                                 .rma_iov_count = count,
                                 .context = &piece->post};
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
    fab_link_attach(link, &piece->post);
    link->pace.in_flight += piece->length;
    link->reads += !writes;
    fab_count_event(link->domain->transport, FAB_RDMA_POSTS);
    return 0;
}

static void add_trailer(const struct fab_link *link, struct fab_piece *piece)
{
    uint32_t number = link->reads % FAB_TRAILER_COUNT;

    piece->trailer = 0;
    piece->expected_trailer = fab_trailer(number);
    piece->local[piece->part_count] =
        (struct iovec){.iov_base = &piece->trailer, .iov_len = sizeof(piece->trailer)};
    piece->remote[piece->part_count] = (struct fi_rma_iov){.addr = number * sizeof(piece->trailer),
                                                           .len = sizeof(piece->trailer),
                                                           .key = FAB_TRAILER_KEY};
}

static int post_piece(struct fab_link *link, struct fab_piece *piece)
{
    const struct fab_domain *domain = link->domain;

    for (size_t i = 0; i < piece->part_count; i++) {
        const struct fab_part *part = &piece->parts[i];
        const struct fab_access *access = &part->op->access;

        piece->local[i] = (struct iovec){.iov_base = (uint8_t *) access->local + part->offset,
                                         .iov_len = part->length};
        piece->remote[i] = remote_range(link, access, part->offset, part->length);
        piece->descriptors[i] = domain->registers_local
                                    ? fi_mr_desc(access->local_region->registrations[domain->index])
                                    : NULL;
    }
    if (first_op(piece)->kind == FAB_OP_GET && domain->transport->trailers[domain->index] != NULL) {
        add_trailer(link, piece);
    }
    piece->reading_back = false;
    piece->posted_at = fab_now();
    return post_ranges(link, piece, first_op(piece)->kind == FAB_OP_PUT);
}

static int post_read_back(struct fab_link *link, struct fab_piece *piece)
{
    const struct fab_part *part = &piece->parts[0];

    piece->reading_back = true;
    piece->local[0] = (struct iovec){.iov_base = link->domain->transport->pool.sink, .iov_len = 1};
    piece->remote[0] = remote_range(link, &part->op->access, part->offset + part->length - 1, 1);
    piece->descriptors[0] = link->domain->pool_descriptor;
    return post_ranges(link, piece, false);
}

static void free_piece(struct fab_transport *transport, struct fab_piece *piece)
{
    fab_list_remove(&piece->on_peer);
    fab_queue_push_front(&transport->spare_pieces, &piece->node);
}

static void add_part(struct fab_transfers *transfers, struct fab_piece *piece, size_t length)
{
    struct fab_op *op = first_waiting(transfers);

    piece->parts[piece->part_count++] = (struct fab_part){op, op->started, length};
    piece->length += length;
    op->started += length;
    if (op->started == op->access.length) {
        (void) fab_queue_pop(&transfers->waiting);
    }
}

static bool next_can_join(const struct fab_peer *peer, const struct fab_piece *piece)
{
    const struct fab_op *next;

    if (first_op(piece)->kind != FAB_OP_GET || fab_queue_empty(&peer->transfers.waiting)) {
        return false;
    }
    next = first_waiting(&peer->transfers);
    return next->kind == FAB_OP_GET && next->started == 0 && has_keys(peer->link, next)
           && fab_piece_has_room(peer, piece, next->access.length);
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
FAB_COLD void fab_probe_piece(struct fab_peer *peer, struct fab_piece *piece)
{
    if (piece->probed || (piece->post.link != NULL && piece->post.link->domain->traits->hardware)) {
        return;
    }
    piece->probed = true;
    for (size_t i = 0; i < piece->part_count; i++) {
        probe(peer, piece->parts[i].op, piece->parts[i].offset, piece->parts[i].length);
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

/* The operation starts again, so its earlier pieces have to be back first. */
FAB_COLD static void replace_failed_copy(struct fab_peer *peer)
{
    struct fab_transfers *transfers = &peer->transfers;
    struct fab_piece *piece = piece_at(transfers->unposted.head);

    if (piece == fab_oldest_piece(transfers)) {
        (void) fab_queue_pop(&transfers->unposted);
        transfers->copy_failed = false;
        send_in_frames(peer, first_op(piece));
        free_piece(peer->transport, piece);
    }
}

/* Moves the start of the first waiting operation into an unposted piece, or all of it to frames. */
static void cut_piece(struct fab_peer *peer)
{
    struct fab_transfers *transfers = &peer->transfers;
    struct fab_op *op = first_waiting(transfers);
    struct fab_node *spare;
    struct fab_piece *piece;

    if (op->started == 0 && (transfers->copies_denied || !has_keys(peer->link, op))) {
        send_in_frames(peer, op);
        return;
    }
    if (op->started == 0 && op->access.length >= STRIPED_TRANSFER_MIN) {
        fab_dial_more_lanes(peer);
    }
    spare = fab_queue_pop(&peer->transport->spare_pieces);
    piece = spare != NULL ? piece_at(spare) : malloc(sizeof(*piece));
    if (piece == NULL) {
        fab_peer_fail(peer, FAB_CAUSE_MEMORY, 0);
        return;
    }
    *piece = (struct fab_piece){.post.kind = FAB_POST_PIECE, .fill = fab_choose_fill(peer)};
    fab_list_append(&transfers->pieces, &piece->on_peer);
    fab_queue_push(&transfers->unposted, &piece->node);
    add_part(transfers, piece, fab_piece_length(peer, op->access.length - op->started));
    while (next_can_join(peer, piece)) {
        add_part(transfers, piece, first_waiting(transfers)->access.length);
    }
}

static bool has_all_keys(const struct fab_link *link, const struct fab_piece *piece)
{
    for (size_t i = 0; i < piece->part_count; i++) {
        if (!has_keys(link, piece->parts[i].op)) {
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
        struct fab_piece *piece;
        struct fab_link *link;

        if (fab_queue_empty(&transfers->unposted)) {
            cut_piece(peer);
            continue;
        }
        if (FAB_UNLIKELY(transfers->copy_failed)) {
            replace_failed_copy(peer);
            fab_peer_wake(peer);
            return;
        }
        piece = piece_at(transfers->unposted.head);
        link = fab_choose_lane(peer, piece->length,
                               first_op(piece)->access.length - first_op(piece)->started);
        if (link == NULL) {
            return;
        }
        if (!has_all_keys(link, piece)) {
            fab_peer_fail(peer, FAB_CAUSE_PROVIDER, -FI_ENOKEY);
            return;
        }
        if (!fab_link_has_room(link) || post_piece(link, piece) != 0) {
            fab_peer_wake(peer);
            return;
        }
        (void) fab_queue_pop(&transfers->unposted);
    }
}

FAB_OUT_OF_LINE void fab_transfer(struct fab_peer *peer, struct fab_op *op)
{
    fab_queue_push(&peer->transfers.waiting, &op->node);
    /* The callbacks that are running may start more, which can then share a piece. */
    if (peer->link != NULL && peer->transport->delivery.depth == 0) {
        fab_transfers_pump(peer);
    } else {
        fab_peer_wake(peer);
    }
}

static bool needs_read_back(const struct fab_link *link, const struct fab_piece *piece)
{
    return first_op(piece)->kind == FAB_OP_PUT && !piece->reading_back
           && link->domain->traits->put_proof == FAB_PROOF_READ_BACK;
}

FAB_OUT_OF_LINE void fab_piece_returned(struct fab_piece *piece, struct fab_link *link,
                                        bool succeeded)
{
    link->pace.in_flight -= piece->length;
    if (piece->part_count == 0) {
        free_piece(link->domain->transport, piece);
        return;
    }
    succeeded = succeeded && link->state == FAB_LINK_UP;
    if (succeeded && piece->trailer != piece->expected_trailer) {
        fab_link_lost_data(link);
    }
    /* After a fault, the provider may take one transfer's answer for another's. */
    succeeded = succeeded && link->error == 0 && link->peer->failure.cause == FAB_CAUSE_NONE;
    if (succeeded && needs_read_back(link, piece)) {
        if (post_read_back(link, piece) == 0) {
            return;
        }
        succeeded = false;
    }
    if (succeeded) {
        link->heard |= link->domain->connected;
        link->rail->bytes += piece->length;
        fab_lane_measure(link, piece);
        account_piece(piece, 0);
        free_piece(link->domain->transport, piece);
    } else {
        if (!link->domain->traits->hardware) {
            fab_probe_piece(link->peer, piece);
        }
        fab_queue_push_front(&link->peer->transfers.unposted, &piece->node);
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
    FAB_LIST_EACH (entry, &transfers->pieces) {
        struct fab_piece *piece = FAB_CONTAINER(entry, struct fab_piece, on_peer);

        account_piece(piece, status);
        piece->part_count = 0;
        fab_list_remove(entry);
        if (piece->post.link == NULL) {
            free_piece(peer->transport, piece);
        }
    }
}
