/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees windows, and attaches memory to them. */
#include "btl_fabric/engine/win_life.h"

#include <stdlib.h>

#include "btl_fabric/engine/tempo.h"
#include "btl_fabric/engine/win_epochs.h"
#include "btl_fabric/engine/win_memory.h"

static bool is_neighbour(const struct fab_win *win, uint32_t rank)
{
    const struct fab_peer *peer = fab_peer_of_channel(win->channels[rank]);

    return rank != win->rank && peer->record->shm_host == peer->all->providers->record->shm_host;
}

static bool prepare(struct fab_win *win, struct fab_transport *transport,
                    const struct fab_win_plan *plan, bool *has_neighbours)
{
    bool ready;

    fab_lock(transport);
    ready = fab_win_init(win, &transport->peers.wins);
    for (uint32_t rank = 0; ready && rank < plan->ranks; rank++) {
        win->channels[rank] = &plan->peers[rank]->channel;
        *has_neighbours |= is_neighbour(win, rank);
    }
    ready = ready && fab_win_partner(win, win->rank) != NULL;
    fab_unlock(transport);
    return ready;
}

static bool expose(struct fab_win *win, void *base, size_t size)
{
    const unsigned access = FAB_ACCESS_REMOTE_READ | FAB_ACCESS_REMOTE_WRITE;
    struct fab_transport *transport = fab_transport_of_win(win);
    bool added;

    fab_lock(transport);
    win->base = (uintptr_t) base;
    win->partners[win->rank]->use.mapping = base;
    added = fab_win_add_span(win, 0, size) == FAB_WIN_OK;
    fab_unlock(transport);
    if (added && size > FAB_FRAMED_ACCESS_MAX && win->ranks > 1
        && fab_register(transport, NULL, base, size, access, &win->use.region) != 0) {
        win->use.region.handle.length = 0;
    }
    return added;
}

int fab_win_open(struct fab_transport *transport, const struct fab_win_plan *plan,
                 struct fab_win **win, struct fab_win_card *card)
{
    struct fab_win *made = calloc(1, sizeof(*made));
    bool has_neighbours = false;
    void *base = plan->base;
    bool ready;

    if (made == NULL) {
        return -FI_ENOMEM;
    }
    made->rank = plan->rank;
    made->ranks = plan->ranks;
    made->dynamic = plan->flavor == FAB_WIN_DYNAMIC;
    made->use.host = plan->host;
    made->use.needs_pins = fab_properties(transport).unregistered_limit != SIZE_MAX;
    made->use.descriptor = -1;
    *card = (struct fab_win_card){.size = plan->size, .unit = plan->unit};
    ready = prepare(made, transport, plan, &has_neighbours);
    if (ready && plan->flavor == FAB_WIN_ALLOCATED && plan->size > 0) {
        base = fab_win_allocate(&made->use, plan, has_neighbours, card);
        ready = base != NULL;
    }
    if (!ready || (!made->dynamic && !expose(made, base, plan->size))) {
        fab_win_discard(made);
        return -FI_ENOMEM;
    }
    card->name = made->name;
    card->handle = made->use.region.handle;
    *win = made;
    return 0;
}

void fab_win_join(struct fab_win *win, struct fab_win_card *cards)
{
    struct fab_transport *transport = fab_transport_of_win(win);

    fab_lock(transport);
    win->cards = cards;
    for (uint32_t rank = 0; rank < win->ranks; rank++) {
        struct fab_partner *partner = cards[rank].file_inode != 0 && is_neighbour(win, rank)
                                          ? fab_win_partner(win, rank)
                                          : NULL;

        if (partner != NULL) {
            partner->use.mapping = fab_win_map(&cards[rank]);
        }
    }
    fab_count_event(&transport->context, FAB_WINDOWS_OPENED);
    FAB_POKE(transport->in_use, true);
    fab_unlock(transport);
}

void fab_win_seal(struct fab_win *win)
{
    fab_win_close_file(&win->use);
    atomic_fetch_add(&fab_transport_of_win(win)->watch.windows, win->ranks > 1);
}

void *fab_win_base(const struct fab_win *win)
{
    return fab_memory_at(win->base);
}

/* From here on, every access is refused. */
static void withdraw_memory(struct fab_win *win)
{
    struct fab_transport *transport = fab_transport_of_win(win);

    win->span_count = 0;
    if (win->use.region.handle.length > 0) {
        fab_region_deregister(&transport->regions, &win->use.region);
    }
    fab_win_unmap_all(win);
}

void fab_win_discard(struct fab_win *win)
{
    struct fab_transport *transport = fab_transport_of_win(win);

    fab_lock(transport);
    withdraw_memory(win);
    fab_win_destroy(win);
    fab_unlock(transport);
    free(win);
}

void fab_win_free(struct fab_win *win)
{
    struct fab_transport *transport = fab_transport_of_win(win);
    bool all_have_left;

    fab_lock(transport);
    all_have_left = fab_win_end_epochs(win);
    while (all_have_left && !fab_win_is_quiet(win)) {
        fab_win_pause(win);
    }
    /* Where a rank is lost, others may still ask, and the window stays to answer them. */
    if (!all_have_left) {
        withdraw_memory(win);
    }
    fab_unlock(transport);
    atomic_fetch_sub(&transport->watch.windows, win->ranks > 1);
    if (all_have_left) {
        fab_win_discard(win);
    }
}

void fab_free_windows(struct fab_transport *transport)
{
    fab_lock(transport);
    FAB_LIST_EACH (entry, &transport->peers.wins.all) {
        struct fab_win *win = FAB_CONTAINER(entry, struct fab_win, on_all);

        fab_win_unmap_all(win);
        fab_win_destroy(win);
        free(win);
    }
    fab_unlock(transport);
}

enum fab_win_status fab_win_attach(struct fab_win *win, void *base, size_t length)
{
    fab_lock(fab_transport_of_win(win));
    win->use.empty_spans += length == 0;
    return fab_win_leave(win, fab_win_add_span(win, (uintptr_t) base, length));
}

enum fab_win_status fab_win_detach(struct fab_win *win, const void *base)
{
    enum fab_win_status status;

    fab_lock(fab_transport_of_win(win));
    status = fab_win_remove_span(win, (uintptr_t) base);
    if (status != FAB_WIN_OK && win->use.empty_spans > 0) {
        win->use.empty_spans--;
        status = FAB_WIN_OK;
    }
    return fab_win_leave(win, status);
}
