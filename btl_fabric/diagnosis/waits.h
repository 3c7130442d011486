/* SPDX-License-Identifier: BSD-3-Clause */
/* What the waiting ranks wait for, from their unmatched receives and messages. */
#ifndef FAB_WAITS_H
#define FAB_WAITS_H

#include "btl_fabric/diagnosis/activity.h"

/*
 * For a job whose ranks all wait, sets `doubt` to a reason why it may still go on, such as "rank 2
 * has data on its way". Leaves `doubt` empty if nothing can end the wait.
 */
void fab_find_doubt(const struct fab_census *census, struct fab_text *doubt);

/*
 * Returns a cycle of ranks that each wait for just one message, from or to the next rank in the
 * cycle, so that no other rank can release them. The set is empty if none is found.
 */
struct fab_ranks fab_find_closed_cycle(const struct fab_census *census);

/* Writes up to `most` sentences, the most informative first, and returns their number. */
size_t fab_describe_waits(const struct fab_census *census, struct fab_text *lines, size_t most);

#endif
