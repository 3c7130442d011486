/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts reads and writes, and the sends and receives of a stream. */
#include <errno.h>

#include "btl_fabric/link/link.h"

static struct iovec expect_trailer(struct fab_transfer *transfer, uint64_t trailer)
{
    transfer->trailer = 0;
    transfer->expected_trailer = trailer;
    return (struct iovec){&transfer->trailer, sizeof(transfer->trailer)};
}

bool fab_link_stream(struct fab_link *link, struct fab_transfer *transfer, struct iovec data,
                     uint64_t trailer)
{
    static uint8_t zeroes[FAB_TRANSFER_PADDING];
    struct iovec *parts = transfer->local;

    FAB_ASSERT(link->role == FAB_LINK_STREAM && fab_link_is_usable(link));
    parts[0] = (struct iovec){link->requested ? zeroes : link->domain->sink, FAB_TRANSFER_PADDING};
    parts[1] = data;
    parts[2] = expect_trailer(transfer, trailer);
    link->rail->domain->empty_polls = 0;
    if (!link->requested) {
        return fab_link_note_post(link, &transfer->post,
                                  fi_recvv(link->endpoint, parts, NULL, FAB_TRANSFER_RANGES,
                                           FI_ADDR_UNSPEC, &transfer->post));
    }
    transfer->trailer = trailer;
    link->sent = true;
    return fab_link_note_post(link, &transfer->post,
                              fi_sendv(link->endpoint, parts, NULL, FAB_TRANSFER_RANGES,
                                       link->destination, &transfer->post));
}

bool fab_link_has_keys(const struct fab_link *link, const struct fab_op *op)
{
    const struct fab_region *region = op->access.local_region;

    if ((op->access.handle.domains & 1U << link->remote_domain) == 0) {
        return false;
    }
    return !link->domain->registers_local
           || (region != NULL && region->registrations[link->domain->index] != NULL
               && (op->kind == FAB_OP_PUT || fab_access_writes(region->access)));
}

static enum fab_transfer_result post_ranges(struct fab_link *link, struct fab_transfer *transfer,
                                            bool writes)
{
    uint64_t flags = FI_COMPLETION;
    struct fi_msg_rma message = {.msg_iov = transfer->local,
                                 .desc = transfer->descriptors,
                                 .iov_count = transfer->range_count,
                                 .addr = link->destination,
                                 .rma_iov = transfer->remote,
                                 .rma_iov_count = transfer->range_count,
                                 .context = &transfer->post};
    ssize_t status;

    if (writes && link->domain->traits->put_proof == FAB_PROOF_DELIVERY) {
        flags |= FI_DELIVERY_COMPLETE;
    }
    errno = 0;
    status = writes ? fi_writemsg(link->endpoint, &message, flags)
                    : fi_readmsg(link->endpoint, &message, flags);
    /*
     * The shm provider copies the data during the call. If the copy fails, the call still returns 0
     * or -FI_EAGAIN, and only errno shows the failure.
     */
    if (link->domain->traits->shared_memory) {
        if (errno == EPERM || errno == EACCES || errno == ENOSYS) {
            return FAB_COPIES_DENIED;
        }
        if (errno == EFAULT || errno == ENOMEM || errno == ESRCH) {
            return FAB_COPY_FAILED;
        }
    }
    if (!fab_link_note_post(link, &transfer->post, status)) {
        return FAB_TRANSFER_REFUSED;
    }
    link->reads += !writes;
    fab_count_event(link->domain->context, FAB_RDMA_POSTS);
    return FAB_TRANSFER_POSTED;
}

static void add_range(struct fab_transfer *transfer, struct iovec local, void *descriptor,
                      uint64_t address, uint64_t key)
{
    size_t index = transfer->range_count++;

    FAB_ASSERT(index < FAB_TRANSFER_RANGES);
    transfer->local[index] = local;
    transfer->descriptors[index] = descriptor;
    transfer->remote[index] =
        (struct fi_rma_iov){.addr = address, .len = local.iov_len, .key = key};
}

/* The remote address, in the provider's form, of the byte at `offset` in the access. */
static uint64_t remote_address(const struct fab_link *link, const struct fab_access *access,
                               size_t offset)
{
    return access->address + offset - (link->domain->virtual_addresses ? 0 : access->handle.base);
}

static void add_data(const struct fab_link *link, struct fab_transfer *transfer,
                     const struct fab_access *access, size_t offset, size_t length)
{
    const struct fab_domain *domain = link->domain;
    void *descriptor = domain->registers_local
                           ? fi_mr_desc(access->local_region->registrations[domain->index])
                           : NULL;

    add_range(transfer, (struct iovec){(uint8_t *) access->local + offset, length}, descriptor,
              remote_address(link, access, offset), access->handle.keys[link->remote_domain]);
}

enum fab_transfer_result fab_link_access(struct fab_link *link, struct fab_transfer *transfer,
                                         const struct fab_op *op, size_t offset, size_t length)
{
    bool writes = op->kind == FAB_OP_PUT;
    uint32_t number = link->reads % FAB_TRAILER_COUNT;

    transfer->range_count = 0;
    (void) expect_trailer(transfer, 0);
    if (link->domain->trailers == NULL || (writes && length < 2)) {
        add_data(link, transfer, &op->access, offset, length);
    } else if (writes) {
        /*
         * Split the write into two ranges, only to lengthen the provider's header. That moves the
         * data away from the offsets in a page at which AMD's processors copy slowly, as
         * FAB_TRANSFER_PADDING does for a read.
         */
        add_data(link, transfer, &op->access, offset, length / 2);
        add_data(link, transfer, &op->access, offset + length / 2, length - length / 2);
    } else {
        add_range(transfer, (struct iovec){link->domain->sink, FAB_TRANSFER_PADDING}, NULL, 0,
                  FAB_TRAILER_KEY);
        add_data(link, transfer, &op->access, offset, length);
        add_range(transfer, expect_trailer(transfer, fab_trailer(number)), NULL,
                  number * sizeof(transfer->trailer), FAB_TRAILER_KEY);
    }
    return post_ranges(link, transfer, writes);
}

bool fab_link_read_back(struct fab_link *link, struct fab_transfer *transfer,
                        const struct fab_op *op, size_t end)
{
    transfer->range_count = 0;
    add_range(transfer, (struct iovec){link->domain->sink, 1}, link->domain->buffer_descriptor,
              remote_address(link, &op->access, end - 1),
              op->access.handle.keys[link->remote_domain]);
    return post_ranges(link, transfer, false) == FAB_TRANSFER_POSTED;
}
