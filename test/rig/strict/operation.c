/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of an operation, from the checks on its request to its completion being read. */

#include "test/rig/strict/objects.h"

#include <stdlib.h>
#include <string.h>

#define KNOWN_FLAGS                                                                  \
    (FI_COMPLETION | FI_MORE | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE \
     | FI_DELIVERY_COMPLETE)

enum {
    EAGAIN_ODDS = 8,
    MOST_DELAY = 2,
    SCRIBBLE = 0xc7,
    MOST_FULL_REFUSALS = 10000, /* more than a client that tries each of its peers once would see */
};

static struct strict_queue *queue_for(struct strict_ep *ep, const struct request *request)
{
    return request->action == FI_RECV ? &ep->rx : &ep->tx;
}

/* How much of the request's context belongs to the provider until it completes. */
static size_t context_size(const struct request *request)
{
    uint64_t mode = request->silent ? 0 : strict_profile()->mode_required;

    if (mode & FI_CONTEXT2) {
        return sizeof(struct fi_context2);
    }
    return mode & FI_CONTEXT ? sizeof(struct fi_context) : 0;
}

static void check_size(const struct request *request)
{
    size_t length = request->buffer.iov_len;

    if ((request->flags & FI_INJECT) && length > STRICT_INJECT_SIZE) {
        strict_breach("inject-size", "%zu bytes; the limit is %d", length, STRICT_INJECT_SIZE);
    }
    if (request->action != FI_RECV && length > strict_profile()->max_message) {
        strict_breach("message-size", "%zu bytes; the limit is %zu", length,
                      strict_profile()->max_message);
    }
}

static void check_context(const struct strict_domain *domain, const struct request *request)
{
    const struct operation *op = NULL;

    if (context_size(request) == 0) {
        return;
    }
    if (!request->context) {
        strict_breach("missing-context", "%s needs a context for every operation",
                      strict_profile()->name);
    }
    TAILQ_FOREACH(op, &domain->operations, in_domain)
    {
        if (op->request.context == request->context) {
            strict_breach("reused-context", "%p is posted again before its completion was read",
                          request->context);
        }
    }
}

static void check_context_untouched(const struct request *request)
{
    const unsigned char *context = request->context;

    for (size_t i = 0; i < context_size(request); i++) {
        if (context[i] != SCRIBBLE) {
            strict_breach("context-changed", "%p was written to before its completion was read",
                          request->context);
        }
    }
}

static bool has_room(struct strict_ep *ep, const struct strict_queue *queue)
{
    if (queue->count < queue->capacity) {
        return true;
    }
    if (++ep->full_refusals > MOST_FULL_REFUSALS) {
        strict_breach("queue-overrun", "%d posts to a full queue of %zu with no fi_cq_read between",
                      MOST_FULL_REFUSALS, queue->capacity);
    }
    return false;
}

static void start(struct operation *op)
{
    static _Atomic uint64_t last_serial;
    struct request *request = &op->request;
    struct strict_ep *ep = op->ep;
    struct strict_queue *queue = queue_for(ep, request);

    if (context_size(request) > 0) {
        memset(request->context, SCRIBBLE, context_size(request));
    }
    if ((request->flags & FI_INJECT) && request->buffer.iov_len > 0) {
        request->buffer.iov_base =
            memcpy(op->injected, request->buffer.iov_base, request->buffer.iov_len);
    }
    op->serial = ++last_serial;
    op->due = strict_soon(ep->domain, MOST_DELAY);
    queue->count++;
    TAILQ_INSERT_TAIL(&ep->domain->operations, op, in_domain);
    TAILQ_INSERT_TAIL(&queue->waiting, op, in_stage);
    strict_transmit_due(ep);
}

ssize_t strict_post(struct strict_ep *ep, const struct request *request)
{
    struct operation op = {.ep = ep, .request = *request};
    STRICT_ENTER(ep->domain);

    if (!ep->enabled) {
        return -FI_EOPBADSTATE;
    }
    if ((request->flags & ~KNOWN_FLAGS)
        || ((request->flags & FI_INJECT) && (request->action & (FI_RECV | FI_READ)))) {
        return -FI_EBADFLAGS;
    }
    check_size(request);
    check_context(ep->domain, request);
    op.region = strict_mr_for_request(ep, request);
    if (request->action != FI_RECV) {
        op.peer = strict_av_resolve(ep->av, request->peer);
    }

    if (!has_room(ep, queue_for(ep, request)) || strict_one_in(EAGAIN_ODDS)) {
        return -FI_EAGAIN;
    }
    start(memcpy(strict_alloc(sizeof(op)), &op, sizeof(op)));
    return 0;
}

static void release(struct operation *op)
{
    queue_for(op->ep, &op->request)->count--;
    TAILQ_REMOVE(&op->ep->domain->operations, op, in_domain);
    free(op);
}

void strict_finish(struct operation *op, int error)
{
    if (op->request.silent && !error) {
        release(op);
        return;
    }
    op->finished = true;
    op->error = error;
    strict_cq_add(queue_for(op->ep, &op->request)->cq, op);
}

void strict_retire(struct operation *op)
{
    check_context_untouched(&op->request);
    release(op);
}

/* Closing an endpoint drops its operations without completions, as the specification allows. */
void strict_discard_operations(struct strict_ep *ep)
{
    struct operation *next = NULL;

    for (struct operation *op = TAILQ_FIRST(&ep->domain->operations); op; op = next) {
        next = TAILQ_NEXT(op, in_domain);
        if (op->ep != ep) {
            continue;
        }
        if (op->finished) {
            strict_cq_remove(queue_for(ep, &op->request)->cq, op);
        }
        release(op);
    }
}
