/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks an access to a window, and chooses how to carry it out. A put or get can go directly: as a
 * plain copy if the target's memory is mapped here, or as a transfer (the provider's read or write)
 * if the access is long. A short accumulate on a neighbour's mapped memory goes directly too. Every
 * other access is queued as a step, which travels in frames and is applied by the target. Whichever
 * way they take, two accesses to one target take effect in program order if they overlap and one of
 * them writes. Other accesses may overtake each other.
 */
#include <stdlib.h>

#include "btl_fabric/win/change.h"
#include "btl_fabric/win/memory.h"
#include "btl_fabric/win/origin.h"
#include "btl_fabric/win/wait.h"

enum {
    /* A put or get of up to this length is a step, unless the target's memory is mapped. */
    STEP_MAX = 2 * FAB_FRAMED_ACCESS_MAX,
    /* An access of up to this length becomes a step rather than wait for the direct way. */
    NO_WAIT_MAX = FAB_UNGRANTED_MAX / 2,
    /* A longer access waits for about as long as copying its data as a step would take. */
    WAIT_PER_BYTE = 1, /* nanoseconds */
    /*
     * Steps to a remote partner stay queued, to share a packet with the flush that is likely to
     * follow. They leave at the next progress call or tick, or once they add up to this size.
     */
    HELD_MAX = 32 * 1024,
    /* With this many steps unsent, or this many transfers under way, an access waits. */
    STEPS_MAX = 4096,
    TRANSFERS_MAX = 512,
};

/* An access that is being carried out, and its place in the target's window. */
struct attempt {
    struct fab_partner *partner;
    const struct fab_win_access *access;
    /* The start of the target's layout, relative to the target's `win->base`. */
    uint64_t address;
    struct fab_footprint footprint;
};

struct transfer {
    struct fab_op op;
    struct fab_order_transfer order;
    struct fab_partner *partner;
    struct fab_op *request;
    struct fab_region *pinned;
};

/* Checks */

static bool is_in_epoch(const struct fab_partner *partner)
{
    struct fab_win_epochs *epochs = &partner->win->epochs;

    if (epochs->all_locked || epochs->locks > 0 || epochs->started) {
        return epochs->all_locked || partner->epochs.locked || partner->epochs.started;
    }
    epochs->fence_used = epochs->fenced;
    return epochs->fenced;
}

/* Sets the attempt's address and footprint. Returns false if they are outside the window. */
static bool locate(struct attempt *attempt)
{
    const struct fab_win *win = attempt->partner->win;
    const struct fab_win_access *access = attempt->access;
    const struct fab_win_rank_info *rank_info = &win->rank_infos[access->rank];
    struct fab_layout layout = access->target;
    int64_t offset;

    if (__builtin_mul_overflow(access->displacement, rank_info->unit, &offset)) {
        return false;
    }
    layout.base = attempt->address = (uint64_t) offset;
    attempt->footprint.writes = access->update != FAB_KEEP;
    return fab_layout_span(&layout, &attempt->footprint.span)
           && (win->dynamic || attempt->footprint.span.high <= rank_info->size);
}

/*
 * STEPS_MAX does not apply to steps that wait for the target's post, because the post may depend on
 * what this rank does next.
 */
static bool has_to_wait(const struct attempt *attempt)
{
    const struct fab_partner *partner = attempt->partner;
    const struct fab_origin *origin = &partner->origin;

    return (origin->issued - origin->sent >= STEPS_MAX && origin->needs_post == 0)
           || (partner->order.transfer_count > 0
               && (partner->order.transfer_count >= TRANSFERS_MAX
                   || fab_order_conflicts_with_transfers(&partner->order, &attempt->footprint)));
}

static bool is_cut_off(const struct fab_partner *partner)
{
    return partner->lost || (partner->epochs.has_asked && partner->origin.lock_is_lost);
}

static void count(const struct attempt *attempt)
{
    const struct fab_win_access *access = attempt->access;
    enum fab_method plain = access->fetches ? FAB_BY_GET : FAB_BY_PUT;

    fab_count(&attempt->partner->win->all->context->counters, attempt->partner->path,
              access->atomic ? FAB_BY_ATOMIC : plain, access->length);
}

/* Steps */

/*
 * Whether to send the access at once. One that has a request, or is long, should move while the
 * program computes. While a reply is awaited, further accesses are held to share a packet.
 */
static bool is_pressing(const struct fab_partner *partner, const struct fab_win_access *access)
{
    return (access->request != NULL || access->length > FAB_FRAMED_ACCESS_MAX)
           && fab_queue_empty(&partner->origin.unreplied);
}

/*
 * Waits until the latest step's source has been copied into frames, because programs reuse the
 * buffer as soon as the call returns, which works over osc/rdma. Does not wait for a lock's grant
 * or for a post, since either may depend on what the program does next.
 */
static void await_source(struct fab_partner *partner)
{
    const struct fab_origin *origin = &partner->origin;
    uint64_t step = origin->issued;

    while (origin->sent < step && !origin->awaits_grant && origin->needs_post == 0) {
        fab_win_pause(partner->win);
    }
}

