/* SPDX-License-Identifier: BSD-3-Clause */
/* Keepalives, and the deadlines that keep a job from hanging. */
#ifndef FAB_KEEPALIVE_H
#define FAB_KEEPALIVE_H

#include "btl_fabric/transport.h"

struct fab_link;

/* Whether a domain has had the chance to hear its peers. Only such time counts against them. */
struct fab_hearing {
    bool had_buffers;  /* a poll has left receive buffers unused, so no packet was kept waiting */
    unsigned receives; /* since it last counted as listening, as is the former */
    fab_time listened_at;
    fab_time step;    /* that the current watch adds to the clocks; 0 if it could not hear */
    fab_time refused; /* for which the provider has taken no receive buffer */
};

/* What the watch knows of one peer. Its times are lengths, for which we have been listening. */
struct fab_keepalive {
    bool heard;     /* since the last watch */
    bool not_ready; /* by its latest packet */
    fab_time silence;
    fab_time patience;                /* with a silent connected link */
    fab_time since_loss;              /* of a link */
    fab_time unacknowledged;          /* the oldest packet of ours */
    fab_time missing;                 /* the next packet of the peer's */
    uint32_t acknowledged;            /* at the last watch */
    uint32_t expected;                /* likewise */
    const struct fab_rail *dead_rail; /* until the user has been told */
};

void fab_keepalive_start(struct fab_keepalive *keepalive);
void fab_keepalive_note_loss(struct fab_peer *peer, const struct fab_link *link);

/* Call it often; it does its rounds ten times a second. */
void fab_watch(struct fab_transport *transport, fab_time now);

#endif
