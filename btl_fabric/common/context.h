/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state that every layer shares.
 *
 * Locking: one mutex guards the state of all layers, and every call into libfabric. The functions
 * of transport.h take the mutex; all others expect it held, unless they say otherwise. It is
 * released around the application's callbacks, and for sleep. It is a sleeping mutex because the
 * ticker thread shares a core with the rank.
 *
 * Re-entry: code that walks a queue never tears the queue down. Such code only marks the link as
 * broken or the channel as failed, and fab_peers_service cleans up later, when no walk is under
 * way.
 */
#ifndef FAB_CONTEXT_H
#define FAB_CONTEXT_H

#include "btl_fabric/common/client.h"
#include "btl_fabric/common/counters.h"
#include "btl_fabric/common/descriptors.h"
#include "btl_fabric/common/process.h"
#include "btl_fabric/common/op.h"
#include "btl_fabric/settings/settings.h"
#include "btl_fabric/util/mutex.h"
#include "btl_fabric/util/random.h"

struct fab_context {
    struct fab_mutex lock;
    struct fab_queue finished; /* the application's operations, until their callbacks run */
    struct fab_client *client; /* NULL until one is attached */
    struct fab_counters counters;
    struct fab_random random;
    struct fab_descriptors descriptors;
    /*
     * The job's ranks for each core of this host, kept within 1 to 16. Timeouts and polling
     * intervals are multiplied by it, because ranks that share a core run less often.
     */
    unsigned crowding;
    struct fab_process process;
    struct fab_settings settings;
};

#define FAB_ASSERT_LOCKED(context) FAB_ASSERT(fab_mutex_is_mine(&(context)->lock))

static inline void fab_count_event(struct fab_context *context, enum fab_event event)
{
    FAB_ASSERT_LOCKED(context);
    context->counters.events[event]++;
}

/* The operation must be on no queue. */
void fab_op_finish(struct fab_context *context, struct fab_op *op, int status);

/* Finishes every operation on the queue. */
void fab_ops_finish(struct fab_context *context, struct fab_queue *ops, int status);

#endif
