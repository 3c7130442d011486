/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out whether lost packets have one host in common. */
#ifndef FAB_LOSSES_H
#define FAB_LOSSES_H

#include "btl_fabric/diagnosis/status.h"
#include "btl_fabric/util/text.h"

/*
 * The packets that one rank has sent from one host to another. Several flows may have the same pair
 * of hosts.
 */
struct fab_flow {
    const char *from;
    const char *to;
    double packets;
    double lost;
};

/*
 * The losses from one host to another, summed over all their flows, count only if they reach both
 * limits.
 */
struct fab_loss_limits {
    double share;
    double least; /* packets */
};

/*
 * Adds a sentence such as "h3 loses 2.0% of the packets sent to it" to `text`. Returns the host
 * that is to blame, or the receiving host if a path is to blame. If the losses are below `limits`,
 * returns NULL and adds nothing.
 */
const char *fab_blame_losses(const struct fab_flow *flows, size_t count,
                             struct fab_loss_limits limits, struct fab_text *text);

/*
 * Applies fab_blame_losses to a job's links, over the whole run, or with `lately` over the last few
 * seconds. Returns whether it added a sentence.
 */
bool fab_blame_losses_of_job(const struct fab_job *job, bool lately, struct fab_text *text);

#endif
