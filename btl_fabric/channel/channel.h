/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The channel layer. A channel is an ordered, exactly-once stream of frames to one process, over
 * whichever link of its bundle is the primary. It packs frames into packets, batches them, keeps
 * to the window, and sends again what a lost link may have cut off.
 */
#ifndef FAB_CHANNEL_H
#define FAB_CHANNEL_H

#include "btl_fabric/channel/state.h"

enum {
    /* One TCP segment, with offload. The receiver starts on it while we pack the next. */
    FAB_BATCH_LIMIT = 62 * 1024,
    /* A packet costs little on shm, so the receiver can start on this many messages. */
    FAB_SHM_BATCH = 32,
};

/* Life (life.c) */

void fab_channels_init(struct fab_channels *channels, struct fab_pool *pool);
void fab_channels_destroy(struct fab_channels *channels);

/* The channel must be zeroed. */
void fab_channel_init(struct fab_channel *channel, struct fab_channels *channels,
                      struct fab_context *context);
void fab_channel_destroy(struct fab_channel *channel);

/* Its bundle must be empty. What was unacknowledged leaves again on the new path. */
void fab_channel_set_path(struct fab_channel *channel, enum fab_path path, size_t packet_limit);

/* Says goodbye once all else has been sent, or with false no longer means to. */
void fab_channel_set_closing(struct fab_channel *channel, bool closing);
void fab_channel_hear_goodbye(struct fab_channel *channel);

/* Starts the stream anew. Operations that have started end with `status`; the others wait. */
void fab_channel_reset(struct fab_channel *channel, int status);
void fab_channel_drop_backlog(struct fab_channel *channel, int status);

/* Safe anywhere: it only notes the first fault, and marks the channel busy. `error` may be 0. */
void fab_channel_fail(struct fab_channel *channel, enum fab_cause cause, int error);

/* Down (send.c, burst.c, message.c, outbox.c) */

/* Returns FAB_DONE or FAB_PENDING, as fab_submit does. */
int fab_channel_send(struct fab_channel *channel, struct fab_op *op);

/* As fab_send_now. */
bool fab_channel_send_now(struct fab_channel *channel, const struct fab_message *message);

/* These take an operation whose `pack` is set. This one packs it now, if nothing waits. */
void fab_channel_submit(struct fab_channel *channel, struct fab_op *op, bool may_hold,
                        size_t length);

/* This one puts it behind the others of its kind. It outlasts a reset, unless it has started. */
void fab_channel_queue(struct fab_channel *channel, struct fab_op *op);

/* This one overtakes those, and ends at a reset. Only within a session, and before our goodbye. */
void fab_channel_queue_urgent(struct fab_channel *channel, struct fab_op *op);

/* For a `pack`: where the body of a frame for the peer's transport goes. NULL if there is no room.
 */
void *fab_channel_add_frame(struct fab_channel *channel, uint8_t type, uint8_t tag, size_t length,
                            bool batching);

/* For a `pack`: finishes the operation once the peer has dealt with the latest frame. */
void fab_channel_finish_on_ack(struct fab_channel *channel, struct fab_op *op);

/* Sends all that the window allows, and any acknowledgement that is due. It needs a link. */
void fab_channel_flush(struct fab_channel *channel);

/* The primary link is gone, so all that it may have cut off has to leave again. */
void fab_channel_lose_primary(struct fab_channel *channel);

/* A packet with no frames, on any link of the bundle. False if the provider did not take it. */
bool fab_channel_send_keepalive(struct fab_channel *channel, struct fab_link *link);

/* For each tick of a link that uses datagrams. Sends those again that are overdue. */
void fab_channel_tick_datagrams(struct fab_link *link, fab_time now);

/* The provider has given back a FAB_POST_DATA, which it had on `link`. */
void fab_channel_packet_returned(struct fab_link *link, struct fab_post *post);

/* The host has called progress, or its callbacks have returned. A flush has to follow. */
void fab_channels_end_burst(struct fab_channels *channels);

/* The ticker is about to send what the host has left. */
void fab_channels_note_tick(struct fab_channels *channels);

/* Up (inbox.c, message.c) */

