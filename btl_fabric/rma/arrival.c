/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A get takes what has been pushed so far, lets the rest of the push land in place, and fetches
 * what was not pushed. Data that comes before its get is kept while there is room, and otherwise
 * dropped, so it holds up nothing. Either way the get ends no sooner than the push, because the
 * owner takes its end to mean that its memory is no longer being read.
 */
#include "btl_fabric/rma/arrival.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/rma/access.h"

enum {
    TRIMS_TO_EXPIRE = 2,
    /* Twice what an honest peer can have outstanding. */
    ARRIVALS_MAX = 2 * FAB_PUSH_MAX / FAB_FRAMED_ACCESS_MAX
};

struct segment {
    struct fab_node node;
    size_t length;
    uint8_t bytes[];
};

struct arrival {
    struct fab_list on_rma;
    struct fab_list on_regions;
    struct fab_rma *rma;
    uint64_t secret;
    size_t length;
    size_t arrived;
    struct fab_op *get;
    struct fab_queue kept; /* all that has arrived, unless there is a get, or it was dropped */
    bool dropped;
    unsigned trims;
};

static struct arrival *arrival_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct arrival, on_rma);
}

/* Only this one can be incomplete. */
static struct arrival *latest(struct fab_rma *rma)
{
    return fab_list_empty(&rma->arrivals) ? NULL : arrival_at(rma->arrivals.previous);
}

static bool is_complete(const struct arrival *arrival)
{
    return arrival->arrived == arrival->length;
}

/* A get may be shorter than the push. */
static void land(const struct fab_op *get, size_t offset, const void *bytes, size_t length)
{
    if (offset < get->access.length) {
        memcpy((uint8_t *) get->access.local + offset, bytes,
               fab_min(length, get->access.length - offset));
    }
}

/* Frees the kept data, after copying it to `get`, unless that is NULL. */
static void unload(struct arrival *arrival, const struct fab_op *get)
{
    size_t offset = 0;

    for (struct fab_node *node; (node = fab_queue_pop(&arrival->kept)) != NULL;) {
        struct segment *segment = FAB_CONTAINER(node, struct segment, node);

        if (get != NULL) {
            land(get, offset, segment->bytes, segment->length);
        }
        offset += segment->length;
        fab_channels_unreserve(arrival->rma->channel->all, sizeof(*segment) + segment->length);
        free(segment);
    }
}

static void drop(struct arrival *arrival)
{
    if (!arrival->dropped) {
        fab_count_event(arrival->rma->channel->context, FAB_PUSHES_DROPPED);
    }
    arrival->dropped = true;
    unload(arrival, NULL);
}

static void free_arrival(struct arrival *arrival)
{
    unload(arrival, NULL);
    fab_list_remove(&arrival->on_rma);
    fab_list_remove(&arrival->on_regions);
    arrival->rma->arrival_count--;
    free(arrival);
}

/* For an arrival that is complete, and has its get. */
static void finish(struct arrival *arrival)
{
    struct fab_rma *rma = arrival->rma;
    struct fab_op *get = arrival->get;
    size_t covered = fab_min(arrival->length, get->access.length);
    bool dropped = arrival->dropped;

    free_arrival(arrival);
    if (dropped) {
        fab_access_start(rma, get);
        fab_channel_mark_busy(rma->channel);
    } else {
        fab_access_finish_bytes(rma, get, covered, 0);
    }
}

static void keep(struct arrival *arrival, const void *bytes, size_t length)
{
    struct fab_channels *channels = arrival->rma->channel->all;
    struct segment *segment;

    if (!fab_channels_reserve(channels, sizeof(*segment) + length)) {
        drop(arrival);
        return;
    }
    segment = malloc(sizeof(*segment) + length);
    if (segment == NULL) {
        fab_channels_unreserve(channels, sizeof(*segment) + length);
        drop(arrival);
        return;
    }
    segment->length = length;
    memcpy(segment->bytes, bytes, length);
    fab_queue_push(&arrival->kept, &segment->node);
}

