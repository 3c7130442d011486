/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The strict provider's completion queue. It has no wait object, keeps no order, and aborts on an
 * overrun.
 */

#include "test/rig/strict/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_CAPACITY = 2 * STRICT_QUEUE_SIZE,
    MOST_DELAY = 4
};

void strict_cq_add(struct strict_cq *cq, struct operation *op)
{
    if (++cq->count > cq->capacity) {
        strict_breach("cq-overrun", "more than %zu completions are unread", cq->capacity);
    }

    op->due = strict_soon(cq->domain, MOST_DELAY);
    struct operation *before = TAILQ_LAST(&cq->finished, operation_list);
    while (before && before->due > op->due) {
        before = TAILQ_PREV(before, operation_list, in_stage);
    }
    if (before) {
        TAILQ_INSERT_AFTER(&cq->finished, before, op, in_stage);
    } else {
        TAILQ_INSERT_HEAD(&cq->finished, op, in_stage);
    }
}

void strict_cq_remove(struct strict_cq *cq, struct operation *op)
{
    TAILQ_REMOVE(&cq->finished, op, in_stage);
    cq->count--;
}

static struct operation *next_due(const struct strict_cq *cq)
{
    struct operation *op = TAILQ_FIRST(&cq->finished);

    return op && op->due <= strict_now(cq->domain) ? op : NULL;
}

static uint64_t completion_flags(const struct operation *op)
{
    return op->request.action | (op->request.action & (FI_SEND | FI_RECV) ? FI_MSG : FI_RMA);
}

static void drive_endpoints(const struct strict_cq *cq)
{
    struct strict_ep *ep = NULL;

    cq->domain->polls++;
    LIST_FOREACH(ep, &cq->domain->endpoints, link)
    {
        if (ep->enabled && (ep->tx.cq == cq || ep->rx.cq == cq)) {
            strict_progress(ep);
        }
    }
}

static ssize_t cq_read(struct fid_cq *fid, void *entries, size_t count)
{
    struct strict_cq *cq = (struct strict_cq *) fid;
    struct operation *op = NULL;
    size_t done = 0;
    STRICT_ENTER(cq->domain);

    drive_endpoints(cq);
    while ((op = next_due(cq)) && !op->error && done < count) {
        /* Every format is a prefix of this one. Only a receive reports a length. */
        struct fi_cq_tagged_entry entry = {
            .op_context = op->request.context,
            .flags = completion_flags(op),
            .len = op->received,
        };
        memcpy((char *) entries + done++ * cq->entry_size, &entry, cq->entry_size);
        strict_cq_remove(cq, op);
        strict_retire(op);
    }
    if (done > 0 || (op && !op->error && strict_profile()->peeks)) {
        return (ssize_t) done;
    }
    return op && op->error ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry,
                          uint64_t flags STRICT_UNUSED)
{
    struct strict_cq *cq = (struct strict_cq *) fid;
    STRICT_ENTER(cq->domain);

    struct operation *op = next_due(cq);
    if (!op || !op->error) {
        return -FI_EAGAIN;
    }
    *entry = (struct fi_cq_err_entry){
        .op_context = op->request.context,
        .flags = completion_flags(op),
        .len = op->received,
        .olen = op->overflow,
        .err = op->error,
        .prov_errno = op->error,
    };
    strict_cq_remove(cq, op);
    strict_retire(op);
    return 1;
}

static const char *cq_strerror(struct fid_cq *fid STRICT_UNUSED, int error,
                               const void *data STRICT_UNUSED, char *text, size_t size)
{
    if (text) {
        (void) snprintf(text, size, "%s", fi_strerror(error));
    }
    return fi_strerror(error);
}

static int cq_close(struct fid *fid)
{
    struct strict_cq *cq = (struct strict_cq *) fid;
    STRICT_ENTER(cq->domain);

    strict_check_unused("completion queue", cq->users);
    cq->domain->users--;
    free(cq);
    return 0;
}

static struct fi_ops fid_ops = {.close = cq_close};
static struct fi_ops_cq cq_ops = {.read = cq_read, .readerr = cq_readerr, .strerror = cq_strerror};
STRICT_COMPLETE(fid_ops)
STRICT_COMPLETE(cq_ops)

static size_t entry_size(enum fi_cq_format format)
{
    switch (format) {
    case FI_CQ_FORMAT_MSG:
        return sizeof(struct fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
        return sizeof(struct fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
        return sizeof(struct fi_cq_tagged_entry);
    default:
        return sizeof(struct fi_cq_entry);
    }
}

int strict_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
                   void *context)
{
    STRICT_ENTER((struct strict_domain *) domain);

    if (attr->wait_obj != FI_WAIT_NONE) {
        return -FI_ENOSYS;
    }

    struct strict_cq *cq = strict_alloc(sizeof(*cq));
    cq->fid = (struct fid_cq){.fid = {FI_CLASS_CQ, context, &fid_ops}, .ops = &cq_ops};
    cq->domain = entered;
    cq->domain->users++;
    cq->entry_size = entry_size(attr->format);
    cq->capacity = attr->size ? attr->size : DEFAULT_CAPACITY;
    TAILQ_INIT(&cq->finished);
    *result = &cq->fid;
    return 0;
}
