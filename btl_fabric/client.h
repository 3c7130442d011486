/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The functions that the transport offers a client (common/client.h), beyond transport.h. The
 * caller must hold the lock in fab_context_of(transport), unless a comment says otherwise.
 */
#ifndef FAB_CLIENT_H
#define FAB_CLIENT_H

#include "btl_fabric/common/context.h"
#include "btl_fabric/transport.h"

/* Needs no lock. The context has the lock, the counters, the settings and the client. */
struct fab_context *fab_context_of(struct fab_transport *transport);

/* A transport has at most one client, which stays until fab_close. */
void fab_attach_client(struct fab_transport *transport, struct fab_client *client);

/*
 * Makes the threads that sleep in the transport wake when `descriptor` is readable. At most one
 * descriptor can be watched.
 */
void fab_watch_descriptor(struct fab_transport *transport, int descriptor);

/*
 * While fab_expect_requests has been called more often than fab_stop_expecting_requests, peers may
 * be waiting for the client's answers. The ticker thread then serves frames as they arrive, and not
 * only at its ticks. Neither function needs the lock.
 */
void fab_expect_requests(struct fab_transport *transport);
void fab_stop_expecting_requests(struct fab_transport *transport);

/*
 * Records that a peer's request has just been served. Another often follows, so for a short while
 * the ticker checks for frames more often.
 */
void fab_note_request(struct fab_transport *transport);

/* Sending frames */

/* The longest body that a frame to the peer should have. */
size_t fab_frame_limit(const struct fab_peer *peer);

/*
 * Queues `writer`, a FAB_OP_INTERNAL operation whose `pack` adds the client's frames with
 * fab_add_frame. Once the peer can take frames, the transport calls writer->pack, and calls it
 * again until it returns FAB_PACKED.
 */
void fab_queue_writer(struct fab_peer *peer, struct fab_op *writer);

/*
 * For a writer's `pack`: adds a frame, and returns where its body goes, or NULL if out of room. Set
 * `batching` if more frames will follow, so that a new packet gets room for them too.
 */
void *fab_add_frame(struct fab_peer *peer, uint8_t type, uint8_t tag, size_t length, bool batching);

/*
 * Like fab_add_frame, but for a frame handler, which has no writer. Returns NULL unless the frame
 * can be packed at once.
 */
void *fab_add_answer(struct fab_peer *peer, uint8_t type, uint8_t tag, size_t length);

/*
 * These run the queued writers and send their frames: fab_send_queued at once, and
 * fab_send_queued_soon by the next progress call or tick.
 */
void fab_send_queued(struct fab_transport *transport);
void fab_send_queued_soon(struct fab_transport *transport);

/* Peers */

enum fab_path fab_peer_path(const struct fab_peer *peer);

/* Whether the peer has the same user, host and namespaces as this process. Needs no lock. */
bool fab_peer_is_neighbour(const struct fab_peer *peer);

/* Without a session there are no keepalives, and the peer's loss would go unnoticed. */
bool fab_peer_has_session(const struct fab_peer *peer);

bool fab_peer_has_failed(const struct fab_peer *peer);

/* Gives up on the peer. The call only records the cause; on_session_end is called later. */
void fab_fail_peer(struct fab_peer *peer, enum fab_cause cause);

/* False if btl_fabric_provider keeps the traffic between neighbours out of shared memory. */
bool fab_allows_shared_memory(const struct fab_transport *transport);

#endif
