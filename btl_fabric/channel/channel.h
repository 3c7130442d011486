/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The channel layer. A channel is an ordered, exactly-once stream of frames to one process, over
 * whichever link of its bundle is the primary. It packs frames into packets, batches messages,
 * keeps within the send window, and resends the packets that a lost link may not have delivered.
 */
#ifndef FAB_CHANNEL_H
#define FAB_CHANNEL_H

#include "btl_fabric/channel/state.h"

enum {
    /*
     * The longest batch: one TCP segment, with segmentation offload. The receiver can process one
     * batch while we pack the next.
     */
    FAB_BATCH_LIMIT = 62 * 1024,
    /*
     * The most messages in a batch on shm. A packet costs little there, so a short batch lets the
     * receiver start sooner.
     */
    FAB_SHM_BATCH = 32,
};

/* Set-up, closing and failure (life.c) */

void fab_channels_init(struct fab_channels *channels, struct fab_pool *pool);

/* The channel must be zeroed. */
void fab_channel_init(struct fab_channel *channel, struct fab_channels *channels,
                      struct fab_context *context);
void fab_channel_destroy(struct fab_channel *channel);

/* The channel's bundle must be empty. Unacknowledged packets are sent again on the new path. */
void fab_channel_set_path(struct fab_channel *channel, enum fab_path path, size_t packet_limit);

/*
 * With `closing` true, the channel sends a goodbye once everything else has been sent. False
 * withdraws that request.
 */
void fab_channel_set_closing(struct fab_channel *channel, bool closing);
void fab_channel_hear_goodbye(struct fab_channel *channel);

/*
 * Resets the channel for a new session. Operations that have started end with `status`; the others
 * stay in the backlog.
 */
void fab_channel_reset(struct fab_channel *channel, int status);
void fab_channel_drop_backlog(struct fab_channel *channel, int status);

/*
 * Records the channel's first fault and marks the channel busy. It does nothing else, and so is
 * safe to call anywhere under the lock. `error` is the provider's error code, or 0.
 */
void fab_channel_fail(struct fab_channel *channel, enum fab_cause cause, int error);

/* Sending (send.c, burst.c, message.c, outbox.c, urgent.c) */

/* Returns FAB_DONE or FAB_PENDING, as fab_submit does. */
int fab_channel_send(struct fab_channel *channel, struct fab_op *op);

/* As fab_borrow_packet. */
struct fab_packet *fab_channel_lend_packet(struct fab_channel *channel, size_t length);

/* Copies the message into a packet at once, as fab_send_now does. Returns false if it cannot. */
bool fab_channel_send_now(struct fab_channel *channel, const struct fab_message *message);

/*
 * Packs `op` at once if no request is queued ahead of it and there is room, and otherwise queues
 * it. Here and in the next two functions, op->pack must be set.
 */
void fab_channel_submit(struct fab_channel *channel, struct fab_op *op, bool may_hold,
                        size_t length);

/*
 * Appends `op` to the queue of messages or of requests, according to its kind. The operation
 * survives a reset, unless it has started.
 */
void fab_channel_queue(struct fab_channel *channel, struct fab_op *op);

/*
 * Queues `op` ahead of all messages and requests. A reset ends the operation. Call this only within
 * a session, and before we have sent our goodbye.
 */
void fab_channel_queue_urgent(struct fab_channel *channel, struct fab_op *op);

/*
 * Queues a copy of the frame in the same way. `done`, unless it is NULL, is called when the frame
 * is acknowledged or the channel is reset. Out of memory, this fails the channel and returns false.
 */
bool fab_channel_send_urgent(struct fab_channel *channel, struct fab_frame frame,
                             void (*done)(struct fab_channel *channel));

/*
 * For use in an operation's `pack`. Adds a frame for the peer's transport, and returns where its
 * body goes, or NULL if there is no room.
 */
void *fab_channel_add_frame(struct fab_channel *channel, uint8_t type, uint8_t tag, size_t length,
                            bool batching);

/*
 * For use in an operation's `pack`. Finishes `op` when the peer acknowledges the packet that holds
 * the latest frame.
 */
void fab_channel_finish_on_ack(struct fab_channel *channel, struct fab_op *op);

/*
 * Sends all that the send window allows, and any acknowledgement that is due. The channel must have
 * a primary link.
 */
