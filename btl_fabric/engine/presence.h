/* SPDX-License-Identifier: BSD-3-Clause */
/* Samples whether the application is inside MPI, at no cost to a message. */
#ifndef FAB_PRESENCE_H
#define FAB_PRESENCE_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/mutex.h"

/* Needs no lock. All zeroes samples nothing. */
struct fab_presence {
    atomic_bool wanted;
    fab_time ticked_at; /* the ticker's own */

    /* The open sample */
    _Atomic fab_time weight; /* the time that it stands for; 0 if there is none */
    _Atomic fab_time opened_at;
    _Atomic fab_time used; /* by `clock`, when it was opened */
    atomic_bool is_certain;

    /* Of the thread that closed the last one */
    _Atomic clockid_t clock;
    atomic_long sleeps;

    _Atomic fab_time seen_at; /* the latest progress call, to within a tick */
    _Atomic fab_time inside;
    _Atomic fab_time working; /* outside, and on the processor */
    bool sleeps_inside;       /* a wait in MPI may sleep */
};

/* For the ticker. `lock` is the transport's. */
void fab_presence_open_sample(struct fab_presence *presence, const struct fab_mutex *lock);

/* For the host's progress call. */
void fab_presence_close_sample(struct fab_presence *presence);

static inline bool fab_presence_has_sample(const struct fab_presence *presence)
{
    return FAB_PEEK(presence->weight) != 0;
}

#endif
