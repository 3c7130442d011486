/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks an access, and chooses its way. A put or get is a plain copy where the target's memory is
 * mapped here, and the provider's read or write if it is long. All else is a step for the target.
 */
#include <stdlib.h>

#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/tempo.h"
#include "btl_fabric/engine/win_wait.h"

enum {
    /* Up to here, a put or get is a step, and needs no grant before it can leave. */
    STEP_MAX = 2 * FAB_FRAMED_ACCESS_MAX,
    UNGRANTED_STEP_MAX = FAB_UNGRANTED_MAX / 2,
    /* Steps wait for the flush that is likely to follow, until they are worth a packet. */
    HELD_MAX = 32 * 1024,
    /* With this many steps not done, an access waits. */
    STEPS_MAX = 4096,
};

struct transfer {
    struct fab_op op;
    struct fab_partner *partner;
    struct fab_op *request;
    struct fab_region *pinned;
};

/* Checks */

bool fab_win_can_reduce(enum fab_update update, enum fab_element element)
{
    return fab_wins_can_reduce(update, element);
}

static bool is_in_epoch(struct fab_win *win, const struct fab_partner *partner)
{
    struct fab_win_use *use = &win->use;

    if (use->all_locked || use->locks > 0 || use->started) {
        return use->all_locked || partner->use.locked || partner->use.started;
    }
    use->fence_used = use->fenced;
    return use->fenced;
}

/* Sets the address at which the target's layout starts, as the target counts. */
static bool is_in_range(const struct fab_win *win, const struct fab_win_access *access,
                        uint64_t *address)
{
    const struct fab_win_card *card = &win->cards[access->rank];
    struct fab_layout layout = access->target;
    struct fab_span span;
    int64_t offset;

    if (__builtin_mul_overflow(access->displacement, card->unit, &offset)) {
        return false;
    }
    layout.base = *address = (uint64_t) offset;
    return fab_layout_span(&layout, &span) && (win->dynamic || span.high <= card->size);
}

static enum fab_win_status admit(struct fab_partner *partner, const struct fab_win_access *access,
                                 uint64_t *address)
{
    struct fab_win *win = partner->win;

    if (!is_in_epoch(win, partner)) {
        return FAB_WIN_OUT_OF_EPOCH;
    }
    if (access->length == 0) {
        return FAB_WIN_OK;
    }
    if (!is_in_range(win, access, address)) {
        return FAB_WIN_OUT_OF_RANGE;
    }
    while (partner->origin.issued - partner->origin.sent >= STEPS_MAX) {
        fab_win_pause(win);
    }
    if (win->use.all_locked && !win->use.all_unchecked && !partner->use.has_asked) {
        return fab_partner_ask_for_lock(partner, false);
    }
    return partner->lost || (partner->use.has_asked && partner->origin.lock_is_lost)
               ? FAB_WIN_RANK_LOST
               : FAB_WIN_OK;
}

static void count(const struct fab_partner *partner, const struct fab_win_access *access)
{
    enum fab_method plain = access->fetches ? FAB_BY_GET : FAB_BY_PUT;

    fab_count(&partner->win->all->context->counters, partner->channel->path,
              access->atomic ? FAB_BY_ATOMIC : plain, access->length);
}

/* Steps */

/* A request or a long get is to move while the host computes. Those behind it share a packet. */
static bool is_pressing(const struct fab_partner *partner, const struct fab_win_access *access)
{
    return (access->request != NULL || access->length > FAB_FRAMED_ACCESS_MAX)
           && fab_queue_empty(&partner->origin.unreplied);
}

static enum fab_win_status issue(struct fab_partner *partner, const struct fab_win_access *access,
                                 uint64_t address)
{
    struct fab_transport *transport = fab_transport_of_win(partner->win);
    enum fab_win_status status = fab_partner_access(partner, access, address);

    count(partner, access);
    partner->use.held_cost += access->length + FAB_BOOKKEEPING;
    if (fab_partner_is_self(partner) || partner->use.held_cost >= HELD_MAX
        || is_pressing(partner, access) || !transport->context.settings.batch) {
        partner->use.held_cost = 0;
        fab_win_push(partner->win);
    } else {
        fab_flush_by_next_tick(transport);
        fab_wake_sleepers(transport);
    }
    return status;
}

/* Copies and transfers. Both release the lock. */

static const struct fab_layout *local_layout(const struct fab_win_access *access)
{
    return access->fetches ? &access->result : &access->source;
}

