/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * MPI's windows, as a client of the transport. All that one rank asks of another in a window is a
 * stream of steps, each an access or a signal, which the target takes in order. A lock, the
 * accesses under it and the unlock can therefore share one packet, and any reply shows that all
 * earlier steps are done.
 *
 * Any thread may call these functions, but no callback may. A function that has to wait calls the
 * `progress` of struct fab_win_callbacks, which must call fab_progress.
 */
#ifndef FAB_WIN_H
#define FAB_WIN_H

#include "btl_fabric/common/op.h"
#include "btl_fabric/common/layout.h"

struct fab_peer;
struct fab_transport;
struct fab_win;

#define FAB_ALL_RANKS UINT32_MAX

enum fab_win_status {
    FAB_WIN_OK,
    FAB_WIN_OUT_OF_EPOCH,
    FAB_WIN_OUT_OF_RANGE,
    FAB_WIN_BAD_REGION, /* attaching an overlapping region, or detaching an unknown one */
    FAB_WIN_NO_MEMORY,
    FAB_WIN_RANK_LOST,
    FAB_WIN_STATUS_COUNT,
};

enum fab_win_flavor {
    FAB_WIN_GIVEN,
    FAB_WIN_ALLOCATED,
    FAB_WIN_DYNAMIC,
};

/* What a window needs from the application. These callbacks run with no lock held. */
struct fab_win_callbacks {
    void (*progress)(void);
    /* Registers the local buffer of a long put or get, where the provider needs that. */
    struct fab_region *(*pin)(void *base, size_t length);
    void (*unpin)(struct fab_region *region);
    /* Prints an error. Unlike the other callbacks, it runs under the lock, and on any thread. */
    void (*complain)(const char *topic, const char *text);
};

struct fab_win_plan {
    const struct fab_win_callbacks *callbacks;
    uint32_t rank;
    uint32_t ranks;
    struct fab_peer *const *peers; /* by rank; NULL for one that only shared memory may reach */
    enum fab_win_flavor flavor;
    bool serves_unattached; /* a dynamic window lets peers reach all of the process's memory */
    void *base;             /* for FAB_WIN_GIVEN */
    size_t alignment;       /* for FAB_WIN_ALLOCATED: a power of two, or 0 for a page */
    size_t size;
    size_t unit;
};

/* A put, get or accumulate. fab_win_submit copies what it needs, including the layouts' runs. */
struct fab_win_access {
    uint32_t rank;
    enum fab_update update;
    enum fab_element element; /* of a reduction */
    bool fetches;
    bool atomic;    /* an accumulate, which is ordered, and atomic for each grain */
    uint32_t grain; /* the size of an indivisible unit; from 1 to FAB_ELEMENT_MAX bytes */
    size_t length;
    /* 0 for FAB_KEEP. Otherwise equal to `length`, but an accumulate that fetches may have less. */
    size_t source_length;
    int64_t displacement;
    struct fab_layout target; /* the transport fills in its base */
    struct fab_layout source; /* unless the update is FAB_KEEP */
    struct fab_layout result; /* if `fetches` is set */
    const void *compare;
    /* May be NULL. Its `complete` gets an enum fab_win_status, once the buffers are free. */
    struct fab_op *request;
};

/* Life cycle */

/*
 * Each rank opens the window, and joins it with the rank infos of all ranks. Once all have joined,
 * each rank seals the window, and may then use it. A window that is not to be used after all is
 * discarded.
 */
int fab_win_open(struct fab_transport *transport, const struct fab_win_plan *plan,
                 struct fab_win **win, struct fab_win_rank_info *rank_info);
/* Takes ownership of `rank_infos`, from malloc. Returns false if some rank is out of reach. */
bool fab_win_join(struct fab_win *win, struct fab_win_rank_info *rank_infos);
void fab_win_seal(struct fab_win *win);
void fab_win_discard(struct fab_win *win);

/* Collective. It ends any epoch. A window that is never freed serves peers until fab_close. */
void fab_win_free(struct fab_win *win);

void *fab_win_base(const struct fab_win *win);

enum fab_win_status fab_win_attach(struct fab_win *win, void *base, size_t length);
enum fab_win_status fab_win_detach(struct fab_win *win, const void *base);

/* Access. `access->request` is completed if, and only if, fab_win_submit returns FAB_WIN_OK. */

bool fab_win_can_reduce(enum fab_update update, enum fab_element element);

enum fab_win_status fab_win_submit(struct fab_win *win, const struct fab_win_access *access);

/* Waits until the buffers of all accesses to the rank are free, in an epoch of any kind. */
enum fab_win_status fab_win_release(struct fab_win *win, uint32_t rank);

/* Synchronisation. `unchecked` is MPI_MODE_NOCHECK. */

enum fab_win_status fab_win_fence(struct fab_win *win, bool opens_epoch);

enum fab_win_status fab_win_post(struct fab_win *win, const int *ranks, size_t count,
                                 bool unchecked);
enum fab_win_status fab_win_start(struct fab_win *win, const int *ranks, size_t count,
                                  bool unchecked);
enum fab_win_status fab_win_complete(struct fab_win *win);
/* If `done` is not NULL, sets it instead of waiting, as MPI_Win_test does. */
enum fab_win_status fab_win_wait(struct fab_win *win, bool *done);

/* In these three, the rank may be FAB_ALL_RANKS. */
enum fab_win_status fab_win_lock(struct fab_win *win, uint32_t rank, bool exclusive,
                                 bool unchecked);
enum fab_win_status fab_win_unlock(struct fab_win *win, uint32_t rank);
enum fab_win_status fab_win_flush(struct fab_win *win, uint32_t rank, bool only_locally);

void fab_win_sync(struct fab_win *win);

#endif
