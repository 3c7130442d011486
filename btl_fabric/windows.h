/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Windows as the host sees them, with the epochs of MPI. Any thread may call these, but no callback
 * may. One that has to wait calls the host's `progress`, which must call fab_progress.
 */
#ifndef FAB_WINDOWS_H
#define FAB_WINDOWS_H

#include "btl_fabric/common/win.h"

struct fab_peer;
struct fab_transport;
struct fab_win;

#define FAB_ALL_RANKS UINT32_MAX

/* Life cycle */

/*
 * Each rank opens the window, and joins it with the cards of all. Once all have joined, each seals
 * it, and may use it. One that is not to be used after all is discarded.
 */
int fab_win_open(struct fab_transport *transport, const struct fab_win_plan *plan,
                 struct fab_win **win, struct fab_win_card *card);
/* Takes over the cards, which come from malloc. */
void fab_win_join(struct fab_win *win, struct fab_win_card *cards);
void fab_win_seal(struct fab_win *win);
void fab_win_discard(struct fab_win *win);

/* Collective. It ends any epoch. A window that is never freed serves peers until fab_close. */
void fab_win_free(struct fab_win *win);

void *fab_win_base(const struct fab_win *win);

enum fab_win_status fab_win_attach(struct fab_win *win, void *base, size_t length);
enum fab_win_status fab_win_detach(struct fab_win *win, const void *base);

/* Access. Only FAB_WIN_OK promises the completion of the request. */

bool fab_win_can_reduce(enum fab_update update, enum fab_element element);

enum fab_win_status fab_win_submit(struct fab_win *win, const struct fab_win_access *access);

/* Waits until the buffers of all accesses to the rank are free, in an epoch of any kind. */
enum fab_win_status fab_win_release(struct fab_win *win, uint32_t rank);

/* Synchronization. `unchecked` is MPI_MODE_NOCHECK. */

enum fab_win_status fab_win_fence(struct fab_win *win, bool closes_epoch, bool opens_epoch);

enum fab_win_status fab_win_post(struct fab_win *win, const int *ranks, size_t count,
                                 bool unchecked);
enum fab_win_status fab_win_start(struct fab_win *win, const int *ranks, size_t count,
                                  bool unchecked);
enum fab_win_status fab_win_complete(struct fab_win *win);
/* Only tests, if `done` is not NULL. */
enum fab_win_status fab_win_wait(struct fab_win *win, bool *done);

/* In these three, the rank may be FAB_ALL_RANKS. */
enum fab_win_status fab_win_lock(struct fab_win *win, uint32_t rank, bool exclusive,
                                 bool unchecked);
enum fab_win_status fab_win_unlock(struct fab_win *win, uint32_t rank);
enum fab_win_status fab_win_flush(struct fab_win *win, uint32_t rank, bool only_locally);

void fab_win_sync(struct fab_win *win);

#endif
