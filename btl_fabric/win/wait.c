/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends queued steps, and waits for partners. Every wait ends if the partner is lost. */
#include "btl_fabric/win/wait.h"

#include "btl_fabric/win/client.h"
#include "btl_fabric/win/origin.h"

static void call_progress(struct fab_win *win)
{
    fab_mutex_unlock(&win->all->context->lock);
    win->all->callbacks->progress();
    fab_mutex_lock(&win->all->context->lock);
}

void fab_win_push(struct fab_win *win)
{
    /* Make progress in between, so that a long accumulate to ourselves does not delay the peers. */
    while (fab_win_loop_back(win)) {
        call_progress(win);
    }
    fab_wins_write_to_neighbours(win->all);
    fab_send_queued(win->all->transport);
}

void fab_partner_push_soon(struct fab_partner *partner)
{
    if (fab_partner_is_remote(partner)) {
        fab_send_queued_soon(partner->win->all->transport);
    } else {
        fab_win_push(partner->win);
    }
}

void fab_win_pause(struct fab_win *win)
{
    call_progress(win);
    fab_win_push(win);
}

enum fab_win_status fab_win_leave(struct fab_win *win, enum fab_win_status status)
{
    fab_mutex_unlock(&win->all->context->lock);
    /* Progress tells the application which peer is lost and why, before the error ends the job. */
    if (FAB_UNLIKELY(status == FAB_WIN_RANK_LOST)) {
        win->all->callbacks->progress();
    }
    return status;
}

enum fab_win_status fab_partner_await_grant(struct fab_partner *partner)
{
    fab_win_push(partner->win);
    while (partner->origin.awaits_grant) {
        fab_win_pause(partner->win);
    }
    return partner->lost || partner->origin.lock_is_lost ? FAB_WIN_RANK_LOST : FAB_WIN_OK;
}

void fab_partner_await_transfers(struct fab_partner *partner)
{
    while (partner->order.transfer_count > 0) {
        fab_win_pause(partner->win);
    }
}

static enum fab_win_status take_error(struct fab_partner *partner)
{
    enum fab_win_status error = partner->origin.error;

    partner->origin.error = FAB_WIN_OK;
    return error;
}

enum fab_win_status fab_partner_await_release(struct fab_partner *partner)
{
    uint64_t step = partner->origin.to_release;

    if (!fab_partner_has_released(partner, step)) {
        partner->origin.held_cost = 0;
        fab_win_push(partner->win);
    }
    while (!fab_partner_has_released(partner, step)) {
        fab_win_pause(partner->win);
    }
    fab_partner_await_transfers(partner);
    return take_error(partner);
}

enum fab_win_status fab_win_await_release(struct fab_win *win)
{
    enum fab_win_status status = FAB_WIN_OK;

    FAB_LIST_EACH (entry, &win->known) {
        status = fab_win_either(status, fab_partner_await_release(fab_partner_at(entry)));
    }
    return status;
}

void fab_partner_ask_for_reply(struct fab_partner *partner)
{
    struct fab_origin *origin = &partner->origin;

    partner->origin.held_cost = 0;
    if (origin->to_reply < origin->to_confirm && !partner->lost) {
        origin->error =
            fab_win_either(origin->error, fab_partner_signal(partner, FAB_SIGNAL_FLUSH));
    }
}

enum fab_win_status fab_partner_await_reply(struct fab_partner *partner)
{
    struct fab_origin *origin = &partner->origin;
    /* Another thread may have added steps for which no reply has been requested. */
    uint64_t step = fab_min(origin->to_confirm, origin->to_reply);

    while (origin->confirmed < step && !partner->lost) {
        fab_win_pause(partner->win);
    }
    fab_partner_await_transfers(partner);
    if (partner->lost && origin->confirmed < origin->to_confirm) {
        origin->to_confirm = origin->confirmed;
        origin->error = FAB_WIN_RANK_LOST;
    }
    return take_error(partner);
}

enum fab_win_status fab_win_flush_all(struct fab_win *win)
{
    enum fab_win_status status = FAB_WIN_OK;

    FAB_LIST_EACH (entry, &win->known) {
        fab_partner_ask_for_reply(fab_partner_at(entry));
    }
    fab_win_push(win);
    FAB_LIST_EACH (entry, &win->known) {
        status = fab_win_either(status, fab_partner_await_reply(fab_partner_at(entry)));
    }
    return status;
}

void fab_partner_open_session(struct fab_partner *partner)
{
    if (fab_partner_is_remote(partner) && !partner->lost && !partner->is_queued
        && !fab_peer_has_session(partner->peer)) {
        fab_stream_notify(partner, FAB_NOTICE_PING);
    }
}

enum fab_win_status fab_partner_await_signal(struct fab_partner *partner, unsigned *count)
{
    fab_partner_open_session(partner);
    fab_win_push(partner->win);
    while (*count == 0) {
        if (partner->lost) {
            return FAB_WIN_RANK_LOST;
        }
        fab_win_pause(partner->win);
    }
    (*count)--;
    return FAB_WIN_OK;
}
