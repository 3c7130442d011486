/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: a put or get whose bytes come by several ways. */
#ifndef FAB_ACCESS_H
#define FAB_ACCESS_H

#include "btl_fabric/rma/rma.h"

/* Moves the bytes from op->started on. Unless that is 0, they go in chunks. */
void fab_access_start(struct fab_rma *rma, struct fab_op *op);

/* So many more bytes have arrived, or never will. The operation finishes with its last. */
void fab_access_finish_bytes(struct fab_rma *rma, struct fab_op *op, size_t length, int status);

/* Makes a chunk of the operation's next bytes, for the caller to post. NULL for want of memory. */
struct fab_chunk *fab_access_cut_chunk(struct fab_rma *rma, struct fab_op *op, size_t length);

#endif
