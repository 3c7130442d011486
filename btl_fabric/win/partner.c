/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates partners, chooses the path of the frames to each, and writes those frames. */
#include "btl_fabric/win/partner.h"

#include <stdlib.h>

#include "btl_fabric/win/origin.h"
#include "btl_fabric/win/target.h"

static bool write_notices(struct fab_partner *partner)
{
    for (; partner->notices != 0; partner->notices &= partner->notices - 1) {
        if (fab_stream_add(partner, FAB_FRAME_WIN_NOTICE, (uint8_t) __builtin_ctz(partner->notices),
                           sizeof(struct fab_wire_win), 0, FAB_STREAM_ALONE)
            == NULL) {
            return false;
        }
    }
    return true;
}

bool fab_partner_write(struct fab_partner *partner)
{
    return partner->lost
           || (write_notices(partner) && fab_target_write(partner) && fab_origin_write(partner));
}

void fab_wins_write_to_neighbours(struct fab_wins *wins)
{
    FAB_LIST_EACH (entry, &wins->writers) {
        struct fab_partner *partner = FAB_CONTAINER(entry, struct fab_partner, on_writers);

        if (fab_partner_write(partner)) {
            partner->is_queued = false;
            fab_list_remove(entry);
        }
        fab_neighbour_send(partner->neighbour);
    }
}

static enum fab_pack_result pack_writer(struct fab_op *op, bool batching)
{
    struct fab_partner *partner = op->owner;

    (void) batching;
    partner->is_queued = !fab_partner_write(partner);
    return partner->is_queued ? FAB_NO_ROOM : FAB_PACKED;
}

static void drop_writer(struct fab_op *op, int status)
{
    struct fab_partner *partner = op->owner;

    (void) status;
    partner->is_queued = false;
}

static void choose_way(struct fab_partner *partner)
{
    struct fab_wins *wins = partner->win->all;
    struct fab_peer *peer = partner->peer;

    if (fab_partner_is_self(partner)) {
        partner->path = FAB_PATH_SELF;
        return;
    }
    if (peer == NULL
        || (fab_peer_is_neighbour(peer) && fab_allows_shared_memory(wins->transport))) {
        partner->neighbour =
            fab_mailbox_meet(&wins->mailbox, &partner->win->rank_infos[partner->rank].segment);
    }
    if (partner->neighbour != NULL) {
        partner->path = FAB_PATH_SHM;
        partner->lost = partner->neighbour->is_gone;
    } else if (peer != NULL) {
        partner->path = fab_peer_path(peer);
    }
    partner->lost |= peer != NULL ? fab_peer_has_failed(peer) : partner->neighbour == NULL;
}

struct fab_partner *fab_partner_create(struct fab_win *win, uint32_t rank)
{
    struct fab_partner *partner = calloc(1, sizeof(*partner));

    FAB_ASSERT_LOCKED(win->all->context);
    if (partner == NULL) {
        return NULL;
    }
    partner->win = win;
    partner->rank = rank;
    partner->peer = win->peers[rank];
    partner->writer = (struct fab_op){
        .kind = FAB_OP_INTERNAL, .complete = drop_writer, .owner = partner, .pack = pack_writer};
    choose_way(partner);
    fab_order_init(&partner->order);
    fab_list_init(&partner->on_writers);
    fab_list_init(&partner->target.on_waiting);
    fab_list_init(&partner->epochs.on_asking);
    fab_list_append(&win->known, &partner->on_win);
    win->partners[rank] = partner;
    return partner;
}
