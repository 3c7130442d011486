/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The RMA layer: puts, gets and atomics on a peer's registered memory. Short ones, and all atomics,
 * travel in the channel's frames, and the owner of the memory carries them out. Long ones use the
 * provider's reads and writes, in chunks that are striped over the links of the channel's bundle.
 * Over TCP, the data for an expected get is pushed ahead of the get, on a separate connection
 * called the stream.
 */
#ifndef FAB_RMA_H
#define FAB_RMA_H

#include "btl_fabric/rma/state.h"

/* Memory (region.c) */

/* The regions must be zeroed, and the providers open. */
int fab_regions_open(struct fab_regions *regions, struct fab_providers *providers);

/* Releases what the remaining regions hold. Links must be closed, and providers still open. */
void fab_regions_close(struct fab_regions *regions);

/* Call this after the providers have closed. */
void fab_regions_free(struct fab_regions *regions);

/* `user` is the only peer that will access the region, or NULL. False if out of memory. */
bool fab_region_register(struct fab_regions *regions, struct fab_rma *user, void *base,
                         size_t length, unsigned access, struct fab_region *region);

/*
 * If the provider is still reading the region for a push, this breaks the stream. The caller must
 * then have the stream closed at once.
 */
void fab_region_deregister(struct fab_regions *regions, struct fab_region *region);

static inline bool fab_handle_covers(const struct fab_handle *handle, uint64_t address,
                                     uint64_t length)
{
    return address >= handle->base && length <= handle->length
           && address - handle->base <= handle->length - length;
}

/* The origin (transfer.c, request.c) */

/* `rma` must be zeroed. */
void fab_rma_init(struct fab_rma *rma, struct fab_channel *channel, struct fab_regions *regions);

/* Starts a put, get or atomic. A long put or get is only queued; fab_rma_post_chunks posts it. */
void fab_rma_submit(struct fab_rma *rma, struct fab_op *op);

/* Posts as many chunks as the links have room for. The channel must have a primary link. */
void fab_rma_post_chunks(struct fab_rma *rma);

/* No chunk is posted until each fab_rma_pause has been matched by a fab_rma_resume. */
void fab_rma_pause(struct fab_rma *rma);
void fab_rma_resume(struct fab_rma *rma);

/* Ends, with `status`, every operation that is not waiting in one of the channel's queues. */
void fab_rma_abandon(struct fab_rma *rma, int status);

/* Call this when the provider has finished with a FAB_POST_RMA that was posted on `link`. */
void fab_rma_chunk_returned(struct fab_link *link, struct fab_post *post, bool succeeded);

/* Adds `step` to the oldest chunk's waiting time, and returns the total, or 0 with no chunk. */
fab_time fab_rma_time_oldest_chunk(struct fab_rma *rma, fab_time step, bool *is_posted);

static inline bool fab_rma_has_chunks_to_post(const struct fab_rma *rma)
{
    return !fab_queue_empty(&rma->waiting) || !fab_queue_empty(&rma->unposted);
}

static inline bool fab_rma_is_idle(const struct fab_rma *rma)
{
    return fab_list_empty(&rma->chunks) && fab_queue_empty(&rma->waiting);
}

/* Returns true once after a transfer was submitted that more links would speed up. */
static inline bool fab_rma_claim_lane_request(struct fab_rma *rma)
{
    bool wanted = rma->wants_lanes;

    rma->wants_lanes = false;
    return wanted;
}

static inline struct fab_lane *fab_lane_of(const struct fab_link *link)
{
    return FAB_CONTAINER(link, struct fab_lane, link);
}

/* Receiving pushes, at the get's origin (arrival.c) */

/*
 * Posts receives for the pushes that have their get, and breaks the stream if a get is stuck behind
 * a push that has none. Call this whenever the channel is busy and fab_rma_has_arrivals is true,
 * but not while submitting a get.
 */
void fab_rma_post_push_receives(struct fab_rma *rma);

static inline bool fab_rma_has_arrivals(const struct fab_rma *rma)
{
    return rma->arrivals.count > 0;
}

/* Sending pushes, at the memory's owner (push.c) */

/* Whether a message of `length` bytes would reach the peer sooner in packets than by a get. */
bool fab_rma_is_slower_than_sending(const struct fab_rma *rma, size_t length);

/* Call this for each large message. True if it is time to open a stream beside the primary link. */
bool fab_rma_wants_stream(struct fab_rma *rma, size_t length);

/*
 * Like fab_channel_send, for a message that the peer will answer with a get. The get is taken to be
 * for the region last registered for this peer, whose data may be pushed behind the message.
 */
int fab_rma_expect_get(struct fab_rma *rma, struct fab_op *op);

/* The stream on which the provider may still be reading the region, or NULL. */
struct fab_link *fab_region_reader(const struct fab_region *region);

/* Call this when the provider has finished with a FAB_POST_PUSH. */
void fab_rma_push_returned(struct fab_post *post);

/* Stops pushing for a while. Call this when our stream was refused or has been closed. */
void fab_rma_pause_pushes(struct fab_rma *rma);

/*
 * When a push last ended, or a stream was last wanted. Returns `now` while a push is outstanding.
 */
static inline fab_time fab_rma_pushed_at(const struct fab_rma *rma, fab_time now)
{
    return rma->pushes.outstanding_bytes > 0 ? now : rma->pushes.latest_at;
}

/* Handlers of frames. Each returns the fault that it found, or FAB_CAUSE_NONE. */

enum fab_cause fab_rma_on_put(struct fab_rma *rma, const struct fab_frame *frame);
enum fab_cause fab_rma_on_get(struct fab_rma *rma, const struct fab_frame *frame);
enum fab_cause fab_rma_on_atomic(struct fab_rma *rma, const struct fab_frame *frame);
enum fab_cause fab_rma_on_memory_check(struct fab_rma *rma, const struct fab_frame *frame);
enum fab_cause fab_rma_on_push(struct fab_rma *rma, const struct fab_frame *frame);
enum fab_cause fab_rma_on_reply(struct fab_rma *rma, const struct fab_frame *frame);

/* Carries out an access to this process's own memory (serve.c). */
int fab_rma_access_self(const struct fab_regions *regions, const struct fab_op *op);

#endif
