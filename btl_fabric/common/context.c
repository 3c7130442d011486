/* SPDX-License-Identifier: BSD-3-Clause */
/* Finishes operations: completes internal ones at once, and queues the application's. */
#include "btl_fabric/common/context.h"

FAB_OUT_OF_LINE void fab_op_finish(struct fab_context *context, struct fab_op *op, int status)
{
    FAB_ASSERT_LOCKED(context);
    if (op->kind == FAB_OP_INTERNAL) {
        op->complete(op, status);
    } else {
        op->status = status;
        fab_queue_push(&context->finished, &op->node);
    }
}

void fab_ops_finish(struct fab_context *context, struct fab_queue *ops, int status)
{
    for (struct fab_node *node; (node = fab_queue_pop(ops)) != NULL;) {
        fab_op_finish(context, fab_op_at(node), status);
    }
}
