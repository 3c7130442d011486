/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The callbacks of a client, which is a protocol that runs above the transport with frame types of
 * its own. The transport knows a client only by these callbacks. Unless a comment says otherwise,
 * they run under the transport's lock, on any thread, the ticker included.
 */
#ifndef FAB_COMMON_CLIENT_H
#define FAB_COMMON_CLIENT_H

#include "btl_fabric/common/cause.h"
#include "btl_fabric/common/process.h"
#include "btl_fabric/wire/frame.h"

struct fab_client {
    /*
     * Handles each frame whose type is FAB_FRAME_FIRST_OF_CLIENT or above. Returns the reason to
     * give up on the peer, or FAB_CAUSE_NONE.
     */
    enum fab_cause (*on_frame)(struct fab_client *client, struct fab_peer *peer,
                               const struct fab_frame *frame);

    /* The session has ended, so no frame that was on its way to or from the peer will arrive. */
    void (*on_session_end)(struct fab_client *client, const struct fab_peer *peer);

    /*
     * Does the client's work that does not arrive through the transport, and returns the number of
     * events. fab_turn calls it each time that the transport polls its queues. `housekeeping` is
     * set about once in each tick of the ticker, for checks that cost too much to make in every
     * call.
     */
    int (*poll)(struct fab_client *client, bool housekeeping);

    /*
     * Called, with or without the lock, before a thread sleeps on the descriptor that was given to
     * fab_watch_descriptor. Returns false if `poll` has work already, and the thread must not
     * sleep.
     */
    bool (*prepare_to_sleep)(struct fab_client *client);

    /* Frees the client. The providers have closed, and the ticker has stopped. */
    void (*close)(struct fab_client *client);
};

#endif