static enum fab_win_status issue_step(const struct attempt *attempt)
{
    struct fab_partner *partner = attempt->partner;
    struct fab_origin *origin = &partner->origin;
    bool reads_source_later =
        attempt->access->source_length > FAB_COPIED_SOURCE_MAX && attempt->access->request == NULL;
    enum fab_win_status status = fab_partner_access(partner, attempt->access, attempt->address);

    if (status != FAB_WIN_OK) {
        return status;
    }
    count(attempt);
    fab_order_add_step(&partner->order, &attempt->footprint, origin->issued, origin->confirmed);
    origin->held_cost += attempt->access->length + FAB_WIN_FRAME_COST;
    if (origin->held_cost >= HELD_MAX || reads_source_later || is_pressing(partner, attempt->access)
        || !partner->win->all->context->settings.batch) {
        origin->held_cost = 0;
        fab_win_push(partner->win);
    } else {
        fab_partner_push_soon(partner);
    }
    if (reads_source_later) {
        await_source(partner);
    }
    /* A step to ourselves is done as soon as it is sent. */
    if (fab_partner_is_self(partner) && origin->sent == origin->issued) {
        fab_order_forget_steps(&partner->order);
    }
    return FAB_WIN_OK;
}

/* Direct access. copy, accumulate and start_transfer release the transport's lock. */

static const struct fab_layout *local_layout(const struct fab_win_access *access)
{
    return access->fetches ? &access->result : &access->source;
}

static enum fab_win_status copy(const struct attempt *attempt)
{
    const struct fab_win_access *access = attempt->access;
    struct fab_layout memory = access->target;

    if (fab_partner_is_self(attempt->partner)) {
        count(attempt);
    }
    memory.base = (uintptr_t) attempt->partner->mapping + attempt->address;
    (void) fab_win_leave(attempt->partner->win, FAB_WIN_OK);
    fab_layout_copy(access->fetches ? &access->result : &memory,
                    access->fetches ? &memory : &access->source, access->length);
    if (access->request != NULL) {
        access->request->complete(access->request, FAB_WIN_OK);
    }
    return FAB_WIN_OK;
}

/* A short accumulate on a neighbour's mapped memory. */
static enum fab_win_status accumulate(const struct attempt *attempt)
{
    const struct fab_win_access *access = attempt->access;
    struct fab_partner *partner = attempt->partner;
    uint8_t operands[2 * FAB_ELEMENT_MAX];
    struct fab_change change = {.update = access->update,
                                .length = access->source_length,
                                .memory = access->target,
                                .data = operands,
                                .splits_elements = true};

    count(attempt);
    (void) fab_win_leave(partner->win, FAB_WIN_OK);
    change.memory.base = (uintptr_t) partner->mapping + attempt->address;
    fab_change_choose_reduction(&change, access->element);
    if (access->source_length > 0) {
        fab_gather_operands(access, operands);
    }
    fab_guard_lock(partner->guard);
    if (access->fetches) {
        fab_layout_copy(&access->result, &change.memory, access->length);
    }
    fab_change_apply(&change);
    fab_guard_unlock(partner->guard);
    if (access->request != NULL) {
        access->request->complete(access->request, FAB_WIN_OK);
    }
    return FAB_WIN_OK;
}

static void end_transfer(struct fab_op *op, int error)
{
    struct transfer *transfer = FAB_CONTAINER(op, struct transfer, op);
    struct fab_partner *partner = transfer->partner;
    struct fab_mutex *lock = &partner->win->all->context->lock;
    enum fab_win_status status = error == 0 ? FAB_WIN_OK : FAB_WIN_RANK_LOST;

    if (transfer->pinned != NULL) {
        partner->win->all->callbacks->unpin(transfer->pinned);
    }
    if (transfer->request != NULL) {
        transfer->request->complete(transfer->request, (int) status);
    }
    fab_mutex_lock(lock);
    partner->origin.error = fab_win_either(partner->origin.error, status);
    fab_order_remove_transfer(&partner->order, &transfer->order);
    fab_mutex_unlock(lock);
    free(transfer);
}

static enum fab_win_status start_transfer(const struct attempt *attempt)
{
    const struct fab_win_access *access = attempt->access;
    struct fab_partner *partner = attempt->partner;
    struct fab_win *win = partner->win;
    const struct fab_handle *handle = &win->rank_infos[partner->rank].handle;
    uint8_t *local = fab_memory_at(local_layout(access)->base + local_layout(access)->runs->start);
    struct transfer *transfer = malloc(sizeof(*transfer));
    int status;

    if (transfer == NULL) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    transfer->order.footprint = attempt->footprint;
    fab_order_add_transfer(&partner->order, &transfer->order);
    (void) fab_win_leave(win, FAB_WIN_OK);
    transfer->partner = partner;
    transfer->request = access->request;
    transfer->pinned = win->needs_pins ? win->all->callbacks->pin(local, access->length) : NULL;
    transfer->op.kind = access->fetches ? FAB_OP_GET : FAB_OP_PUT;
    transfer->op.complete = end_transfer;
    transfer->op.access = (struct fab_access){.local = local,
                                              .local_region = transfer->pinned,
                                              .address = handle->base + attempt->footprint.span.low,
                                              .length = access->length,
                                              .handle = *handle};
    status = fab_submit(partner->peer, &transfer->op);
    if (status < 0) {
        end_transfer(&transfer->op, status);
    }
    return FAB_WIN_OK;
}

