/* SPDX-License-Identifier: BSD-3-Clause */
/* Cuts long puts and gets into chunks, posts the chunks, and reposts them if their link is lost. */
#include "btl_fabric/rma/access.h"
#include "btl_fabric/rma/arrival.h"
#include "btl_fabric/rma/lanes.h"
#include "btl_fabric/rma/request.h"

/* A chunk that takes this long may be waiting for memory that the provider cannot use. */
#define CHECK_MEMORY_AFTER FAB_SECOND

static struct fab_chunk *chunk_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_chunk, node);
}

static struct fab_chunk *oldest_chunk(const struct fab_rma *rma)
{
    return fab_list_empty(&rma->chunks) ? NULL
                                        : FAB_CONTAINER(rma->chunks.next, struct fab_chunk, on_rma);
}

void fab_rma_init(struct fab_rma *rma, struct fab_channel *channel, struct fab_regions *regions)
{
    rma->channel = channel;
    rma->regions = regions;
    fab_list_init(&rma->chunks);
}

void fab_rma_submit(struct fab_rma *rma, struct fab_op *op)
{
    op->owner = rma;
    op->pack = fab_request_pack;
    rma->wants_lanes |= op->access.length >= FAB_STRIPED_TRANSFER_MIN;
    if (op->kind != FAB_OP_GET || !fab_arrival_take_get(rma, op)) {
        fab_access_start(rma, op);
    }
}

void fab_rma_pause(struct fab_rma *rma)
{
    rma->pauses++;
}

void fab_rma_resume(struct fab_rma *rma)
{
    FAB_ASSERT(rma->pauses > 0);
    rma->pauses--;
    fab_channel_mark_busy(rma->channel);
}

/* Cutting */

/*
 * Restarts the operation in frames. The memory is checked first, because the provider may have
 * refused it for a bad address, on which copying into a frame would crash.
 */
static void send_in_frames(struct fab_rma *rma, struct fab_op *op)
{
    if (rma->waiting.head == &op->node) {
        (void) fab_queue_pop(&rma->waiting);
    }
    op->started = op->finished = 0;
    fab_request_memory_check(rma, op, 0, op->access.length);
    fab_channel_queue(rma->channel, op);
}

/* Moves the start of the first waiting operation into an unposted chunk, or all of it to frames. */
static void cut_chunk(struct fab_rma *rma)
{
    struct fab_op *op = fab_op_at(rma->waiting.head);
    size_t length = fab_chunk_length(rma, op->access.length - op->started);
    struct fab_chunk *chunk;

    if (op->started == 0
        && (rma->copies_denied || !fab_link_has_keys(rma->channel->bundle.primary, op))) {
        send_in_frames(rma, op);
        return;
    }
    chunk = fab_access_cut_chunk(rma, op, length);
    if (chunk != NULL) {
        fab_queue_push(&rma->unposted, &chunk->node);
    }
    if (op->started == op->access.length) {
        (void) fab_queue_pop(&rma->waiting);
    }
}

/* Posting */

/*
 * Handles a chunk that the shm provider could not copy between the two processes. The whole
 * operation starts again in frames, so this waits until all earlier chunks have completed.
 */
FAB_COLD static void replace_failed_copy(struct fab_rma *rma)
{
    struct fab_chunk *chunk = chunk_at(rma->unposted.head);

    if (chunk == oldest_chunk(rma)) {
        (void) fab_queue_pop(&rma->unposted);
        rma->copy_failed = false;
        send_in_frames(rma, chunk->op);
        fab_access_free_chunk(chunk);
    }
    fab_channel_mark_busy(rma->channel);
}

/*
 * A read-back is the read that proves that a write has arrived. If it could not be posted, the
 * write may still be in flight. A repeat on another link could then finish first, and the original
 * write would land on memory that the program has reused. So while the write's link is open, this
 * returns that link, and only the read-back is tried again.
 */
static struct fab_link *link_of_unproven_write(const struct fab_chunk *chunk)
{
    const struct fab_links *links = chunk->rma->channel->bundle.primary->all;

    return chunk->reading_back
               ? fab_link_find(links, chunk->written_on.slot, chunk->written_on.epoch)
               : NULL;
}

static bool post_access(struct fab_link *link, struct fab_chunk *chunk)
{
    struct fab_rma *rma = chunk->rma;
    enum fab_transfer_result result;

    chunk->reading_back = false;
    chunk->posted_at = fab_now();
    result = fab_link_access(link, &chunk->transfer, chunk->op, chunk->offset, chunk->length);
    rma->copies_denied |= result == FAB_COPIES_DENIED;
    rma->copy_failed = result == FAB_COPIES_DENIED || result == FAB_COPY_FAILED;
    return result == FAB_TRANSFER_POSTED;
}

static bool post_read_back(struct fab_link *link, struct fab_chunk *chunk)
{
    chunk->reading_back = true;
    chunk->written_on = link->local;
    return fab_link_read_back(link, &chunk->transfer, chunk->op, chunk->offset + chunk->length);
}

/* False if the chunk has to wait. */
static bool post_first_unposted(struct fab_rma *rma)
{
    struct fab_chunk *chunk = chunk_at(rma->unposted.head);
    size_t left = chunk->op->access.length - chunk->op->started;
    struct fab_link *bound = link_of_unproven_write(chunk);
    struct fab_link *link = bound != NULL ? bound : fab_choose_lane(rma, chunk->length, left);

    if (link == NULL || !fab_link_is_usable(link)) {
        return false;
    }
    if (!fab_link_has_keys(link, chunk->op)) {
        fab_channel_fail(rma->channel, FAB_CAUSE_PROVIDER, -FI_ENOKEY);
        return false;
    }
    if (!fab_link_has_room(link)
        || !(bound != NULL ? post_read_back(link, chunk) : post_access(link, chunk))) {
        fab_channel_mark_busy(rma->channel);
        return false;
    }
    fab_lane_of(link)->in_flight += chunk->length;
    (void) fab_queue_pop(&rma->unposted);
    return true;
}

