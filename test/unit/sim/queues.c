/* SPDX-License-Identifier: BSD-3-Clause */
/* Simulated completion queues and event queues. */
#include <string.h>

#include "test/unit/sim/objects.h"

static char claimed; /* its address marks a context that the provider holds */

void claim_context(void *context)
{
    struct fi_context2 *scratch = context;

    SIM_REQUIRE(scratch->internal[0] != &claimed);
    scratch->internal[0] = &claimed;
}

static void *release_context(void *context)
{
    struct fi_context2 *scratch = context;

    SIM_REQUIRE(scratch->internal[0] == &claimed);
    scratch->internal[0] = NULL;
    return context;
}

static struct entry *add_entry(struct queue *queue, void *context, size_t data_length)
{
    struct entry *entry = sim_allocate(sizeof(*entry) + data_length);

    SIM_REQUIRE(queue->room > 0);
    queue->room--;
    entry->context = context;
    fab_list_append(&queue->entries, &entry->on_queue);
    return entry;
}

static struct entry *first_entry(struct queue *queue)
{
    sim.calls++;
    return fab_list_empty(&queue->entries)
               ? NULL
               : FAB_CONTAINER(queue->entries.next, struct entry, on_queue);
}

static void drop_entry(struct queue *queue, struct entry *entry)
{
    queue->room++;
    fab_list_remove(&entry->on_queue);
    fi_freeinfo(entry->info);
    sim_free(entry);
}

static int close_queue(struct fid *fid)
{
    struct queue *queue = (struct queue *) fid;

    FAB_LIST_EACH (node, &queue->entries) {
        drop_entry(queue, FAB_CONTAINER(node, struct entry, on_queue));
    }
    return close_object(fid);
}

static struct queue *open_queue(size_t class, size_t room, void *context)
{
    static struct fi_ops ops = {.close = close_queue};
    struct queue *queue = open_object(sizeof(*queue), class, &ops, context);

    if (queue != NULL) {
        fab_list_init(&queue->entries);
        queue->room = room;
    }
    return queue;
}

/* Completions */

void add_completion(struct queue *queue, void *context, size_t length, int error)
{
    struct entry *entry = add_entry(queue, context, 0);

    entry->length = length;
    entry->error = error;
}

static ssize_t read_completions(struct fid_cq *cq, void *buffer, size_t limit)
{
    struct queue *queue = (struct queue *) cq;
    struct fi_cq_msg_entry *completions = buffer;
    struct entry *entry;
    size_t count = 0;

    while ((entry = first_entry(queue)) != NULL && entry->error == 0 && count < limit) {
        completions[count++] = (struct fi_cq_msg_entry){
            .op_context = release_context(entry->context), .len = entry->length};
        drop_entry(queue, entry);
    }
    if (count > 0) {
        return (ssize_t) count;
    }
    return entry != NULL ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t read_failure(struct fid_cq *cq, struct fi_cq_err_entry *failure, uint64_t flags)
{
    struct entry *entry = first_entry((struct queue *) cq);

    SIM_REQUIRE(entry != NULL && entry->error != 0);
    failure->op_context = release_context(entry->context);
    failure->err = entry->error;
    drop_entry((struct queue *) cq, entry);
    return 1;
}

int open_completions(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
                     void *context)
{
    static struct fi_ops_cq ops = {.read = read_completions, .readerr = read_failure};
    struct queue *queue = open_queue(FI_CLASS_CQ, attr->size, context);

    if (queue == NULL) {
        return sim.fault_status;
    }
    queue->cq.ops = &ops;
    *cq = &queue->cq;
    return 0;
}

/* Events */

struct entry *add_event(struct endpoint *endpoint, uint32_t event, const void *data, size_t length)
{
    struct entry *entry = add_entry(endpoint->events, &endpoint->ep.fid, length);

    entry->event = event;
    entry->length = length;
    if (length > 0) {
        memcpy(entry->data, data, length);
    }
    return entry;
}

void forget_events(struct endpoint *endpoint)
{
    FAB_LIST_EACH (node, &endpoint->events->entries) {
        struct entry *entry = FAB_CONTAINER(node, struct entry, on_queue);

        if (entry->context != &endpoint->ep.fid) {
            continue;
        }
        if (entry->info != NULL) {
            break_connection((struct endpoint *) entry->info->handle, FI_ECANCELED);
        }
        drop_entry(endpoint->events, entry);
    }
}

static ssize_t read_event(struct fid_eq *eq, uint32_t *event, void *buffer, size_t size,
                          uint64_t flags)
{
    struct entry *entry = first_entry((struct queue *) eq);
    struct fi_eq_cm_entry *result = buffer;

    if (entry == NULL || entry->error != 0) {
        return entry != NULL ? -FI_EAVAIL : -FI_EAGAIN;
    }
    SIM_REQUIRE(sizeof(*result) + entry->length <= size);
    size = sizeof(*result) + entry->length;
    *event = entry->event;
    result->fid = entry->context;
    result->info = entry->info;
    memcpy(result->data, entry->data, entry->length);
    entry->info = NULL;
    drop_entry((struct queue *) eq, entry);
    return (ssize_t) size;
}

static ssize_t read_error(struct fid_eq *eq, struct fi_eq_err_entry *error, uint64_t flags)
{
    struct entry *entry = first_entry((struct queue *) eq);

    SIM_REQUIRE(entry != NULL && entry->error != 0);
    error->fid = entry->context;
    error->err = entry->error;
    error->err_data_size = fab_min(error->err_data_size, entry->length);
    memcpy(error->err_data, entry->data, error->err_data_size);
    drop_entry((struct queue *) eq, entry);
    return sizeof(*error);
}

int open_events(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
                void *context)
{
    static struct fi_ops_eq ops = {.read = read_event, .readerr = read_error};
    struct queue *queue = open_queue(FI_CLASS_EQ, SIZE_MAX, context);

    if (queue == NULL) {
        return sim.fault_status;
    }
    queue->eq.ops = &ops;
    *eq = &queue->eq;
    return 0;
}
