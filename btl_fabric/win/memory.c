/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Allocates a window's memory, and maps the neighbours' parts of a window. The program needs its
 * memory maps and address space for itself, so a neighbour's part is mapped only when it is first
 * accessed, and within a budget. Beyond the budget, accesses go in frames.
 */
#include "btl_fabric/win/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAPPED_PARTS_MAX = 4096, /* a sixteenth of the maps that Linux allows a process by default */
    ADDRESS_SPACE_SHARE = 16,
};

/* The mutex is robust, so that a rank that dies while holding it does not hang the others. */
static void init_guard(pthread_mutex_t *guard)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(guard, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static size_t with_guard(size_t size)
{
    return (size_t) getpagesize() + size;
}

static uint8_t *memory_behind(pthread_mutex_t *guard)
{
    return (uint8_t *) guard + getpagesize();
}

void *fab_win_allocate(struct fab_win *win, const struct fab_win_plan *plan, bool shared,
                       struct fab_win_rank_info *rank_info)
{
    size_t slack = plan->alignment > (size_t) getpagesize() ? plan->alignment : 0;
    size_t size = plan->size + slack;
    void *memory;

    /*
     * Map private memory first, even for a shared window, because only a private mapping is refused
     * when the kernel is short of memory.
     */
    memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        return NULL;
    }
    win->allocation = (struct fab_allocation){.start = memory, .size = size};
    if (slack > 0) {
        return (uint8_t *) memory + -(uintptr_t) memory % slack;
    }
    if (shared
        && (memory =
                fab_segment_grow(&win->all->mailbox.segment, with_guard(size), &rank_info->offset))
               != NULL) {
        munmap(win->allocation.start, size);
        init_guard(memory);
        win->allocation.guard = memory;
        win->allocation.start = memory_behind(memory);
    }
    return win->allocation.start;
}

static bool budget_allows(const struct fab_wins *wins, size_t size)
{
    struct rlimit limit;

    return wins->mapped_parts < MAPPED_PARTS_MAX && getrlimit(RLIMIT_AS, &limit) == 0
           && wins->mapped_bytes + size <= limit.rlim_cur / ADDRESS_SPACE_SHARE;
}

void fab_partner_map(struct fab_partner *partner)
{
    const struct fab_win_rank_info *rank_info = &partner->win->rank_infos[partner->rank];
    struct fab_wins *wins = partner->win->all;

    partner->tried_mapping = true;
    if (rank_info->offset == 0 || (partner->peer != NULL && !fab_peer_is_neighbour(partner->peer))
        || !budget_allows(wins, rank_info->size)) {
        return;
    }
    partner->guard =
        fab_segment_map(&rank_info->segment, rank_info->offset, with_guard(rank_info->size));
    if (partner->guard != NULL) {
        partner->mapping = memory_behind(partner->guard);
        wins->mapped_parts++;
        wins->mapped_bytes += rank_info->size;
    }
}

void fab_win_unmap_all(struct fab_win *win)
{
    struct fab_allocation *own = &win->allocation;

    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        if (partner->guard != NULL) {
            munmap(partner->guard, with_guard(win->rank_infos[partner->rank].size));
            win->all->mapped_parts--;
            win->all->mapped_bytes -= win->rank_infos[partner->rank].size;
        }
        partner->mapping = NULL;
        partner->guard = NULL;
    }
    if (own->guard != NULL) {
        fab_segment_release(own->guard, with_guard(own->size));
    } else if (own->start != NULL) {
        munmap(own->start, own->size);
    }
    *own = (struct fab_allocation){0};
}
