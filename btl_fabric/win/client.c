/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The callbacks through which the transport serves windows. They pass each incoming frame to the
 * state of the rank that sent it (its partner), and abandon the partners that are lost.
 */
#include "btl_fabric/win/client.h"

#include <stdlib.h>

#include "btl_fabric/win/lock.h"
#include "btl_fabric/win/memory.h"
#include "btl_fabric/win/origin.h"
#include "btl_fabric/win/partner.h"
#include "btl_fabric/win/permit.h"

/* How often to check that the neighbours are alive, since mailboxes carry no keepalives. */
#define CHECK_INTERVAL FAB_SECOND

enum {
    FRAMES_PER_LOOP = 64
};

static struct fab_wins *wins_of(struct fab_client *client)
{
    return FAB_CONTAINER(client, struct fab_wins, client);
}

static struct fab_win *win_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_win, on_all);
}

/* Frames */

static enum fab_cause on_notice(struct fab_partner *partner, enum fab_notice notice)
{
    enum fab_cause fault = FAB_CAUSE_NONE;

    if (notice == FAB_NOTICE_POST) {
        fab_origin_on_post(partner);
    } else if (notice != FAB_NOTICE_PING) {
        fault = fab_permit_on_notice(partner, notice);
        fab_lock_admit(partner->win);
    }
    return fault;
}

static bool is_well_formed(const struct fab_frame *frame)
{
    switch (frame->type) {
    case FAB_FRAME_WIN_ACCESS:
        return frame->length >= sizeof(struct fab_wire_access);
    case FAB_FRAME_WIN_SIGNAL:
        return frame->length == sizeof(struct fab_wire_win);
    case FAB_FRAME_WIN_REPLY:
        return frame->length >= sizeof(struct fab_wire_win);
    case FAB_FRAME_WIN_NOTICE:
        return frame->length == sizeof(struct fab_wire_win) && frame->tag < FAB_NOTICE_COUNT;
    default:
        return false;
    }
}

static enum fab_cause take(struct fab_partner *partner, const struct fab_frame *frame)
{
    switch (frame->type) {
    case FAB_FRAME_WIN_REPLY:
        return fab_origin_on_reply(partner, frame);
    case FAB_FRAME_WIN_NOTICE:
        return on_notice(partner, frame->tag);
    default:
        return fab_lock_on_step(partner, frame);
    }
}

/* Returns NULL unless the header names a window that has been joined, and another rank of it. */
static struct fab_win *find_win(const struct fab_wins *wins, const struct fab_wire_win *header)
{
    struct fab_win *win = fab_table_find(&wins->table, header->name.slot);

    return win != NULL && win->name.serial == header->name.serial && win->rank_infos != NULL
                   && header->rank < win->ranks && header->rank != win->rank
               ? win
               : NULL;
}

static enum fab_cause on_frame(struct fab_client *client, struct fab_peer *peer,
                               const struct fab_frame *frame)
{
    const struct fab_wire_win *header = (const void *) frame->body;
    struct fab_wins *wins = wins_of(client);
    struct fab_partner *partner;
    enum fab_cause fault;
    struct fab_win *win;

    if (!is_well_formed(frame)) {
        return FAB_CAUSE_MALFORMED;
    }
    win = find_win(wins, header);
    /* No rank waits for its notices to arrive, so a notice may come after the window is freed. */
    if (win == NULL || win->peers[header->rank] != peer) {
        return win == NULL && frame->type == FAB_FRAME_WIN_NOTICE ? FAB_CAUSE_NONE
                                                                  : FAB_CAUSE_BAD_ACCESS;
    }
    partner = fab_win_partner(win, header->rank);
    if (partner == NULL) {
        return FAB_CAUSE_MEMORY;
    }
    if (frame->type != FAB_FRAME_WIN_REPLY) {
        fab_note_request(wins->transport);
    }
    fault = partner->lost ? FAB_CAUSE_NONE : take(partner, frame);
    fab_wins_write_to_neighbours(wins);
    return fault;
}

static void take_or_fail(struct fab_partner *partner, const struct fab_frame *frame)
{
    enum fab_cause fault = partner->lost ? FAB_CAUSE_NONE : take(partner, frame);

    if (fault != FAB_CAUSE_NONE) {
        fab_partner_fail(partner, fault);
        fab_lock_admit(partner->win);
    }
}

static void on_mail(void *context, uint64_t writer, const struct fab_frame *frame)
{
    const struct fab_wire_win *header = (const void *) frame->body;
    struct fab_wins *wins = context;
    struct fab_win *win = is_well_formed(frame) ? find_win(wins, header) : NULL;
    struct fab_partner *partner =
        win != NULL && win->rank_infos[header->rank].segment.secret == writer
            ? fab_win_partner(win, header->rank)
            : NULL;

    if (partner != NULL) {
        take_or_fail(partner, frame);
    } else if (frame->type != FAB_FRAME_WIN_NOTICE) {
        wins->callbacks->complain("neighbour",
                                  "a request from a rank on this host is dropped: it names "
                                  "no window, or memory has run out");
    }
}