FAB_OUT_OF_LINE void fab_rma_post_chunks(struct fab_rma *rma)
{
    FAB_ASSERT_LOCKED(rma->channel->context);
    FAB_ASSERT(rma->channel->bundle.primary != NULL);
    while (fab_rma_has_chunks_to_post(rma) && rma->pauses == 0
           && !fab_channel_has_failed(rma->channel)) {
        if (fab_queue_empty(&rma->unposted)) {
            cut_chunk(rma);
        } else if (FAB_UNLIKELY(rma->copy_failed)) {
            replace_failed_copy(rma);
            return;
        } else if (!post_first_unposted(rma)) {
            return;
        }
    }
}

/* Completing */

/*
 * Has each end check the chunk's memory, once, because a provider does not report a bad address. A
 * hardware provider needs no check, as it detects a bad address at registration. `link` may be
 * NULL.
 */
FAB_COLD static void check_memory_of_chunk(struct fab_chunk *chunk, const struct fab_link *link)
{
    if (chunk->memory_is_checked || (link != NULL && link->domain->traits->hardware)) {
        return;
    }
    chunk->memory_is_checked = true;
    fab_request_memory_check(chunk->rma, chunk->op, chunk->offset, chunk->length);
}

fab_time fab_rma_time_oldest_chunk(struct fab_rma *rma, fab_time step, bool *is_posted)
{
    struct fab_chunk *chunk = oldest_chunk(rma);

    *is_posted = chunk != NULL && chunk->transfer.post.poster != NULL;
    if (chunk == NULL) {
        return 0;
    }
    chunk->waited += step;
    if (chunk->waited > CHECK_MEMORY_AFTER) {
        check_memory_of_chunk(chunk, chunk->transfer.post.poster);
    }
    return chunk->waited;
}

static bool needs_read_back(const struct fab_link *link, const struct fab_chunk *chunk)
{
    return chunk->op->kind == FAB_OP_PUT && !chunk->reading_back
           && link->domain->traits->put_proof == FAB_PROOF_READ_BACK;
}

static void finish_chunk(struct fab_link *link, struct fab_chunk *chunk)
{
    struct fab_rma *rma = chunk->rma;

    link->received |= link->kind->rma_proves_peer;
    link->rail->bytes += chunk->length;
    fab_link_note_long_data(link, chunk->length);
    fab_channel_count_transfer(rma->channel, chunk->op->kind, chunk->length);
    /* A push starts before its get, so its duration says nothing about the link's pace. */
    if (link->role != FAB_LINK_STREAM) {
        fab_lane_measure(fab_lane_of(link), chunk);
    }
    fab_access_finish_bytes(rma, chunk->op, chunk->length, 0);
    fab_access_free_chunk(chunk);
    /*
     * Lanes that share a slow path can starve each other for a while, so any completed chunk
     * restarts the oldest chunk's wait.
     */
    if (oldest_chunk(rma) != NULL) {
        oldest_chunk(rma)->waited = 0;
    }
}

FAB_OUT_OF_LINE void fab_rma_chunk_returned(struct fab_link *link, struct fab_post *post,
                                            bool succeeded)
{
    struct fab_chunk *chunk = FAB_CONTAINER(post, struct fab_chunk, transfer.post);
    struct fab_rma *rma = chunk->rma;

    if (chunk->op == NULL) {
        fab_access_free_chunk(chunk);
        return;
    }
    if (succeeded && !fab_transfer_is_whole(&chunk->transfer)) {
        fab_link_break(link, FAB_LINK_LOST_DATA);
    }
    /*
     * After a fault, the provider may mistake one transfer's response for another's, so a reported
     * success is not trusted.
     */
    succeeded = succeeded && fab_link_is_usable(link) && !fab_channel_has_failed(rma->channel);
    if (succeeded && needs_read_back(link, chunk)) {
        if (post_read_back(link, chunk)) {
            return;
        }
        succeeded = false;
    }
    FAB_ASSERT(fab_lane_of(link)->in_flight >= chunk->length);
    fab_lane_of(link)->in_flight -= chunk->length;
    if (succeeded) {
        finish_chunk(link, chunk);
    } else {
        check_memory_of_chunk(chunk, link);
        fab_access_retry_chunk(chunk);
    }
    if (fab_rma_has_chunks_to_post(rma)) {
        fab_channel_mark_busy(rma->channel);
    }
}

void fab_rma_abandon(struct fab_rma *rma, int status)
{
    FAB_ASSERT(status != 0);
    fab_ops_finish(rma->channel->context, &rma->unanswered, status);
    rma->unanswered_count = 0;
    fab_arrivals_abandon(rma);
    for (struct fab_node *node; (node = fab_queue_pop(&rma->waiting)) != NULL;) {
        struct fab_op *op = fab_op_at(node);

        fab_access_finish_bytes(rma, op, op->access.length - op->started, status);
    }
    rma->unposted = (struct fab_queue){0};
    rma->copy_failed = false;
    FAB_LIST_EACH (entry, &rma->chunks) {
        struct fab_chunk *chunk = FAB_CONTAINER(entry, struct fab_chunk, on_rma);

        fab_access_finish_bytes(rma, chunk->op, chunk->length, status);
        chunk->op = NULL;
        fab_list_remove(entry);
        if (chunk->transfer.post.poster == NULL) {
            fab_access_free_chunk(chunk);
        }
    }
}
