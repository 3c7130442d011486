/* SPDX-License-Identifier: BSD-3-Clause */
/* The state of the windows. The transport's lock guards all of it. */
#ifndef FAB_WIN_STATE_H
#define FAB_WIN_STATE_H

#include <pthread.h>

#include "btl_fabric/client.h"
#include "btl_fabric/util/table.h"
#include "btl_fabric/win/mailbox.h"
#include "btl_fabric/win/order.h"
#include "btl_fabric/win/win.h"

enum {
    FAB_RUNS_PER_FRAME = 256
};

/* What all windows of a transport share. */
struct fab_wins {
    struct fab_client client;
    struct fab_transport *transport;
    struct fab_context *context;
    const struct fab_win_callbacks *callbacks;
    struct fab_table table;
    struct fab_list all;
    /*
     * The partners whose lock we have asked for, so that a thread can find the grant that it still
     * waits for. A partner stays here after its grant, until the list is next searched.
     */
    struct fab_list asking;
    struct fab_list writers; /* neighbours for which we have frames to write */
    uint32_t serial;         /* of the window made last */
    /* A frame from this process to itself. Its type is 0 while there is none. */
    struct fab_frame loop;
    size_t mapped_parts; /* how many parts of neighbours' windows are mapped */
    size_t mapped_bytes;
    fab_time checked_at; /* when we last checked that the neighbours are alive */
    struct fab_mailbox mailbox;
    /* The runs of the frame being written. The array is too large for a small stack. */
    struct fab_run runs[FAB_RUNS_PER_FRAME];
};

enum fab_lock {
    FAB_UNLOCKED,
    FAB_SHARED,
    FAB_EXCLUSIVE,
};

/*
 * Our steps (accesses and signals) to one rank. They are numbered from 1, and the rank takes them
 * in order.
 */
struct fab_origin {
    struct fab_queue unsent;    /* steps that are not yet wholly in frames */
    struct fab_queue unreplied; /* steps that wait for a reply */
    uint64_t issued;
    uint64_t sent;
    uint64_t confirmed;  /* the latest step that has had its reply */
    uint64_t to_confirm; /* the latest step that a flush waits for */
    uint64_t to_reply;   /* the latest step that gets a reply */
    uint64_t to_release; /* the latest step that uses the program's buffers */
    uint64_t needs_post; /* the first step that must wait for the rank's post; 0 for none */
    /*
     * The bytes that the rank still has to send us in replies, plus FAB_WIN_FRAME_COST for each
     * step on `unreplied`. No frame of a step is sent while this is FAB_UNREPLIED_MAX or more.
     */
    size_t unreplied_cost;
    /*
     * 0 unless we have sent a lock request that has no answer yet. Then it is 1, plus the size and
     * FAB_WIN_FRAME_COST of each later frame, which the rank may have to store until it grants the
     * lock. No frame of a step is sent while this is FAB_UNGRANTED_MAX or more.
     */
    size_t ungranted_cost;
    /*
     * The length and FAB_WIN_FRAME_COST of each access that issue_step has left queued to share a
     * packet. issue_step sends the queue when this reaches HELD_MAX.
     */
    size_t held_cost;
    bool awaits_grant; /* we have asked for the rank's lock, and have no answer yet */
    bool lock_is_lost;
    enum fab_win_status error; /* for the next flush to report */
};

/* Our state as the target of one rank's steps. */
struct fab_target {
    struct fab_queue replies; /* that found no room in a packet */
    size_t replies_cost;
    struct fab_queue parked; /* frames that follow the rank's waiting request for our lock */
    size_t parked_cost;
    enum fab_lock held;
    enum fab_lock wanted;
    struct fab_list on_waiting;
    /*
     * We have denied the rank our lock, because a rank that held the lock or a permit is lost. The
     * rank's accesses are refused until it unlocks.
     */
    bool denied;
    bool refusing; /* the remaining frames of the current access are to be refused */
    bool refused;  /* an access was refused, and no reply has reported that yet */
    /* These three count what has arrived from the rank, until a call of the program's takes it. */
    unsigned posts;
    unsigned completes;
    unsigned barriers;
};

/* The program's epochs at one rank. */
struct fab_partner_epochs {
    bool locked;    /* by MPI_Win_lock */
    bool has_asked; /* we have asked for the rank's lock, and not yet unlocked */
    bool started;
    bool posted;
    pthread_t asker;
    struct fab_list on_asking;
};

