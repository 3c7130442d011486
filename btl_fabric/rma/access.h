/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Within the RMA layer: starts and finishes a put or get, whose bytes may travel in frames, in
 * chunks or in a push.
 */
#ifndef FAB_ACCESS_H
#define FAB_ACCESS_H

#include "btl_fabric/rma/rma.h"

void fab_access_start(struct fab_rma *rma, struct fab_op *op);

/*
 * Records that `length` more bytes have arrived, or have failed with `status`. Finishes the
 * operation once all its bytes are accounted for.
 */
void fab_access_finish_bytes(struct fab_rma *rma, struct fab_op *op, size_t length, int status);

/* Makes a chunk of the operation's next bytes, for the caller to post. NULL if out of memory. */
struct fab_chunk *fab_access_cut_chunk(struct fab_rma *rma, struct fab_op *op, size_t length);

void fab_access_free_chunk(struct fab_chunk *chunk);

/* Queues the bytes of a chunk that was lost, to be read or written again. May free the chunk. */
void fab_access_retry_chunk(struct fab_chunk *chunk);

#endif
