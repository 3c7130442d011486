/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPI_Win_lock_all has to exclude every exclusive lock in the window, without a message to each
 * rank. For that, a rank needs the read permit to hold MPI_Win_lock_all, and the write permit to
 * let any rank lock its memory exclusively. Many ranks may hold a permit at once, but they then all
 * hold the same kind.
 *
 * The ranks form a tree. A rank gets a permit from its parent, passes it on to the children that
 * ask, and keeps it until it is recalled. Rank 0 recalls one kind when the other is wanted, and
 * changes over once all permits have come back. At the start every rank has the write permit. A
 * program that uses only one kind of lock therefore soon sends no messages about permits.
 *
 * A rank gives a recalled permit back only when neither it nor a child uses the permit. Until then,
 * the rank goes on granting the requests that need that kind. If those requests had to queue behind
 * the rank that wants the other kind, the job could deadlock, because the permit's present user may
 * be waiting for one of the ranks that made them.
 */
#include "btl_fabric/win/permit.h"

#include "btl_fabric/win/partner.h"

enum {
    ROOT = 0
};

/* The tree */

static uint32_t parent_of(uint32_t rank)
{
    return (rank - 1) / FAB_PERMIT_CHILDREN;
}

static uint64_t child_rank(const struct fab_win *win, size_t index)
{
    return (uint64_t) win->rank * FAB_PERMIT_CHILDREN + 1 + index;
}

static size_t child_count(const struct fab_win *win)
{
    uint64_t first = child_rank(win, 0);

    return first < win->ranks ? fab_min(win->ranks - first, FAB_PERMIT_CHILDREN) : 0;
}

void fab_permit_init(struct fab_win *win)
{
    win->permits.own.held = FAB_WRITE_PERMIT;
    for (size_t i = 0; i < child_count(win); i++) {
        win->permits.children[i].held = FAB_WRITE_PERMIT;
    }
}

static void notify(struct fab_win *win, uint64_t rank, enum fab_notice notice)
{
    struct fab_partner *partner = fab_win_partner(win, (uint32_t) rank);

    if (partner != NULL) {
        fab_stream_notify(partner, notice);
    }
}

/*
 * Whether `rank` will never answer a notice. Call this only after notify() for that rank: notify()
 * creates the partner, so a missing partner means that memory ran out and no notice was sent.
 */
static bool cannot_answer(const struct fab_win *win, uint64_t rank)
{
    return win->partners[rank] == NULL || win->partners[rank]->lost;
}

/*
 * Records that the permits can never change hands again, and tells the parent and the children, so
 * that every rank that waits for a permit learns of it.
 */
static void lose_permits(struct fab_win *win)
{
    if (win->permits.lost) {
        return;
    }
    win->permits.lost = true;
    if (win->rank != ROOT) {
        notify(win, parent_of(win->rank), FAB_NOTICE_PERMIT_IS_LOST);
    }
    for (size_t i = 0; i < child_count(win); i++) {
        notify(win, child_rank(win, i), FAB_NOTICE_PERMIT_IS_LOST);
    }
}

/* Giving back */

bool fab_permit_is_due_back(const struct fab_win *win)
{
    const struct fab_permits *permits = &win->permits;

    if (FAB_LIKELY(!permits->own.recalled) || permits->lost || win->has_writer || win->holds_all
        || win->lock_is_lost) {
        return false;
    }
    for (size_t i = 0; i < child_count(win); i++) {
        if (permits->children[i].held != FAB_NO_PERMIT) {
            return false;
        }
    }
    return true;
}

void fab_permit_give_back(struct fab_win *win)
{
    struct fab_permit_holder *own = &win->permits.own;

    FAB_ASSERT(fab_permit_is_due_back(win));
    own->recalled = false;
    if (win->rank == ROOT) {
        own->held = own->held == FAB_READ_PERMIT ? FAB_WRITE_PERMIT : FAB_READ_PERMIT;
    } else {
        own->held = FAB_NO_PERMIT;
        notify(win, parent_of(win->rank), FAB_NOTICE_RETURN_PERMIT);
    }
}

/* Handing out */

