/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The peer layer. A peer is another process, or this one. All that passes between two peers belongs
 * to a session, which starts with the first link, outlasts broken links, and ends with a goodbye.
 * This layer opens and replaces the links, keeps the deadlines, and gives up on a peer.
 */
#ifndef FAB_PEER_H
#define FAB_PEER_H

#include "btl_fabric/peer/state.h"
#include "btl_fabric/common/status.h"

/* The peers (directory.c). A pointer to a peer stays valid until fab_peers_free. */

/* Set `context`, `providers`, `links`, `channels` and `regions` first. */
void fab_peers_init(struct fab_peers *peers);
void fab_peers_free(struct fab_peers *peers);

/* Returns NULL if memory runs out. */
struct fab_peer *fab_peer_find_or_create(struct fab_peers *peers, struct fab_name name);

/*
 * Allocates peer->work if it is missing. Sessions, puts, gets and atomics need it. Returns false if
 * memory runs out.
 */
bool fab_peer_prepare(struct fab_peer *peer);

/* Sessions (session.c) */

/*
 * Takes ownership of `record`, and frees any earlier one: a process may come back under its old
 * name with new addresses.
 */
void fab_peer_set_record(struct fab_peer *peer, fab_record *record, enum fab_path path);

/* Ends the session, if there is one, once all that was sent has arrived. */
void fab_peer_close(struct fab_peer *peer);

/* Ends every session as fab_peer_close does, and accepts no new one. */
void fab_peers_drain(struct fab_peers *peers);

/* Ends every session at once, without telling the peers. */
void fab_peers_abandon(struct fab_peers *peers);

/* From now on, a rank of this job is waited for only briefly, and its loss is no error. */
void fab_peers_note_job_is_over(struct fab_peers *peers);

/* Exit without draining (exit.c) */

void fab_peers_announce_exit(struct fab_peers *peers);
bool fab_peers_have_heard_of_exit(struct fab_peers *peers);

/* Work (service.c, handshake.c, timers.c) */

/* Acts on changed links, and does all that can be done for each busy channel. */
void fab_peers_service(struct fab_peers *peers);

/* Call it after giving the peer an operation. Connects, or posts a long put or get. */
void fab_peer_start_work(struct fab_peer *peer);

/*
 * Call it before sending each large message. Opens a stream to the peer once pushing is worthwhile
 * (connections.c).
 */
void fab_peer_prepare_stream(struct fab_peer *peer, size_t length);

/* These handle the events FAB_LINK_REQUESTED and FAB_LINK_ANSWERED respectively. */
void fab_peers_on_request(struct fab_peers *peers, const struct fab_link_event *request);
void fab_peers_on_answer(const struct fab_link_event *answer);

/* Sends keepalives and checks deadlines. Call it often; it acts at most ten times a second. */
void fab_peers_run_timers(struct fab_peers *peers, fab_time now);

/* Ends the thread of liveness.c for good. Call it without the lock. */
void fab_peers_stop_liveness_checks(struct fab_peers *peers);

/* History (history.c). The peer must have its `work`. */

/* `step` is the time since the last call. Returns true if data has moved in that time. */
bool fab_peer_update_history(struct fab_peer *peer, fab_time step);
bool fab_peer_has_data_in_flight(const struct fab_peer *peer);
void fab_peer_describe_links(const struct fab_peer *peer, struct fab_link_status *status);

/* Handlers of frames. Each returns the fault that it found, or FAB_CAUSE_NONE. */

enum fab_cause fab_peer_on_retire(struct fab_peer *peer, const struct fab_frame *frame);
enum fab_cause fab_peer_on_goodbye(struct fab_peer *peer, const struct fab_frame *frame);
enum fab_cause fab_peer_on_exit(struct fab_peer *peer, const struct fab_frame *frame);

/* Messages for the user (report.c) */

/* Describes a peer's failure: which rank lost which, over which NIC, why, and what to try. */
void fab_peer_explain_failure(const struct fab_peer *peer, struct fab_text *text);

/* Routes (route.c) */

/*
 * Chooses the path to the owner of `record`, preferring shared memory. Returns false, with the
 * reason in `error`, if there is no route.
 */
bool fab_choose_path(const struct fab_providers *providers, const fab_record *record,
                     enum fab_path *path, struct fab_text *error);

static inline struct fab_peer *fab_peer_of_channel(const struct fab_channel *channel)
{
    return FAB_CONTAINER(channel, struct fab_peer, channel);
}

static inline struct fab_peer *fab_peer_of_link(const struct fab_link *link)
{
    return fab_peer_of_channel(fab_channel_of_link(link));
}

/* Whether losing the peer would matter. It does not for a rank of our job once that is over. */
static inline bool fab_peer_may_be_missed(const struct fab_peer *peer)
{
    return !peer->all->job_is_over || peer->name.job != peer->all->context->process.name.job;
}

#endif