bool fab_win_loop_back(struct fab_win *win)
{
    struct fab_partner *self = win->partners[win->rank];
    struct fab_frame *frame = &win->all->loop;

    for (int i = 0; i < FRAMES_PER_LOOP; i++) {
        (void) fab_partner_write(self);
        if (frame->type == 0) {
            return false;
        }
        take_or_fail(self, frame);
        frame->type = 0;
    }
    return true;
}

/* Loss */

/*
 * Abandons the partners that belong to `peer`, which may be NULL, or to a neighbour that has gone.
 */
static void lose(struct fab_wins *wins, const struct fab_peer *peer)
{
    FAB_LIST_EACH (entry, &wins->all) {
        FAB_LIST_EACH (known, &win_at(entry)->known) {
            struct fab_partner *partner = fab_partner_at(known);

            if ((peer != NULL && partner->peer == peer)
                || (partner->neighbour != NULL && partner->neighbour->is_gone)) {
                fab_partner_abandon(partner);
            }
        }
        if (win_at(entry)->rank_infos != NULL) {
            fab_lock_admit(win_at(entry));
        }
    }
    fab_wins_write_to_neighbours(wins);
}

static void on_session_end(struct fab_client *client, const struct fab_peer *peer)
{
    struct fab_wins *wins = wins_of(client);

    /* A neighbour's last frames may still be in the mailbox. */
    if (fab_mailbox_is_open(&wins->mailbox)) {
        (void) fab_mailbox_read(&wins->mailbox, on_mail, wins);
    }
    lose(wins, peer);
}

static bool some_neighbour_has_gone(struct fab_wins *wins)
{
    fab_time now = fab_now();

    if (now - wins->checked_at < CHECK_INTERVAL) {
        return false;
    }
    wins->checked_at = now;
    return fab_mailbox_find_gone(&wins->mailbox);
}

/* Progress */

static int poll_mailbox(struct fab_client *client, bool housekeeping)
{
    struct fab_wins *wins = wins_of(client);
    bool has_losses;
    int count;

    if (!fab_mailbox_is_open(&wins->mailbox)) {
        return 0;
    }
    /*
     * Look for gone neighbours before reading, so that all that a neighbour wrote is read before
     * the neighbour counts as lost.
     */
    has_losses = housekeeping && some_neighbour_has_gone(wins);
    count = fab_mailbox_read(&wins->mailbox, on_mail, wins);
    if (has_losses) {
        lose(wins, NULL);
    }
    fab_wins_write_to_neighbours(wins);
    return count;
}

static bool prepare_to_sleep(struct fab_client *client)
{
    struct fab_mailbox *mailbox = &wins_of(client)->mailbox;

    return !fab_mailbox_is_open(mailbox) || fab_mailbox_prepare_to_sleep(mailbox);
}

/* Life cycle */

void fab_win_destroy(struct fab_win *win)
{
    fab_win_unmap_all(win);
    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        fab_partner_abandon(partner);
        fab_list_remove(&partner->epochs.on_asking);
        fab_list_remove(&partner->on_writers);
        free(partner);
    }
    if (!fab_list_empty(&win->on_all)) {
        fab_table_remove(&win->all->table, win->name.slot);
        fab_list_remove(&win->on_all);
    }
    free(win->rank_infos);
    free((void *) win->peers);
    free((void *) win->partners);
    free(win->spans);
    free(win);
}

static void close_windows(struct fab_client *client)
{
    struct fab_wins *wins = wins_of(client);

    FAB_LIST_EACH (entry, &wins->all) {
        fab_win_destroy(win_at(entry));
    }
    fab_mailbox_close(&wins->mailbox);
    fab_table_destroy(&wins->table);
    free(wins->loop.body);
    free(wins);
}

struct fab_wins *fab_wins_of(struct fab_transport *transport,
                             const struct fab_win_callbacks *callbacks)
{
    struct fab_context *context = fab_context_of(transport);
    struct fab_wins *wins;

    if (context->client != NULL) {
        return wins_of(context->client);
    }
    wins = calloc(1, sizeof(*wins));
    if (wins == NULL || (wins->loop.body = malloc(FAB_LOOP_SIZE)) == NULL) {
        free(wins);
        return NULL;
    }
    wins->client = (struct fab_client){.on_frame = on_frame,
                                       .on_session_end = on_session_end,
                                       .poll = poll_mailbox,
                                       .prepare_to_sleep = prepare_to_sleep,
                                       .close = close_windows};
    wins->transport = transport;
    wins->context = context;
    wins->callbacks = callbacks;
    fab_list_init(&wins->all);
    fab_list_init(&wins->asking);
    fab_list_init(&wins->writers);
    fab_attach_client(transport, &wins->client);
    return wins;
}

bool fab_wins_open_mailbox(struct fab_wins *wins)
{
    struct fab_context *context = wins->context;

    if (!fab_mailbox_is_open(&wins->mailbox)
        && fab_mailbox_open(&wins->mailbox, context->process.local_size,
                            fab_random_next(&context->random) | 1)) {
        fab_watch_descriptor(wins->transport, wins->mailbox.doorbell);
    }
    return fab_mailbox_is_open(&wins->mailbox);
}
