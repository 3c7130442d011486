/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Handles a process that exits without MPI_Finalize. It cannot say goodbye, as that would end
 * sessions which a later exit handler may still use, so it sends an EXIT frame instead. The
 * acknowledgement of that frame shows that all completed sends have arrived, and the peer then does
 * not treat the closing of the links as a failure.
 */
#include "btl_fabric/peer/peer.h"

/*
 * Stop waiting for a peer that has been silent for this long. A running peer would have sent
 * keepalives, and if the peer is only stopped, the kernel holds our data for it.
 */
#define LONGEST_SILENCE (5 * FAB_SECOND)
/*
 * The limit for a peer that is leaving too. That peer may already be gone, which a connectionless
 * link does not report.
 */
#define LONGEST_SILENCE_OF_LEAVER (100 * FAB_MILLISECOND)

static struct fab_peer *peer_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_peer, on_active);
}

static enum fab_pack_result pack_notice(struct fab_op *op, bool batching)
{
    struct fab_peer *peer = op->owner;

    if (fab_channel_add_frame(&peer->channel, FAB_FRAME_EXIT, 0, 0, batching) == NULL) {
        return FAB_NO_ROOM;
    }
    fab_channel_finish_on_ack(&peer->channel, op);
    return FAB_PACKED;
}

static void end_notice(struct fab_op *op, int status)
{
    (void) status;
    op->owner = NULL;
}

void fab_peers_announce_exit(struct fab_peers *peers)
{
    FAB_ASSERT_LOCKED(peers->context);
    peers->exiting = true;
    FAB_LIST_EACH (entry, &peers->active) {
        struct fab_peer *peer = peer_at(entry);

        if (!peer->channel.closed && peer->work->exit_notice.owner == NULL) {
            peer->work->exit_notice = (struct fab_op){.kind = FAB_OP_INTERNAL,
                                                      .complete = end_notice,
                                                      .owner = peer,
                                                      .pack = pack_notice};
            fab_channel_queue_urgent(&peer->channel, &peer->work->exit_notice);
        }
    }
}

bool fab_peers_have_heard_of_exit(struct fab_peers *peers)
{
    FAB_LIST_EACH (entry, &peers->active) {
        const struct fab_peer *peer = peer_at(entry);
        bool has_left = peer->departed && peer->channel.bundle.primary == NULL;
        fab_time patience = peer->departed ? LONGEST_SILENCE_OF_LEAVER : LONGEST_SILENCE;

        if (peer->work->exit_notice.owner != NULL && !has_left && !peer->work->timers.paused
            && peer->work->timers.silence < patience) {
            return false;
        }
    }
    return true;
}

enum fab_cause fab_peer_on_exit(struct fab_peer *peer, const struct fab_frame *frame)
{
    (void) frame;
    peer->departed = true;
    return FAB_CAUSE_NONE;
}
