/* SPDX-License-Identifier: BSD-3-Clause */
/* The endpoint: opening, binding, naming and closing. */

#include "test/rig/strict/objects.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

static void bind_queue(struct strict_queue *queue, struct strict_cq *cq)
{
    queue->cq = cq;
    cq->users++;
}

static int bind_cq(struct strict_ep *ep, struct strict_cq *cq, uint64_t flags)
{
    if (!flags || (flags & ~(FI_TRANSMIT | FI_RECV))) {
        return -FI_EBADFLAGS;
    }
    if (cq->domain != ep->domain || ((flags & FI_TRANSMIT) && ep->tx.cq)
        || ((flags & FI_RECV) && ep->rx.cq)) {
        return -FI_EINVAL;
    }
    if (flags & FI_TRANSMIT) {
        bind_queue(&ep->tx, cq);
    }
    if (flags & FI_RECV) {
        bind_queue(&ep->rx, cq);
    }
    return 0;
}

static int bind_av(struct strict_ep *ep, struct strict_av *av)
{
    if (av->domain != ep->domain || ep->av) {
        return -FI_EINVAL;
    }
    ep->av = av;
    av->users++;
    return 0;
}

static int ep_bind(struct fid *fid, struct fid *to, uint64_t flags)
{
    struct strict_ep *ep = (struct strict_ep *) fid;
    STRICT_ENTER(ep->domain);

    switch (to->fclass) {
    case FI_CLASS_CQ:
        return bind_cq(ep, (struct strict_cq *) to, flags);
    case FI_CLASS_AV:
        return bind_av(ep, (struct strict_av *) to);
    default:
        return -FI_ENOSYS;
    }
}

static int ep_control(struct fid *fid, int command, void *argument STRICT_UNUSED)
{
    struct strict_ep *ep = (struct strict_ep *) fid;
    STRICT_ENTER(ep->domain);

    if (command != FI_ENABLE) {
        return -FI_ENOSYS;
    }
    if (!ep->tx.cq || !ep->rx.cq) {
        return -FI_ENOCQ;
    }
    if (!ep->av) {
        return -FI_ENOAV;
    }
    ep->enabled = true;
    return 0;
}

static int ep_getname(struct fid *fid, void *name, size_t *size)
{
    struct strict_ep *ep = (struct strict_ep *) fid;
    size_t room = *size;
    STRICT_ENTER(ep->domain);

    if (!ep->enabled) {
        return -FI_EOPBADSTATE;
    }
    *size = strict_profile()->address_size;
    if (room < *size) {
        return -FI_ETOOSMALL;
    }
    struct wire_address address = wire_address(ep->wire);
    memset(name, 0, *size);
    memcpy(name, &address, sizeof(address));
    return 0;
}

static int ep_close(struct fid *fid)
{
    struct strict_ep *ep = (struct strict_ep *) fid;
    STRICT_ENTER(ep->domain);

    strict_check_unused("endpoint", ep->users);
    wire_close(ep->wire);
    strict_discard_operations(ep);
    packet_list_free(&ep->delayed);
    packet_list_free(&ep->unexpected);
    if (ep->tx.cq) {
        ep->tx.cq->users--;
    }
    if (ep->rx.cq) {
        ep->rx.cq->users--;
    }
    if (ep->av) {
        ep->av->users--;
    }
    ep->domain->users--;
    LIST_REMOVE(ep, link);
    free(ep);
    return 0;
}

static struct fi_ops fid_ops = {.close = ep_close, .bind = ep_bind, .control = ep_control};
static struct fi_ops_cm cm_ops = {.getname = ep_getname};
static struct fi_ops_ep ep_ops;
static struct fi_ops_tagged tagged_ops;
static struct fi_ops_atomic atomic_ops;
static struct fi_ops_collective collective_ops;
STRICT_COMPLETE(fid_ops)
STRICT_COMPLETE(cm_ops)
STRICT_COMPLETE(ep_ops)
STRICT_COMPLETE(tagged_ops)
STRICT_COMPLETE(atomic_ops)
STRICT_COMPLETE(collective_ops)

int strict_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                   void *context)
{
    STRICT_ENTER((struct strict_domain *) domain);

    struct strict_ep *ep = strict_alloc(sizeof(*ep));
    ep->domain = entered;
    ep->wire = info->ep_attr->type == FI_EP_RDM ? strict_open_wire(ep) : NULL;
    if (!ep->wire) {
        free(ep);
        return -FI_EINVAL;
    }
    ep->fid = (struct fid_ep){
        .fid = {FI_CLASS_EP, context, &fid_ops},
        .ops = &ep_ops,
        .cm = &cm_ops,
        .msg = &strict_msg_ops,
        .rma = &strict_rma_ops,
        .tagged = &tagged_ops,
        .atomic = &atomic_ops,
        .collective = &collective_ops,
    };
    ep->default_flags = info->tx_attr->op_flags;
    ep->tx.capacity = info->tx_attr->size;
    ep->rx.capacity = info->rx_attr->size;
    TAILQ_INIT(&ep->tx.waiting);
    TAILQ_INIT(&ep->rx.waiting);
    TAILQ_INIT(&ep->delayed);
    TAILQ_INIT(&ep->unexpected);
    LIST_INSERT_HEAD(&ep->domain->endpoints, ep, link);
    ep->domain->users++;
    ep->domain->sure_registrations = STRICT_POOL_REGISTRATIONS;
    *result = &ep->fid;
    return 0;
}
