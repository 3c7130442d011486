/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a byte by its offset, in a buffer whose items have gaps. */
#ifndef FAB_COLL_GAPS_H
#define FAB_COLL_GAPS_H

#include "btl_fabric/coll/coll.h"

/*
 * Builds the index for fab_seek: for each run of the buffer's item, the bytes in all earlier runs,
 * and at the end the item's size. The index is needed because an item may have millions of runs,
 * and each segment starts somewhere among them. The caller frees the result, which is NULL if out
 * of memory.
 */
size_t *fab_index_runs(const struct fab_coll_buffer *buffer);

/* Returns a cursor at `offset`, which may be negative, like an allgatherv's displacement. */
struct fab_cursor fab_seek(const struct fab_coll_buffer *buffer, const size_t *index,
                           int64_t offset);

#endif