/*
 * Takes a packet that has come on `link`. Returns it, or a copy, if it is the next in order, and
 * otherwise NULL. The caller handles the frames for the transport, and then calls
 * fab_channel_acknowledge.
 */
struct fab_buffer *fab_channel_receive(struct fab_channel *channel, struct fab_link *link,
                                       struct fab_buffer *packet);

/* Returns the packet if it has messages for the host; fab_channel_release follows. */
struct fab_buffer *fab_channel_acknowledge(struct fab_channel *channel, struct fab_buffer *packet);

/* Like fab_channel_receive, for a packet that came early and whose turn it now is. */
struct fab_buffer *fab_channel_next_packet(struct fab_channel *channel);

/* The host has seen the packet's messages. */
void fab_channel_release(struct fab_buffer *packet);

/* Makes the acknowledgements due that have found no data to ride on. */
void fab_channels_acknowledge_all(struct fab_channels *channels);

/*
 * For the dispatching thread, without the lock. Adds a FRAGMENT frame. If that completes a message,
 * it sets `whole`, which goes back by fab_channel_free_reassembled.
 */
enum fab_cause fab_channel_reassemble(struct fab_channel *channel, const struct fab_frame *frame,
                                      struct fab_reassembly *whole);
void fab_channel_free_reassembled(struct fab_channel *channel, struct fab_reassembly whole);

/* For that thread too. If so, no later message may be delivered. */
static inline bool fab_channel_lost_a_message(const struct fab_channel *channel)
{
    return channel->reassembly.failed;
}

/* What the layers above may ask */

/* For deadlines. A number that stays the same from one call to the next has not moved. */
struct fab_channel_progress {
    uint32_t acknowledged;
    bool awaits_ack;
    bool oldest_is_posted; /* of the packets that await one */
    uint32_t received;
    bool misses_packets; /* the peer has sent more */
    bool peer_not_ready; /* by its latest packet */
};

struct fab_channel_progress fab_channel_progress(const struct fab_channel *channel);

/* Tells the peer, in later packets, whether we could take any since the last call. */
void fab_channel_set_listening(struct fab_channel *channel, bool listening);

/* Whether a message of the host's could still be lost. */
bool fab_channel_holds_messages(const struct fab_channel *channel);

static inline struct fab_channel *fab_channel_of_link(const struct fab_link *link)
{
    return FAB_CONTAINER(link->bundle, struct fab_channel, bundle);
}

static inline void fab_channel_mark_busy(struct fab_channel *channel)
{
    fab_list_ensure(&channel->all->busy, &channel->on_busy);
}

static inline bool fab_channel_is_busy(const struct fab_channel *channel)
{
    return !fab_list_empty(&channel->on_busy);
}

static inline bool fab_channel_has_failed(const struct fab_channel *channel)
{
    return channel->fault.cause != FAB_CAUSE_NONE;
}

static inline bool fab_channel_has_backlog(const struct fab_channel *channel)
{
    return !fab_queue_empty(&channel->outbox.requests)
           || !fab_queue_empty(&channel->outbox.messages);
}

/* Whether an urgent operation could be packed at once, and overtake no other. */
static inline bool fab_channel_takes_urgent_now(const struct fab_channel *channel)
{
    return channel->bundle.primary != NULL && fab_queue_empty(&channel->outbox.urgent);
}

static inline bool fab_channel_owes_ack(const struct fab_channel *channel)
{
    return channel->inbox.ack_now;
}

static inline bool fab_channel_goodbye_arrived(const struct fab_channel *channel)
{
    return channel->said_goodbye && channel->outbox.open == NULL
           && fab_queue_empty(&channel->outbox.sealed);
}

/* For bytes that went by the provider's reads and writes, and so in no packet. */
static inline void fab_channel_count_transfer(struct fab_channel *channel, enum fab_op_kind kind,
                                              size_t length)
{
    *(kind == FAB_OP_GET ? &channel->bytes_read : &channel->bytes_sent) += length;
}

/* The longest body that a frame can have. */
static inline size_t fab_channel_body_limit(const struct fab_channel *channel)
{
    return channel->packet_limit - FAB_FRAME_OVERHEAD;
}

#endif
