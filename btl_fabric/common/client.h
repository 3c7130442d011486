/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A client is a protocol that runs above the transport, on frames of its own. The transport knows
 * it only by these callbacks. They run under the transport's lock, on any thread, the ticker
 * included, unless they say otherwise.
 */
#ifndef FAB_COMMON_CLIENT_H
#define FAB_COMMON_CLIENT_H

#include "btl_fabric/common/cause.h"
#include "btl_fabric/common/process.h"
#include "btl_fabric/wire/frame.h"

struct fab_client {
    /* Takes each frame from FAB_FRAME_FIRST_OF_CLIENT on. Returns its fault, or FAB_CAUSE_NONE. */
    enum fab_cause (*on_frame)(struct fab_client *client, struct fab_peer *peer,
                               const struct fab_frame *frame);

    /* No frame that was on its way to or from the peer will arrive. */
    void (*on_session_end)(struct fab_client *client, const struct fab_peer *peer);

    /*
     * Does the work that reaches the client by other ways than the transport, and returns the
     * number of events. Each turn of progress calls it. `housekeeping` is set about once a tick.
     */
    int (*poll)(struct fab_client *client, bool housekeeping);

    /*
     * Called, with or without the lock, before a thread sleeps on the descriptor that was given to
     * fab_watch_descriptor. False if `poll` has work already, so that the thread must not sleep.
     */
    bool (*prepare_to_sleep)(struct fab_client *client);

    /* Frees the client. The providers have closed, and the ticker has stopped. */
    void (*close)(struct fab_client *client);
};

#endif