void fab_channel_flush(struct fab_channel *channel);

/* Call this when the primary link is lost. All unacknowledged packets will be sent again. */
void fab_channel_lose_primary(struct fab_channel *channel);

/* Sends a packet with no frames on any link of the bundle. False if the provider refused it. */
bool fab_channel_send_keepalive(struct fab_channel *channel, struct fab_link *link);

/* Call this on each tick for a link that uses datagrams. Resends the overdue ones on the link. */
void fab_channel_tick_datagrams(struct fab_link *link, fab_time now);

/* Call this at each tick. Makes TCP notice if it has lost the latest segment of a link. */
void fab_channels_probe_tails(struct fab_links *links);

/* Call this when the provider has finished with a FAB_POST_DATA that was posted on `link`. */
void fab_channel_packet_returned(struct fab_link *link, struct fab_post *post);

/*
 * Ends the current burst, when the application calls progress or its callbacks have returned. The
 * caller must then flush the busy channels.
 */
void fab_channels_end_burst(struct fab_channels *channels);

/* Call this before the ticker sends held messages. Ends the burst if the application has paused. */
void fab_channels_note_tick(struct fab_channels *channels);

/* Receiving (inbox.c, message.c) */

/*
 * Takes a packet that has arrived on `link`. Returns the packet, or a copy of it, if it is the next
 * in order, and otherwise NULL. The caller then handles the frames that are for the transport, and
 * calls fab_channel_acknowledge.
 */
struct fab_buffer *fab_channel_receive(struct fab_channel *channel, struct fab_link *link,
                                       struct fab_buffer *packet);

/*
 * Marks the packet as handled, so that it can be acknowledged. Returns the packet if it has
 * messages for the application; the caller delivers those and then calls fab_channel_release.
 * Otherwise releases the packet and returns NULL.
 */
struct fab_buffer *fab_channel_acknowledge(struct fab_channel *channel, struct fab_buffer *packet);

/*
 * Returns a packet that arrived early and has become the next in order, or NULL. The caller treats
 * it like a result of fab_channel_receive.
 */
struct fab_buffer *fab_channel_next_packet(struct fab_channel *channel);

/* Releases a packet whose messages have been delivered to the application. */
void fab_channel_release(struct fab_buffer *packet);

/* Makes every acknowledgement that no data packet has carried yet due at the next flush. */
void fab_channels_acknowledge_all(struct fab_channels *channels);

/*
 * Adds a FRAGMENT frame to the message that is being reassembled. If that completes the message,
 * sets `whole`, whose bytes the caller frees. Only the thread that delivers messages calls this,
 * without the lock.
 */
enum fab_cause fab_channel_reassemble(struct fab_channel *channel, const struct fab_frame *frame,
                                      struct fab_reassembly *whole);

/*
 * Whether reassembly has failed, in which case no later message may be delivered. Only for the
 * thread that delivers messages.
 */
static inline bool fab_channel_lost_a_message(const struct fab_channel *channel)
{
    return channel->reassembly.failed;
}

/* Queries for the layers above */

/*
 * A snapshot for checking deadlines. If `acknowledged` or `received` is the same in two snapshots,
 * that direction has made no progress between them.
 */
struct fab_channel_progress {
    uint32_t acknowledged;
    bool awaits_ack;
    bool oldest_is_posted; /* the oldest unacknowledged packet has been sent */
    uint32_t received;
    bool misses_packets; /* the peer has sent packets that we have not received */
    bool peer_not_ready; /* the peer's latest packet had FAB_PACKET_NOT_READY */
};

struct fab_channel_progress fab_channel_progress(const struct fab_channel *channel);

/*
 * `listening` says whether this process was able to receive packets since the last call. If it was
 * not, our later packets carry FAB_PACKET_NOT_READY.
 */
void fab_channel_set_listening(struct fab_channel *channel, bool listening);

/* Fits the send window to what the kernel last reported of the primary link's path. */
void fab_channel_size_window(struct fab_channel *channel);

/* Whether any operation is still in the backlog, or any message is still unacknowledged. */
bool fab_channel_has_queued_frames(const struct fab_channel *channel);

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

/* Whether an urgent operation could be packed at once, without overtaking another urgent one. */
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

/* Counts bytes that were moved by the provider's reads and writes rather than in packets. */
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
