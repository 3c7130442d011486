/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees windows, and attaches memory to them. */
#include <errno.h>
#include <stdlib.h>

#include "btl_fabric/win/active.h"
#include "btl_fabric/win/client.h"
#include "btl_fabric/win/memory.h"
#include "btl_fabric/win/passive.h"
#include "btl_fabric/win/permit.h"
#include "btl_fabric/win/spans.h"

/* Making a window */

static bool has_neighbours(const struct fab_win_plan *plan)
{
    for (uint32_t rank = 0; rank < plan->ranks; rank++) {
        if (rank != plan->rank
            && (plan->peers[rank] == NULL || fab_peer_is_neighbour(plan->peers[rank]))) {
            return true;
        }
    }
    return false;
}

/* Returns NULL if out of memory. */
static struct fab_win *create(struct fab_wins *wins, const struct fab_win_plan *plan)
{
    struct fab_win *win = calloc(1, sizeof(*win));

    if (win == NULL) {
        return NULL;
    }
    win->all = wins;
    win->rank = plan->rank;
    win->ranks = plan->ranks;
    win->dynamic = plan->flavor == FAB_WIN_DYNAMIC;
    win->serves_unattached = win->dynamic && plan->serves_unattached;
    win->needs_pins = fab_properties(wins->transport).unregistered_limit != SIZE_MAX;
    fab_list_init(&win->on_all);
    fab_list_init(&win->known);
    fab_list_init(&win->waiting);
    fab_permit_init(win);
    win->peers = calloc(win->ranks, sizeof(struct fab_peer *));
    win->partners = calloc(win->ranks, sizeof(struct fab_partner *));
    if (win->peers == NULL || win->partners == NULL || fab_win_partner(win, win->rank) == NULL
        || !fab_table_add(&wins->table, win, &win->name.slot)) {
        fab_win_destroy(win);
        return NULL;
    }
    for (uint32_t rank = 0; rank < win->ranks; rank++) {
        win->peers[rank] = plan->peers[rank];
    }
    win->name.serial = ++wins->serial;
    fab_list_append(&wins->all, &win->on_all);
    return win;
}

/* Gives the window its memory, and records in `rank_info` how neighbours reach this rank. */
static bool set_up(struct fab_win *win, const struct fab_win_plan *plan,
                   struct fab_win_rank_info *rank_info)
{
    struct fab_partner *self = win->partners[win->rank];
    bool shares = has_neighbours(plan) && fab_wins_open_mailbox(win->all);
    void *base = plan->base;

    if (shares) {
        rank_info->segment = win->all->mailbox.segment.name;
    }
    if (plan->flavor == FAB_WIN_ALLOCATED && plan->size > 0
        && (base = fab_win_allocate(win, plan, shares, rank_info)) == NULL) {
        return false;
    }
    win->base = (uintptr_t) base;
    self->mapping = base;
    self->tried_mapping = true;
    return fab_win_add_span(win, 0, plan->size) == FAB_WIN_OK;
}

/* Called without the transport's lock. If registration fails, long puts and gets go in frames. */
static void register_memory(struct fab_win *win, size_t size)
{
    const unsigned access = FAB_ACCESS_REMOTE_READ | FAB_ACCESS_REMOTE_WRITE;

    if (size > FAB_FRAMED_ACCESS_MAX && win->ranks > 1
        && fab_register(win->all->transport, NULL, fab_win_base(win), size, access, &win->region)
               != 0) {
        win->region.handle.length = 0;
    }
}

int fab_win_open(struct fab_transport *transport, const struct fab_win_plan *plan,
                 struct fab_win **win, struct fab_win_rank_info *rank_info)
{
    struct fab_context *context = fab_context_of(transport);
    struct fab_wins *wins;
    struct fab_win *made;

    FAB_ASSERT(plan->flavor != FAB_WIN_DYNAMIC || (plan->base == NULL && plan->size == 0));
    *rank_info = (struct fab_win_rank_info){.size = plan->size, .unit = plan->unit};
    fab_mutex_lock(&context->lock);
    wins = fab_wins_of(transport, plan->callbacks);
    made = wins != NULL ? create(wins, plan) : NULL;
    if (made != NULL && !set_up(made, plan, rank_info)) {
        fab_win_destroy(made);
        made = NULL;
    }
    fab_mutex_unlock(&context->lock);
    if (made == NULL) {
        return -ENOMEM;
    }
    register_memory(made, plan->size);
    rank_info->name = made->name;
    rank_info->handle = made->region.handle;
    *win = made;
    return 0;
}