enum fab_cause fab_rma_on_push(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_push *push = (const void *) frame->body;
    bool has_previous = !fab_list_empty(&rma->arrivals);
    struct arrival *previous = latest(rma);
    struct arrival *arrival;

    if (push->position == 0 || push->position > FAB_PUSH_MAX
        || (has_previous && previous->get != NULL)) {
        return FAB_CAUSE_MALFORMED;
    }
    arrival = malloc(sizeof(*arrival));
    if (arrival == NULL) {
        return FAB_CAUSE_MEMORY;
    }
    *arrival = (struct arrival){.rma = rma, .secret = push->secret, .length = push->position};
    fab_list_append(&rma->arrivals, &arrival->on_rma);
    fab_list_append(&rma->regions->arrivals, &arrival->on_regions);
    rma->arrival_count++;
    if (has_previous && !is_complete(previous)) {
        /* Its owner has withdrawn the region. */
        free_arrival(previous);
    } else if (rma->arrival_count > ARRIVALS_MAX) {
        drop(arrival_at(rma->arrivals.next));
        free_arrival(arrival_at(rma->arrivals.next));
    }
    return FAB_CAUSE_NONE;
}

enum fab_cause fab_rma_on_pushed(struct fab_rma *rma, const struct fab_frame *frame)
{
    const struct fab_wire_push *header = (const void *) frame->body;
    size_t length = frame->length - sizeof(*header);
    struct arrival *arrival = latest(rma);

    /* The push was announced in a session that has ended. */
    if (arrival == NULL || arrival->secret != header->secret) {
        return FAB_CAUSE_NONE;
    }
    if (header->position != arrival->arrived || length > arrival->length - arrival->arrived) {
        return FAB_CAUSE_MALFORMED;
    }
    if (!arrival->dropped && arrival->get != NULL) {
        land(arrival->get, arrival->arrived, header + 1, length);
    } else if (!arrival->dropped) {
        keep(arrival, header + 1, length);
    }
    arrival->arrived += length;
    if (is_complete(arrival) && arrival->get != NULL) {
        finish(arrival);
    }
    return FAB_CAUSE_NONE;
}

static struct arrival *find(struct fab_rma *rma, const struct fab_access *access)
{
    FAB_LIST_EACH (entry, &rma->arrivals) {
        struct arrival *arrival = arrival_at(entry);

        if (arrival->secret == access->handle.secret && access->address == access->handle.base
            && arrival->get == NULL) {
            return arrival;
        }
    }
    return NULL;
}

bool fab_arrival_take_get(struct fab_rma *rma, struct fab_op *get)
{
    struct arrival *arrival = find(rma, &get->access);

    if (arrival == NULL) {
        return false;
    }
    arrival->get = get;
    if (!arrival->dropped) {
        get->started = fab_min(arrival->length, get->access.length);
        unload(arrival, get);
        if (get->started < get->access.length) {
            fab_access_start(rma, get);
        }
    }
    if (is_complete(arrival)) {
        finish(arrival);
    }
    return true;
}

void fab_arrivals_expire(struct fab_regions *regions)
{
    FAB_LIST_EACH (entry, &regions->arrivals) {
        struct arrival *arrival = FAB_CONTAINER(entry, struct arrival, on_regions);

        if (is_complete(arrival) && ++arrival->trims > TRIMS_TO_EXPIRE) {
            drop(arrival);
            free_arrival(arrival);
        }
    }
}

void fab_arrivals_abandon(struct fab_rma *rma, int status)
{
    FAB_LIST_EACH (entry, &rma->arrivals) {
        struct arrival *arrival = arrival_at(entry);
        struct fab_op *get = arrival->get;

        if (get != NULL) {
            size_t pushed = arrival->dropped ? get->access.length : arrival->length;

            fab_access_finish_bytes(rma, get, fab_min(pushed, get->access.length), status);
        }
        free_arrival(arrival);
    }
}
