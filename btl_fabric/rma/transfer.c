/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts transfers into pieces, posts them, and posts them again if their link is lost. */
#include "btl_fabric/rma/transfer.h"

#include <stdlib.h>

#include "btl_fabric/link/peer.h"
#include "btl_fabric/message/send.h"
#include "btl_fabric/rma/lanes.h"
#include "btl_fabric/rma/region.h"

enum {
    STRIPED_TRANSFER_MIN = 512 * 1024,
    FRUITLESS_FAILURES = 16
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

static int post_range(struct fab_link *link, struct fab_piece *piece, uint64_t address, bool writes)
{
    const struct fab_handle *handle = &piece->op->access.handle;
    uint64_t flags = FI_COMPLETION;
    struct fi_msg_rma message = {.msg_iov = &piece->local,
                                 .desc = &piece->descriptor,
                                 .iov_count = 1,
                                 .addr = link->destination,
                                 .rma_iov = &piece->remote,
                                 .rma_iov_count = 1,
                                 .context = &piece->post};
    int status;

    piece->remote = (struct fi_rma_iov){
        .addr = link->domain->virtual_addresses ? address : address - handle->base,
        .len = piece->local.iov_len,
        .key = handle->keys[link->remote_domain]};
    if (writes && link->domain->traits->put_proof == FAB_PROOF_DELIVERY) {
        flags |= FI_DELIVERY_COMPLETE;
    }
    status = (int) (writes ? fi_writemsg(link->endpoint, &message, flags)
                           : fi_readmsg(link->endpoint, &message, flags));
    if (status != 0) {
        fab_link_post_failed(link, status);
        return status;
    }
    fab_link_attach(link, &piece->post);
    link->pace.in_flight += piece->length;
    fab_count_event(link->domain->transport, FAB_RDMA_POSTS);
    return 0;
}

static int post_piece(struct fab_link *link, struct fab_piece *piece)
{
    const struct fab_access *access = &piece->op->access;

    piece->reading_back = false;
    piece->posted_at = fab_now();
    piece->local = (struct iovec){.iov_base = (uint8_t *) access->local + piece->offset,
                                  .iov_len = piece->length};
    piece->descriptor = link->domain->registers_local
                            ? fi_mr_desc(access->local_region->registrations[link->domain->index])
                            : NULL;
    return post_range(link, piece, access->address + piece->offset, piece->op->kind == FAB_OP_PUT);
}

static int post_read_back(struct fab_link *link, struct fab_piece *piece)
{
    piece->reading_back = true;
    piece->local = (struct iovec){.iov_base = link->domain->transport->pool.sink, .iov_len = 1};
    piece->descriptor = link->domain->pool_descriptor;
    return post_range(link, piece, piece->op->access.address + piece->offset + piece->length - 1,
                      false);
}

static void free_piece(struct fab_transport *transport, struct fab_piece *piece)
{
    fab_list_remove(&piece->on_peer);
    fab_queue_push_front(&transport->spare_pieces, &piece->node);
}

/* Moves the start of the first waiting operation into an unposted piece, or all of it to frames. */
static void cut_piece(struct fab_peer *peer)
{
    struct fab_transfers *transfers = &peer->transfers;
    struct fab_op *op = first_waiting(transfers);
    struct fab_node *spare;
    struct fab_piece *piece;

    if (op->started == 0 && !has_keys(peer->link, op)) {
        (void) fab_queue_pop(&transfers->waiting);
        fab_send_later(peer, op);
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
    *piece = (struct fab_piece){.post.kind = FAB_POST_PIECE,
                                .op = op,
                                .offset = op->started,
                                .length = fab_piece_length(peer, op->access.length - op->started)};
    fab_list_append(&transfers->pieces, &piece->on_peer);
    fab_queue_push(&transfers->unposted, &piece->node);
    op->started += piece->length;
    if (op->started == op->access.length) {
        (void) fab_queue_pop(&transfers->waiting);
    }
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
        piece = piece_at(transfers->unposted.head);
        link = fab_choose_lane(peer, piece->length, piece->op->access.length - piece->op->started);
        if (link == NULL) {
            return;
        }
        if (!has_keys(link, piece->op)) {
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
    if (peer->link != NULL) {
        fab_transfers_pump(peer);
    } else {
        fab_peer_wake(peer);
    }
}

static bool needs_read_back(const struct fab_link *link, const struct fab_piece *piece)
{
    return piece->op->kind == FAB_OP_PUT && !piece->reading_back
           && link->domain->traits->put_proof == FAB_PROOF_READ_BACK;
}

FAB_OUT_OF_LINE void fab_piece_returned(struct fab_piece *piece, struct fab_link *link,
                                        bool succeeded)
{
    struct fab_op *op = piece->op;

    link->pace.in_flight -= piece->length;
    if (op == NULL) {
        free_piece(link->domain->transport, piece);
        return;
    }
    succeeded = succeeded && link->state == FAB_LINK_UP;
    if (succeeded && needs_read_back(link, piece)) {
        if (post_read_back(link, piece) == 0) {
            return;
        }
        succeeded = false;
    }
    if (succeeded) {
        link->heard |= link->domain->connected;
        link->rail->bytes += piece->length;
        fab_pace_measure(&link->pace, piece->length, piece->posted_at);
        account(op, piece->length, 0);
        free_piece(link->domain->transport, piece);
    } else {
        if (piece->failures++ == 0) {
            piece->first_failed_at = fab_now();
        }
        fab_queue_push_front(&link->peer->transfers.unposted, &piece->node);
    }
    if (fab_transfers_pending(&link->peer->transfers)) {
        fab_peer_wake(link->peer);
    }
}

void fab_transfers_watch(struct fab_peer *peer, fab_time now)
{
    fab_time timeout = peer->transport->settings.peer_timeout;

    FAB_LIST_EACH (entry, &peer->transfers.pieces) {
        const struct fab_piece *piece = FAB_CONTAINER(entry, struct fab_piece, on_peer);

        if (piece->failures >= FRUITLESS_FAILURES && timeout > 0
            && now - piece->first_failed_at > timeout) {
            fab_peer_fail(peer, FAB_CAUSE_FLAPPING, 0);
        }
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
    FAB_LIST_EACH (entry, &transfers->pieces) {
        struct fab_piece *piece = FAB_CONTAINER(entry, struct fab_piece, on_peer);

        account(piece->op, piece->length, status);
        piece->op = NULL;
        fab_list_remove(entry);
        if (piece->post.link == NULL) {
            free_piece(peer->transport, piece);
        }
    }
}