bool fab_win_join(struct fab_win *win, struct fab_win_rank_info *rank_infos)
{
    bool reaches_all = true;

    fab_win_enter(win);
    win->rank_infos = rank_infos;
    for (uint32_t rank = 0; reaches_all && rank < win->ranks; rank++) {
        reaches_all = rank == win->rank || win->peers[rank] != NULL
                      || fab_mailbox_meet(&win->all->mailbox, &rank_infos[rank].segment) != NULL;
    }
    (void) fab_win_leave(win, FAB_WIN_OK);
    return reaches_all;
}

void fab_win_seal(struct fab_win *win)
{
    fab_win_enter(win);
    fab_count_event(win->all->context, FAB_WINDOWS_OPENED);
    (void) fab_win_leave(win, FAB_WIN_OK);
    if (win->ranks > 1) {
        fab_expect_requests(win->all->transport);
    }
}

void *fab_win_base(const struct fab_win *win)
{
    return fab_memory_at(win->base);
}

/* Freeing a window */

/* Called without the transport's lock. */
static void deregister_memory(struct fab_win *win)
{
    if (win->region.handle.length > 0) {
        fab_deregister(win->all->transport, &win->region);
    }
}

static bool is_quiet(const struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        if (fab_partner_at(entry)->is_queued
            || !fab_queue_empty(&fab_partner_at(entry)->origin.unsent)) {
            return false;
        }
    }
    return true;
}

void fab_win_discard(struct fab_win *win)
{
    struct fab_mutex *lock = &win->all->context->lock;

    deregister_memory(win);
    fab_mutex_lock(lock);
    while (!is_quiet(win)) {
        fab_win_pause(win);
    }
    fab_win_destroy(win);
    fab_mutex_unlock(lock);
}

/* Ends this rank's epochs, and waits until all ranks have ended theirs. */
static enum fab_win_status end_epochs(struct fab_win *win)
{
    if (win->epochs.started) {
        (void) fab_win_end_access_epoch(win);
    }
    (void) fab_win_give_back_locks(win);
    /* Wait for every reply, even one to an unlock, as none may arrive after the window is gone. */
    FAB_LIST_EACH (entry, &win->known) {
        struct fab_origin *origin = &fab_partner_at(entry)->origin;

        origin->to_confirm = fab_max(origin->to_confirm, origin->to_reply);
    }
    (void) fab_win_flush_all(win);
    return fab_win_barrier(win);
}

/* Takes the memory out of the window, so that every later access is refused. */
static void withdraw_memory(struct fab_win *win)
{
    deregister_memory(win);
    fab_win_enter(win);
    win->span_count = 0;
    win->serves_unattached = false;
    fab_win_unmap_all(win);
    (void) fab_win_leave(win, FAB_WIN_OK);
}

void fab_win_free(struct fab_win *win)
{
    enum fab_win_status status;

    fab_win_enter_to_synchronize(win);
    status = fab_win_leave(win, end_epochs(win));
    if (win->ranks > 1) {
        fab_stop_expecting_requests(win->all->transport);
    }
    /* If a rank is lost, others may still send requests, so the window stays to answer them. */
    if (status == FAB_WIN_OK) {
        fab_win_discard(win);
    } else {
        withdraw_memory(win);
    }
}

/* Dynamic windows */

/*
 * osc/pt2pt ignores MPI_Win_attach and MPI_Win_detach, so a program written for it may pass any
 * region. A window that serves unattached memory therefore reports no bad region.
 */
static enum fab_win_status ignore_if_unattached_is_served(const struct fab_win *win,
                                                          enum fab_win_status status)
{
    return status == FAB_WIN_BAD_REGION && win->serves_unattached ? FAB_WIN_OK : status;
}

enum fab_win_status fab_win_attach(struct fab_win *win, void *base, size_t length)
{
    fab_win_enter(win);
    win->empty_spans += length == 0;
    return fab_win_leave(
        win, ignore_if_unattached_is_served(win, fab_win_add_span(win, (uintptr_t) base, length)));
}

enum fab_win_status fab_win_detach(struct fab_win *win, const void *base)
{
    enum fab_win_status status;

    fab_win_enter(win);
    status = fab_win_remove_span(win, (uintptr_t) base);
    if (status != FAB_WIN_OK && win->empty_spans > 0) {
        win->empty_spans--;
        status = FAB_WIN_OK;
    }
    return fab_win_leave(win, ignore_if_unattached_is_served(win, status));
}
