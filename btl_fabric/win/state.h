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
    struct fab_list asking;  /* partners whose lock may not have been granted to us yet */
    struct fab_list writers; /* neighbours for which we have frames to write */
    uint32_t serial;         /* of the latest window */
    struct fab_frame loop;   /* from this process to itself; its type is 0 while there is none */
    size_t mapped_parts;     /* of neighbours' windows */
    size_t mapped_bytes;
    fab_time checked_at; /* whether the neighbours still live */
    struct fab_mailbox mailbox;
    struct fab_run runs[FAB_RUNS_PER_FRAME]; /* of a frame being cut; too many for a small stack */
};

enum fab_lock {
    FAB_UNLOCKED,
    FAB_SHARED,
    FAB_EXCLUSIVE,
};

/* What we ask of one rank. Steps are numbered from 1, and it takes them in order. */
struct fab_origin {
    struct fab_queue unsent;    /* steps that are not yet wholly in frames */
    struct fab_queue unreplied; /* steps that wait for a reply */
    uint64_t issued;
    uint64_t sent;
    uint64_t confirmed;    /* the latest that has had its reply */
    uint64_t to_confirm;   /* the latest that a flush waits for */
    uint64_t to_reply;     /* the latest that gets a reply */
    uint64_t to_release;   /* the latest that uses the program's buffers */
    uint64_t needs_post;   /* the first that may not leave before the rank's post; 0 for none */
    size_t unreplied_cost; /* against FAB_UNREPLIED_MAX */
    size_t ungranted_cost; /* against FAB_UNGRANTED_MAX */
    size_t held_cost;      /* of the steps that have waited for a packet to fill */
    bool awaits_grant;     /* from when the lock is asked for */
    bool lock_is_lost;
    enum fab_win_status error; /* for the next flush to report */
};

/* What one rank has asked of us. */
struct fab_target {
    struct fab_queue replies; /* that found no room in a packet */
    size_t replies_cost;
    struct fab_queue parked; /* frames behind a lock that it waits for */
    size_t parked_cost;
    enum fab_lock held;
    enum fab_lock wanted;
    struct fab_list on_waiting;
    bool denied;    /* it asked for a lock that is lost */
    bool refusing;  /* the rest of an access */
    bool refused;   /* an access, and has not yet said so */
    unsigned posts; /* these three count signals, until a call of the program's takes them */
    unsigned completes;
    unsigned barriers;
};

/* The program's epochs at one rank. */
struct fab_partner_epochs {
    bool locked;    /* by MPI_Win_lock */
    bool has_asked; /* for the lock, and not yet unlocked */
    bool started;
    bool posted;
    pthread_t asker;
    struct fab_list on_asking;
};

/* A rank of a window with which we have had to do. It may be our own. */
struct fab_partner {
    struct fab_win *win;
    uint32_t rank;
    struct fab_peer *peer;           /* may be NULL, for a neighbour */
    struct fab_neighbour *neighbour; /* NULL unless our frames go to it through shared memory */
    enum fab_path path;              /* for the counters */
    bool lost;
    unsigned notices;     /* a bit for each enum fab_notice that is to be sent */
    bool is_queued;       /* by `writer` or by `on_writers` */
    struct fab_op writer; /* stands in the peer's queue for all that is to be sent */
    struct fab_list on_writers;
    struct fab_origin origin;
    struct fab_target target;
    struct fab_partner_epochs epochs;
    uint8_t *mapping;       /* its memory, if we can load and store it */
    pthread_mutex_t *guard; /* of a neighbour's memory that we have mapped */
    bool tried_mapping;
    struct fab_list on_win;
    struct fab_order order;
};

/* permit.c explains these. */

enum fab_permit {
    FAB_NO_PERMIT,
    FAB_READ_PERMIT = 1 << 0,
    FAB_WRITE_PERMIT = 1 << 1,
};

enum {
    FAB_PERMIT_CHILDREN = 4
};

/* A rank's standing with its parent. */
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
    bool fence_used; /* and there has been an access in it */
    bool started;
    bool posted;
    bool all_locked;
    unsigned locks;
};

/* The memory of MPI_Win_allocate. */
struct fab_allocation {
    void *start; /* NULL if there is none */
    size_t size;
    pthread_mutex_t *guard; /* NULL unless it lies in the process's segment; see memory.h */
};

struct fab_win {
    struct fab_wins *all;
    struct fab_list on_all;
    struct fab_win_name name;
    uint32_t rank;
    uint32_t ranks;
    struct fab_win_rank_info
        *rank_infos; /* by rank, as are the next two; NULL until all are known */
    struct fab_peer **peers;
    struct fab_partner **partners; /* NULL until needed */
    struct fab_list known;         /* those that are not NULL */

    /* What peers may reach: sorted spans, which count from `base`. */
    bool dynamic;
    bool serves_unattached;
    uint64_t base;
    struct fab_span *spans;
    size_t span_count;
    unsigned empty_spans;     /* that are attached, and not among `spans` */
    struct fab_region region; /* its length is 0 unless it is registered */
    struct fab_allocation allocation;
    bool needs_pins; /* the local buffers of long puts and gets have to be registered */

    unsigned readers;
    bool has_writer;
    bool wants_all;          /* the program waits in MPI_Win_lock_all */
    bool holds_all;          /* and now it has that lock */
    bool lock_is_lost;       /* with a rank that held it */
    bool barrier_is_broken;  /* some rank is lost */
    struct fab_list waiting; /* for the lock, in order */
    struct fab_permits permits;

    struct fab_win_epochs epochs;
    unsigned idle_calls; /* that had nothing to wait for */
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
