/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The window layer: one-sided operations that the owner of the memory carries out. All that one
 * rank asks of another in a window is a stream of steps, each an access or a signal, which the
 * target takes in order. So a lock, the accesses under it and the unlock can share one packet, and
 * any reply shows that all steps before it are done. Nothing here waits.
 */
#ifndef FAB_WIN_H
#define FAB_WIN_H

#include "btl_fabric/win/state.h"

/* Life (life.c) */

void fab_wins_init(struct fab_wins *wins, struct fab_context *context);
void fab_wins_free(struct fab_wins *wins);

/*
 * The window must be zeroed, but for `rank`, `ranks`, `dynamic` and `base`. The caller then fills
 * in `channels` and `cards`. False for want of memory; fab_win_destroy follows in either case.
 */
bool fab_win_init(struct fab_win *win, struct fab_wins *wins);

/* Only for a window that is quiet, or once the channels are gone. */
void fab_win_destroy(struct fab_win *win);

/* Whether nothing of the window's is left to send. */
bool fab_win_is_quiet(const struct fab_win *win);

/* NULL for want of memory. */
struct fab_partner *fab_win_partner(struct fab_win *win, uint32_t rank);

/* The channel's session has ended. That fails all that its process had a part in. */
void fab_wins_lose(struct fab_wins *wins, const struct fab_channel *channel);

/* Takes any frame of a window. Returns the fault that it found, or FAB_CAUSE_NONE. */
enum fab_cause fab_wins_on_frame(struct fab_wins *wins, struct fab_channel *channel,
                                 const struct fab_frame *frame);

/* Passes some frames from this rank to itself. True if there may be more. */
bool fab_win_loop_back(struct fab_win *win);

/* Memory (spans.c) */

enum fab_win_status fab_win_add_span(struct fab_win *win, uint64_t start, uint64_t length);
enum fab_win_status fab_win_remove_span(struct fab_win *win, uint64_t start);

/* The origin (origin.c). These queue a step, which leaves when the channel is next flushed. */

enum fab_win_status fab_partner_access(struct fab_partner *partner,
                                       const struct fab_win_access *access, uint64_t address);
enum fab_win_status fab_partner_signal(struct fab_partner *partner, enum fab_signal signal);

/* Whether the steps up to `step` need the host's buffers no more. */
bool fab_partner_has_released(const struct fab_partner *partner, uint64_t step);

/* The target (lock.c, reduce.c) */

bool fab_wins_can_reduce(enum fab_update update, enum fab_element element);

void fab_wins_run_timers(struct fab_wins *wins, fab_time now);

/* For an entry of a window's `known`. */
static inline struct fab_partner *fab_partner_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_partner, on_win);
}

static inline bool fab_partner_is_self(const struct fab_partner *partner)
{
    return partner->rank == partner->win->rank;
}

#endif