/* Returns the permits that the children want and we lack. */
static unsigned grant_to_children(struct fab_win *win)
{
    enum fab_permit held = win->permits.own.held;
    unsigned lacking = 0;

    for (size_t i = 0; i < child_count(win); i++) {
        struct fab_permit_holder *child = &win->permits.children[i];

        if ((child->wanted & held) != 0) {
            FAB_ASSERT(child->held == FAB_NO_PERMIT);
            child->held = held;
            child->wanted &= ~(unsigned) held;
            notify(win, child_rank(win, i),
                   held == FAB_READ_PERMIT ? FAB_NOTICE_GRANT_READ_PERMIT
                                           : FAB_NOTICE_GRANT_WRITE_PERMIT);
        }
        lacking |= child->wanted;
    }
    return lacking;
}

static void ask_parent(struct fab_win *win, unsigned wanted)
{
    struct fab_permit_holder *own = &win->permits.own;

    if ((wanted & ~own->wanted & FAB_READ_PERMIT) != 0) {
        notify(win, parent_of(win->rank), FAB_NOTICE_WANT_READ_PERMIT);
    }
    if ((wanted & ~own->wanted & FAB_WRITE_PERMIT) != 0) {
        notify(win, parent_of(win->rank), FAB_NOTICE_WANT_WRITE_PERMIT);
    }
    own->wanted |= wanted;
    if (own->wanted != 0 && cannot_answer(win, parent_of(win->rank))) {
        lose_permits(win);
    }
}

static void recall_from_children(struct fab_win *win)
{
    for (size_t i = 0; i < child_count(win); i++) {
        struct fab_permit_holder *child = &win->permits.children[i];

        if (child->held == FAB_NO_PERMIT) {
            continue;
        }
        if (!child->recalled) {
            child->recalled = true;
            notify(win, child_rank(win, i), FAB_NOTICE_RECALL_PERMIT);
        }
        if (cannot_answer(win, child_rank(win, i))) {
            lose_permits(win);
        }
    }
}

void fab_permit_arrange(struct fab_win *win, unsigned wanted)
{
    struct fab_permit_holder *own = &win->permits.own;

    if (win->permits.lost) {
        return;
    }
    wanted |= grant_to_children(win);
    if (win->rank == ROOT) {
        own->recalled |= wanted != 0;
    } else {
        ask_parent(win, wanted);
    }
    if (own->recalled) {
        recall_from_children(win);
    }
    /* If the lock was lost with its holder, the recalled permit can never be given back. */
    if (own->recalled && win->lock_is_lost) {
        lose_permits(win);
    }
}

/* Notices */

static bool on_child_notice(struct fab_permit_holder *child, enum fab_notice notice)
{
    enum fab_permit permit =
        notice == FAB_NOTICE_WANT_READ_PERMIT ? FAB_READ_PERMIT : FAB_WRITE_PERMIT;

    if (notice == FAB_NOTICE_RETURN_PERMIT && child->recalled) {
        child->held = FAB_NO_PERMIT;
        child->recalled = false;
        return true;
    }
    if (notice == FAB_NOTICE_RETURN_PERMIT || child->held == permit) {
        return false;
    }
    child->wanted |= permit;
    return true;
}

static bool on_parent_notice(struct fab_permit_holder *own, enum fab_notice notice)
{
    enum fab_permit permit =
        notice == FAB_NOTICE_GRANT_READ_PERMIT ? FAB_READ_PERMIT : FAB_WRITE_PERMIT;

    if (notice == FAB_NOTICE_RECALL_PERMIT) {
        own->recalled = own->held != FAB_NO_PERMIT;
        return own->recalled;
    }
    if (own->held != FAB_NO_PERMIT) {
        return false;
    }
    own->held = permit;
    own->wanted &= ~(unsigned) permit;
    return true;
}

enum fab_cause fab_permit_on_notice(struct fab_partner *partner, enum fab_notice notice)
{
    struct fab_win *win = partner->win;
    uint64_t index = partner->rank - child_rank(win, 0);
    bool is_child = index < child_count(win);
    bool is_parent = win->rank != ROOT && partner->rank == parent_of(win->rank);
    bool valid = is_child || is_parent;

    if (notice <= FAB_NOTICE_WANT_WRITE_PERMIT) {
        valid = is_child && on_child_notice(&win->permits.children[index], notice);
    } else if (notice <= FAB_NOTICE_RECALL_PERMIT) {
        valid = is_parent && on_parent_notice(&win->permits.own, notice);
    } else if (valid) {
        lose_permits(win);
    }
    return valid ? FAB_CAUSE_NONE : FAB_CAUSE_MALFORMED;
}