/* A rank of a window that we have sent to or heard from. It may be our own rank. */
struct fab_partner {
    struct fab_win *win;
    uint32_t rank;
    /* NULL for our own rank, and for a neighbour that only shared memory can reach. */
    struct fab_peer *peer;
    struct fab_neighbour *neighbour; /* NULL unless our frames go to it through shared memory */
    enum fab_path path;              /* for the counters */
    bool lost;
    unsigned notices; /* a bit for each enum fab_notice that is to be sent */
    /* `writer` is in the peer's queue, or `on_writers` is in the `writers` of struct fab_wins. */
    bool is_queued;
    /*
     * The operation that is queued at `peer` while the partner has notices, replies or steps to
     * send. The transport calls its `pack` to have their frames written.
     */
    struct fab_op writer;
    struct fab_list on_writers;
    struct fab_origin origin;
    struct fab_target target;
    struct fab_partner_epochs epochs;
    uint8_t *mapping;       /* the partner's window memory, if we can load and store it */
    pthread_mutex_t *guard; /* the mutex of a neighbour's memory that we have mapped */
    bool tried_mapping;
    struct fab_list on_win;
    struct fab_order order;
};

/* Permits keep MPI_Win_lock_all and exclusive locks apart. permit.c explains them. */

enum fab_permit {
    FAB_NO_PERMIT,
    FAB_READ_PERMIT = 1 << 0,
    FAB_WRITE_PERMIT = 1 << 1,
};

enum {
    FAB_PERMIT_CHILDREN = 4
};

/* The permit that a rank holds from its parent in the tree, and those that it wants. */
struct fab_permit_holder {
    enum fab_permit held;
    bool recalled;
    unsigned wanted; /* a set of permits, asked for and not yet granted */
};

struct fab_permits {
    struct fab_permit_holder own;
    struct fab_permit_holder children[FAB_PERMIT_CHILDREN];
    bool lost;
};

/* The program's epochs on a window. */
struct fab_win_epochs {
    bool fenced;     /* the latest fence has opened an epoch */
    bool fence_used; /* there has been an access in that epoch */
    bool started;
    bool posted;
    bool all_locked;
    unsigned locks;
};

/* The memory of MPI_Win_allocate. */
struct fab_allocation {
    void *start; /* NULL if there is none */
    size_t size;
    pthread_mutex_t *guard; /* NULL unless the memory is in the shared segment; see memory.h */
};

struct fab_win {
    struct fab_wins *all;
    struct fab_list on_all;
    struct fab_win_name name;
    uint32_t rank;
    uint32_t ranks;
    /* These three arrays are indexed by rank. `rank_infos` is NULL until fab_win_join. */
    struct fab_win_rank_info *rank_infos;
    struct fab_peer **peers;
    struct fab_partner **partners; /* an entry is NULL until needed */
    struct fab_list known;         /* the partners that exist */

    /* The memory that peers may access: sorted spans, which are relative to `base`. */
    bool dynamic;
    bool serves_unattached;
    uint64_t base;
    struct fab_span *spans;
    size_t span_count;
    unsigned empty_spans;     /* attached regions of length 0, which `spans` omits */
    struct fab_region region; /* its handle's length is 0 unless it is registered */
    struct fab_allocation allocation;
    bool needs_pins; /* the local buffers of long puts and gets have to be registered */

    unsigned readers;
    bool has_writer;
    bool wants_all;          /* the program waits in MPI_Win_lock_all */
    bool holds_all;          /* the program holds MPI_Win_lock_all */
    bool lock_is_lost;       /* a rank was lost while it held our lock */
    bool barrier_is_broken;  /* some rank is lost */
    struct fab_list waiting; /* partners that wait for our lock, in order */
    struct fab_permits permits;

    struct fab_win_epochs epochs;
    unsigned mapped_flushes; /* counts flushes to mapped memory, to make progress now and then */
};

/* For an entry of a window's `known`. */
static inline struct fab_partner *fab_partner_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_partner, on_win);
}

static inline bool fab_partner_is_self(const struct fab_partner *partner)
{
    return partner->rank == partner->win->rank;
}

/* Whether our frames to the partner go through the transport. */
static inline bool fab_partner_is_remote(const struct fab_partner *partner)
{
    return partner->neighbour == NULL && !fab_partner_is_self(partner);
}

#endif
