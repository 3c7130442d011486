/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the RMA layer: a chunk as the provider takes it. Failures are negative libfabric codes. */
#ifndef FAB_CHUNK_H
#define FAB_CHUNK_H

#include "btl_fabric/rma/region.h"

/* Whether both ends have registered the operation's memory as the link needs it. */
bool fab_link_has_keys(const struct fab_link *link, const struct fab_op *op);

int fab_chunk_post(struct fab_link *link, struct fab_chunk *chunk);

/* Reads the last byte of a write, where only that proves that the write has landed. */
int fab_chunk_post_read_back(struct fab_link *link, struct fab_chunk *chunk);

#endif
