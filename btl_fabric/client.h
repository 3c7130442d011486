/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the transport offers a client (common/client.h), beyond transport.h. These functions expect
 * the lock of fab_context_of held, unless they say otherwise.
 */
#ifndef FAB_CLIENT_H
#define FAB_CLIENT_H

#include "btl_fabric/common/context.h"
#include "btl_fabric/transport.h"

/* Needs no lock. The context has the lock, the counters, the settings and the client. */
struct fab_context *fab_context_of(struct fab_transport *transport);

/* A transport has at most one client, which stays until fab_close. */
void fab_attach_client(struct fab_transport *transport, struct fab_client *client);

/* Wakes the threads that sleep in the transport when the descriptor is readable. At most one. */
void fab_watch_descriptor(struct fab_transport *transport, int descriptor);

/*
 * While there has been more of the first call than of the second, peers may wait for the client's
 * answers. The ticker then serves frames as they come, and not only at its ticks. No lock.
 */
void fab_expect_requests(struct fab_transport *transport);
void fab_stop_expecting_requests(struct fab_transport *transport);

/* A peer's request has been served, so the ticker is to look out for more. */
void fab_note_request(struct fab_transport *transport);

/* Sending frames */

/* The longest body that a frame to the peer should have. */
size_t fab_frame_limit(const struct fab_peer *peer);

/* Has writer->pack called once the peer can take frames, and until that returns FAB_PACKED. */
void fab_queue_writer(struct fab_peer *peer, struct fab_op *writer);

/* For that `pack`: where the frame's body goes, or NULL if there is no room. */
void *fab_add_frame(struct fab_peer *peer, uint8_t type, uint8_t tag, size_t length, bool batching);

/* The same for a frame handler, which has no writer. NULL unless the frame can be packed now. */
void *fab_add_answer(struct fab_peer *peer, uint8_t type, uint8_t tag, size_t length);

/* Runs the queued writers and sends their frames: now, or by the next progress call or tick. */
void fab_send_queued(struct fab_transport *transport);
void fab_send_queued_soon(struct fab_transport *transport);

/* Peers */

enum fab_path fab_peer_path(const struct fab_peer *peer);

/* Whether the peer is a process of our user, on our host and in our namespaces. No lock. */
bool fab_peer_is_neighbour(const struct fab_peer *peer);

/* Without a session there are no keepalives, and the peer's loss would go unnoticed. */
bool fab_peer_has_session(const struct fab_peer *peer);

bool fab_peer_has_failed(const struct fab_peer *peer);

/* Gives up on the peer. It only notes the cause: on_session_end follows later. */
void fab_fail_peer(struct fab_peer *peer, enum fab_cause cause);

/* False if btl_fabric_provider keeps the traffic between neighbours out of shared memory. */
bool fab_allows_shared_memory(const struct fab_transport *transport);

#endif
