/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out whether lost packets have one host in common. */
#ifndef FAB_LOSSES_H
#define FAB_LOSSES_H

#include "btl_fabric/diagnosis/status.h"
#include "btl_fabric/util/text.h"

/* Packets that some rank has sent from one host to another. Several may have the same hosts. */
struct fab_flow {
    const char *from;
    const char *to;
    double packets;
    double lost;
};

/* What counts as losing packets, for all flows between two hosts together. */
struct fab_loss_limits {
    double share;
    double least; /* packets */
};

/*
 * Adds such as "h3 loses 2.0% of the packets sent to it". Returns the host that it blames, or the
 * receiving one if it blames a path; NULL, and adds nothing, if no flow is over the limits.
 */
const char *fab_blame_losses(const struct fab_flow *flows, size_t count,
                             struct fab_loss_limits limits, struct fab_text *text);

/* The same for a job's links, over its whole run, or with `lately` over the last few seconds. */
bool fab_blame_losses_of_job(const struct fab_job *job, bool lately, struct fab_text *text);

#endif