static void copy(const struct fab_partner *partner, const struct fab_win_access *access,
                 uint64_t address)
{
    struct fab_layout memory = access->target;

    if (fab_partner_is_self(partner)) {
        count(partner, access);
    }
    fab_unlock(fab_transport_of_win(partner->win));
    memory.base = (uintptr_t) partner->use.mapping + address;
    fab_layout_copy(access->fetches ? &access->result : &memory,
                    access->fetches ? &memory : &access->source, access->length);
    if (access->request != NULL) {
        access->request->complete(access->request, FAB_WIN_OK);
    }
}

static void end_transfer(struct fab_op *op, int error)
{
    struct transfer *transfer = FAB_CONTAINER(op, struct transfer, op);
    struct fab_partner *partner = transfer->partner;
    struct fab_transport *transport = fab_transport_of_win(partner->win);
    enum fab_win_status status = error == 0 ? FAB_WIN_OK : FAB_WIN_RANK_LOST;

    if (transfer->pinned != NULL) {
        partner->win->use.host->unpin(transfer->pinned);
    }
    if (transfer->request != NULL) {
        transfer->request->complete(transfer->request, (int) status);
    }
    free(transfer);
    fab_lock(transport);
    partner->origin.error = fab_win_either(partner->origin.error, status);
    partner->use.transfers--;
    fab_unlock(transport);
}

static enum fab_win_status start_transfer(struct fab_partner *partner,
                                          const struct fab_win_access *access, uint64_t address)
{
    const struct fab_win *win = partner->win;
    const struct fab_handle *handle = &win->cards[partner->rank].handle;
    uint8_t *local = fab_memory_at(local_layout(access)->base + local_layout(access)->runs->start);
    struct transfer *transfer = malloc(sizeof(*transfer));
    int status;

    partner->use.transfers += transfer != NULL;
    fab_unlock(fab_transport_of_win(win));
    if (transfer == NULL) {
        return FAB_WIN_NO_MEMORY;
    }
    transfer->partner = partner;
    transfer->request = access->request;
    transfer->pinned = win->use.needs_pins ? win->use.host->pin(local, access->length) : NULL;
    transfer->op.kind = access->fetches ? FAB_OP_GET : FAB_OP_PUT;
    transfer->op.complete = end_transfer;
    transfer->op.access =
        (struct fab_access){.local = local,
                            .local_region = transfer->pinned,
                            .address = handle->base + address + access->target.runs->start,
                            .length = access->length,
                            .handle = *handle};
    status = fab_submit(fab_peer_of_channel(partner->channel), &transfer->op);
    if (status < 0) {
        end_transfer(&transfer->op, status);
    }
    return FAB_WIN_OK;
}

static bool can_do_without_target(const struct fab_partner *partner,
                                  const struct fab_win_access *access)
{
    if (access->atomic || (partner->origin.awaits_grant && access->length <= UNGRANTED_STEP_MAX)) {
        return false;
    }
    return partner->use.mapping != NULL
           || (access->length > STEP_MAX && partner->win->cards[partner->rank].handle.length > 0
               && fab_layout_is_contiguous(&access->target)
               && fab_layout_is_contiguous(local_layout(access)));
}

enum fab_win_status fab_win_submit(struct fab_win *win, const struct fab_win_access *access)
{
    struct fab_partner *partner;
    enum fab_win_status status;
    uint64_t address = 0;

    FAB_ASSERT(access->rank < win->ranks);
    fab_lock(fab_transport_of_win(win));
    partner = fab_win_partner(win, access->rank);
    status = partner != NULL ? admit(partner, access, &address) : FAB_WIN_NO_MEMORY;
    if (status != FAB_WIN_OK) {
        return fab_win_leave(win, status);
    }
    if (access->length == 0) {
        if (access->request != NULL) {
            fab_op_finish(win->all->context, access->request, FAB_WIN_OK);
        }
        return fab_win_leave(win, FAB_WIN_OK);
    }
    if (!can_do_without_target(partner, access)) {
        return fab_win_leave(win, issue(partner, access, address));
    }
    if (partner->origin.awaits_grant && (status = fab_partner_await_grant(partner)) != FAB_WIN_OK) {
        return fab_win_leave(win, status);
    }
    if (partner->use.mapping == NULL) {
        return start_transfer(partner, access, address);
    }
    copy(partner, access, address);
    return FAB_WIN_OK;
}

enum fab_win_status fab_win_release(struct fab_win *win, uint32_t rank)
{
    fab_lock(fab_transport_of_win(win));
    return fab_win_leave(win, win->partners[rank] != NULL
                                  ? fab_partner_await_release(win->partners[rank])
                                  : FAB_WIN_OK);
}
