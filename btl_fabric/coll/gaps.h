/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a byte by its offset, in a buffer whose items have gaps. */
#ifndef FAB_COLL_GAPS_H
#define FAB_COLL_GAPS_H

#include "btl_fabric/coll/coll.h"

/*
 * For each run of the buffer's item, the bytes that the earlier runs hold, and then the item's
 * size. An item may have millions of runs, and each segment starts somewhere among them. Returns
 * memory to free, or NULL for want of it.
 */
size_t *fab_index_runs(const struct fab_coll_buffer *buffer);

/* The offset may be negative, as an allgatherv's displacement may. */
struct fab_cursor fab_seek(const struct fab_coll_buffer *buffer, const size_t *index,
                           int64_t offset);

#endif
