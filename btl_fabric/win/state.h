/* SPDX-License-Identifier: BSD-3-Clause */
/* The window layer's state. The engine embeds it, and reaches it through win.h. */
#ifndef FAB_WIN_STATE_H
#define FAB_WIN_STATE_H

#include <pthread.h>

#include "btl_fabric/channel/channel.h"
#include "btl_fabric/common/win.h"

/* What all windows share. */
struct fab_wins {
    struct fab_context *context;
    struct fab_table table;
    struct fab_list all;
    struct fab_list asking; /* partners whose lock the host may not have been granted yet */
    uint32_t serial;
    uint64_t served;       /* frames from other processes, so far */
    struct fab_frame loop; /* from this process to itself; its type is 0 while there is none */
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
    uint64_t to_release;   /* the latest that uses the host's buffers */
    size_t unreplied_cost; /* against FAB_UNREPLIED_MAX */
    size_t ungranted_cost; /* against FAB_UNGRANTED_MAX */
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
    fab_time wanted_since;
    struct fab_list on_waiting;
    bool denied;    /* it asked for a lock that is lost */
    bool refusing;  /* the rest of an access */
    bool refused;   /* an access, and has not yet said so */
    unsigned posts; /* these three count signals, until the host takes them */
    unsigned completes;
    unsigned barriers;
};

/* The engine's: our epoch at one rank, and the accesses to it that are not steps. */
struct fab_partner_use {
    bool locked;    /* by the host, for this rank alone */
    bool has_asked; /* for the lock, and not yet unlocked */
    bool started;
    bool posted;
    pthread_t asker;
    struct fab_list on_asking;
    size_t held_cost;   /* of the steps since the channel was last flushed for them */
    unsigned transfers; /* long puts and gets on their way */
    uint8_t *mapping;   /* its memory, if we can load and store it */
};

/* The engine's: the host's epochs on a window, and its memory. */
struct fab_win_use {
    const struct fab_win_host *host;
    bool fenced;     /* the latest fence has opened an epoch */
    bool fence_used; /* and there has been an access in it */
    bool started;
    bool posted;
    bool all_locked;
    bool all_unchecked;
    unsigned locks;
    unsigned empty_spans;
    bool needs_pins;
    struct fab_region region; /* its length is 0 unless it is registered */
    void *allocation;
    size_t allocation_size;
    int descriptor; /* of the allocation's file, until all have joined; or -1 */
};

/* A rank of a window with which we have had to do. It may be our own. */
struct fab_partner {
    struct fab_win *win;
    struct fab_channel *channel;
    uint32_t rank;
    bool lost;
    bool is_queued;
    struct fab_op writer; /* stands in the channel's queue for all that is to be sent */
    struct fab_origin origin;
    struct fab_target target;
    struct fab_list on_win;
    struct fab_partner_use use;
};

struct fab_win {
    struct fab_wins *all;
    struct fab_list on_all;
    struct fab_win_name name;
    uint32_t rank;
    uint32_t ranks;
    struct fab_win_card *cards; /* by rank, as are the next two; NULL until all are known */
    struct fab_channel **channels;
    struct fab_partner **partners; /* NULL until needed */
    struct fab_list known;         /* those that are not NULL */

    /* What peers may reach: sorted spans, which count from `base`. */
    bool dynamic;
    uint64_t base;
    struct fab_span *spans;
    size_t span_count;

    unsigned readers;
    bool has_writer;
    bool lock_is_lost;       /* with a rank that held it */
    bool barrier_is_broken;  /* some rank is lost */
    struct fab_list waiting; /* for the lock, in order */

    struct fab_win_use use;
};

#endif
