/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns each of libfabric's message and RMA calls into one kind of request. */

#include "test/rig/strict/objects.h"

static void check_iov_count(size_t count)
{
    if (count > STRICT_IOV_LIMIT) {
        strict_breach("iov-limit", "%zu iovecs; the limit is %d", count, STRICT_IOV_LIMIT);
    }
}

static struct request plain(uint64_t action, const void *buffer, size_t length, void *descriptor,
                            fi_addr_t peer, void *context)
{
    return (struct request){
        .action = action,
        .buffer = {(void *) buffer, length},
        .descriptor = descriptor,
        .peer = peer,
        .context = context,
    };
}

static struct request vectored(uint64_t action, const struct iovec *iov, void **descriptors,
                               size_t count, fi_addr_t peer, void *context)
{
    struct request request = plain(action, NULL, 0, NULL, peer, context);

    check_iov_count(count);
    if (count > 0) {
        request.buffer = iov[0];
        request.descriptor = descriptors ? descriptors[0] : NULL;
    }
    return request;
}

static struct request remote(struct request request, uint64_t address, uint64_t key)
{
    request.remote_address = address;
    request.key = key;
    return request;
}

static ssize_t post_with(struct fid_ep *ep, struct request request, uint64_t flags)
{
    request.flags = flags;
    return strict_post((struct strict_ep *) ep, &request);
}

static ssize_t post(struct fid_ep *ep, struct request request)
{
    return post_with(ep, request,
                     request.action == FI_RECV ? 0 : ((struct strict_ep *) ep)->default_flags);
}

static ssize_t post_msg(struct fid_ep *ep, uint64_t action, const struct fi_msg *msg,
                        uint64_t flags)
{
    return post_with(
        ep, vectored(action, msg->msg_iov, msg->desc, msg->iov_count, msg->addr, msg->context),
        flags);
}

static ssize_t post_rma(struct fid_ep *ep, uint64_t action, const struct fi_msg_rma *msg,
                        uint64_t flags)
{
    struct request request =
        vectored(action, msg->msg_iov, msg->desc, msg->iov_count, msg->addr, msg->context);

    check_iov_count(msg->rma_iov_count);
    if (msg->rma_iov_count == 0 || msg->rma_iov->len != request.buffer.iov_len) {
        strict_breach("rma-length", "the remote iovec does not match the %zu local bytes",
                      request.buffer.iov_len);
    }
    return post_with(ep, remote(request, msg->rma_iov->addr, msg->rma_iov->key), flags);
}

static ssize_t msg_recv(struct fid_ep *ep, void *buffer, size_t length, void *descriptor,
                        fi_addr_t peer, void *context)
{
    return post(ep, plain(FI_RECV, buffer, length, descriptor, peer, context));
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **descriptors,
                         size_t count, fi_addr_t peer, void *context)
{
    return post(ep, vectored(FI_RECV, iov, descriptors, count, peer, context));
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
    return post_msg(ep, FI_RECV, msg, flags);
}

static ssize_t msg_send(struct fid_ep *ep, const void *buffer, size_t length, void *descriptor,
                        fi_addr_t peer, void *context)
{
    return post(ep, plain(FI_SEND, buffer, length, descriptor, peer, context));
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **descriptors,
                         size_t count, fi_addr_t peer, void *context)
{
    return post(ep, vectored(FI_SEND, iov, descriptors, count, peer, context));
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
    return post_msg(ep, FI_SEND, msg, flags);
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buffer, size_t length, fi_addr_t peer)
{
    struct request request = plain(FI_SEND, buffer, length, NULL, peer, NULL);

    request.silent = true;
    return post_with(ep, request, FI_INJECT);
}

static ssize_t rma_read(struct fid_ep *ep, void *buffer, size_t length, void *descriptor,
                        fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
    struct request request = plain(FI_READ, buffer, length, descriptor, peer, context);

    return post(ep, remote(request, address, key));
}

static ssize_t rma_write(struct fid_ep *ep, const void *buffer, size_t length, void *descriptor,
                         fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
    struct request request = plain(FI_WRITE, buffer, length, descriptor, peer, context);

    return post(ep, remote(request, address, key));
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
    return post_rma(ep, FI_READ, msg, flags);
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
    return post_rma(ep, FI_WRITE, msg, flags);
}

struct fi_ops_msg strict_msg_ops = {
    .recv = msg_recv,
    .recvv = msg_recvv,
    .recvmsg = msg_recvmsg,
    .send = msg_send,
    .sendv = msg_sendv,
    .sendmsg = msg_sendmsg,
    .inject = msg_inject,
};
struct fi_ops_rma strict_rma_ops = {
    .read = rma_read,
    .readmsg = rma_readmsg,
    .write = rma_write,
    .writemsg = rma_writemsg,
};
STRICT_COMPLETE(strict_msg_ops)
STRICT_COMPLETE(strict_rma_ops)
