/* SPDX-License-Identifier: BSD-3-Clause */
/* The start and the end of a put, get or atomic. */
#include "btl_fabric/rma/access.h"

#include <stdlib.h>

void fab_access_start(struct fab_rma *rma, struct fab_op *op)
{
    if (op->access.length > FAB_FRAMED_ACCESS_MAX) {
        fab_queue_push(&rma->waiting, &op->node);
    } else {
        /*
         * An atomic is never held for a batch. Open MPI's osc/rdma releases a window's lock with an
         * atomic, and returns without waiting for it. Holding that atomic would keep other ranks
         * waiting for the lock.
         */
        fab_channel_submit(rma->channel, op, op->kind != FAB_OP_ATOMIC, op->access.length);
    }
}

struct fab_chunk *fab_access_cut_chunk(struct fab_rma *rma, struct fab_op *op, size_t length)
{
    struct fab_chunk *chunk = malloc(sizeof(*chunk));

    FAB_ASSERT(length <= op->access.length - op->started);
    if (chunk == NULL) {
        fab_channel_fail(rma->channel, FAB_CAUSE_MEMORY, 0);
        return NULL;
    }
    *chunk = (struct fab_chunk){.transfer.post.kind = FAB_POST_RMA,
                                .rma = rma,
                                .op = op,
                                .offset = op->started,
                                .length = length};
    fab_list_append(&rma->chunks, &chunk->on_rma);
    op->started += length;
    return chunk;
}

void fab_access_free_chunk(struct fab_chunk *chunk)
{
    FAB_ASSERT(chunk->transfer.post.poster == NULL);
    fab_list_remove(&chunk->on_rma);
    free(chunk);
}

/* A pushed get is cut into chunks anew: one long read might never finish between two resets. */
void fab_access_retry_chunk(struct fab_chunk *chunk)
{
    struct fab_op *op = chunk->op;

    if (chunk->is_pushed) {
        op->started = 0;
        fab_queue_push(&chunk->rma->waiting, &op->node);
        fab_access_free_chunk(chunk);
    } else {
        fab_queue_push_front(&chunk->rma->unposted, &chunk->node);
    }
}

void fab_access_finish_bytes(struct fab_rma *rma, struct fab_op *op, size_t length, int status)
{
    op->status = status != 0 ? status : op->status;
    op->finished += length;
    FAB_ASSERT(op->finished <= op->access.length);
    if (op->finished == op->access.length) {
        fab_op_finish(rma->channel->context, op, op->status);
    }
}
