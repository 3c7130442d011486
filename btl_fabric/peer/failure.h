/* SPDX-License-Identifier: BSD-3-Clause */
/* Giving up on a peer, and telling the user why. */
#ifndef FAB_FAILURE_H
#define FAB_FAILURE_H

#include "btl_fabric/transport.h"

enum fab_cause {
    FAB_CAUSE_NONE,
    FAB_CAUSE_UNANSWERED,
    FAB_CAUSE_SILENT,
    FAB_CAUSE_STALLED,
    FAB_CAUSE_REFUSED,
    FAB_CAUSE_LOCAL_ADDRESS,
    FAB_CAUSE_REMOTE_ADDRESS,
    FAB_CAUSE_PACKETS_LOST,
    FAB_CAUSE_PROVIDER,
    FAB_CAUSE_GIVEN_UP,
    FAB_CAUSE_VERSION,
    FAB_CAUSE_MALFORMED,
    FAB_CAUSE_BAD_ACCESS,
    FAB_CAUSE_MEMORY,
    FAB_CAUSE_COUNT,
};

struct fab_failure {
    enum fab_cause cause;
    int error;                   /* the provider's latest, or 0 */
    const struct fab_rail *rail; /* where that happened, or the one in use */
    struct fab_node node;        /* until the host has been told */
};

/* Safe anywhere: it only marks the peer. `error` may be 0. */
void fab_peer_fail(struct fab_peer *peer, enum fab_cause cause, int error);

/* Adds "rank R on HOST". */
void fab_describe_peer(const struct fab_peer *peer, struct fab_text *text);
void fab_explain_failure(const struct fab_peer *peer, struct fab_text *text);

/* Warns, once for the process, if traffic has moved off an interface that went dead. */
void fab_tell_of_failover(struct fab_peer *peer);

#endif
