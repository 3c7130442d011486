/* SPDX-License-Identifier: BSD-3-Clause */
/* What the waiting ranks wait for, from their unmatched receives and messages. */
#ifndef FAB_WAITS_H
#define FAB_WAITS_H

#include "btl_fabric/diagnosis/activity.h"

/*
 * Why a job whose ranks all wait may yet go on, as in "rank 2 only tests for a message". Leaves the
 * text empty if nothing can end the wait.
 */
void fab_find_doubt(const struct fab_census *census, struct fab_text *doubt);

/* Ranks that each wait for one message, from the next of them, whatever the other ranks do. */
struct fab_ranks fab_find_closed_cycle(const struct fab_census *census);

/* Writes up to `most` sentences, the most telling first, and returns their number. */
size_t fab_describe_waits(const struct fab_census *census, struct fab_text *lines, size_t most);

#endif
