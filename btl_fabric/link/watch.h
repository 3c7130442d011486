/* SPDX-License-Identifier: BSD-3-Clause */
/* Heartbeats, and the deadlines that keep a job from hanging. */
#ifndef FAB_WATCH_H
#define FAB_WATCH_H

#include "btl_fabric/transport.h"

struct fab_link;

/* What the watch knows of one peer. */
struct fab_vigil {
    fab_time heard_at;
    fab_time patience;      /* with a silent connected link */
    fab_time complete_at;   /* when no packet of the peer's was last missing */
    fab_time first_loss_at; /* of a run of lost links with nothing acknowledged between them */
    uint32_t acknowledged;  /* at the start of that run */
    uint32_t losses;
    uint32_t expected;                /* at the last watch */
    const struct fab_rail *dead_rail; /* until the user has been told */
};

void fab_vigil_start(struct fab_vigil *vigil, fab_time now);
void fab_vigil_note_loss(struct fab_peer *peer, const struct fab_link *link);

/* Call it often; it does its rounds ten times a second. */
void fab_watch(struct fab_transport *transport, fab_time now);

#endif