/* Choosing between a step and direct access */

/* Only remote partners get transfers: a neighbour's mailbox is quicker than a socket. */
static bool can_be_transferred(const struct fab_partner *partner,
                               const struct fab_win_access *access)
{
    return access->length > STEP_MAX && fab_partner_is_remote(partner)
           && partner->win->rank_infos[partner->rank].handle.length > 0
           && fab_layout_is_contiguous(&access->target)
           && fab_layout_is_contiguous(local_layout(access));
}

static bool has_direct_way(const struct attempt *attempt)
{
    struct fab_partner *partner = attempt->partner;

    if (attempt->access->atomic && attempt->access->length > FAB_ELEMENT_MAX) {
        return false;
    }
    if (FAB_UNLIKELY(!partner->tried_mapping)) {
        fab_partner_map(partner);
    }
    if (attempt->access->atomic) {
        return partner->guard != NULL;
    }
    return partner->mapping != NULL || can_be_transferred(partner, attempt->access);
}

/*
 * Whether a direct access would overtake an unfinished step that it has to follow. A short access
 * may set a flag that other ranks watch, so it follows every step, even one that it does not
 * overlap.
 */
static bool would_pass_steps(const struct attempt *attempt)
{
    static const struct fab_footprint everything = {.span = {0, UINT64_MAX}, .writes = true};
    const struct fab_partner *partner = attempt->partner;
    bool is_long = attempt->access->length > STEP_MAX;

    return fab_order_conflicts_with_steps(
        &partner->order, is_long ? &attempt->footprint : &everything, partner->origin.confirmed);
}

/*
 * A direct access bypasses the target's lock, its post and its queue of steps, so the origin has to
 * check all three.
 */
static bool direct_way_is_clear(const struct attempt *attempt)
{
    const struct fab_origin *origin = &attempt->partner->origin;

    return !origin->awaits_grant && origin->needs_post == 0 && !would_pass_steps(attempt);
}

/*
 * Returns whether the direct way has become clear. The wait is bounded, because the target may be
 * waiting for something that this rank does next.
 */
static bool await_direct_way(const struct attempt *attempt)
{
    struct fab_partner *partner = attempt->partner;
    size_t length = attempt->access->length;
    fab_time deadline;

    if (length <= NO_WAIT_MAX) {
        return false;
    }
    deadline = fab_now() + (fab_time) length * WAIT_PER_BYTE;
    if (would_pass_steps(attempt)) {
        fab_partner_ask_for_reply(partner);
    }
    fab_win_push(partner->win);
    while (!direct_way_is_clear(attempt) && !partner->lost && fab_now() < deadline) {
        fab_win_pause(partner->win);
    }
    return direct_way_is_clear(attempt);
}

/* Releases the transport's lock. */
static enum fab_win_status carry_out(const struct attempt *attempt)
{
    struct fab_partner *partner = attempt->partner;
    bool goes_directly;

    while (has_to_wait(attempt)) {
        fab_win_pause(partner->win);
    }
    goes_directly =
        has_direct_way(attempt) && (direct_way_is_clear(attempt) || await_direct_way(attempt));
    if (is_cut_off(partner)) {
        return fab_win_leave(partner->win, FAB_WIN_RANK_LOST);
    }
    if (!goes_directly) {
        return fab_win_leave(partner->win, issue_step(attempt));
    }
    if (attempt->access->atomic) {
        return accumulate(attempt);
    }
    return partner->mapping != NULL ? copy(attempt) : start_transfer(attempt);
}

enum fab_win_status fab_win_submit(struct fab_win *win, const struct fab_win_access *access)
{
    struct attempt attempt = {.access = access};

    FAB_ASSERT(access->rank < win->ranks && access->source_length <= access->length);
    fab_win_enter(win);
    attempt.partner = fab_win_partner(win, access->rank);
    if (attempt.partner == NULL) {
        return fab_win_leave(win, FAB_WIN_NO_MEMORY);
    }
    if (!is_in_epoch(attempt.partner)) {
        return fab_win_leave(win, FAB_WIN_OUT_OF_EPOCH);
    }
    if (access->length == 0) {
        if (access->request != NULL) {
            fab_op_finish(win->all->context, access->request, FAB_WIN_OK);
        }
        return fab_win_leave(win, FAB_WIN_OK);
    }
    return locate(&attempt) ? carry_out(&attempt) : fab_win_leave(win, FAB_WIN_OUT_OF_RANGE);
}

enum fab_win_status fab_win_release(struct fab_win *win, uint32_t rank)
{
    fab_win_enter(win);
    return fab_win_leave(win, win->partners[rank] != NULL
                                  ? fab_partner_await_release(win->partners[rank])
                                  : FAB_WIN_OK);
}
