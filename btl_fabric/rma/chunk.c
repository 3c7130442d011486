/* SPDX-License-Identifier: BSD-3-Clause */
/* Posts reads and writes. */
#include "btl_fabric/rma/chunk.h"

#include <errno.h>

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

static struct fi_rma_iov remote_range(const struct fab_link *link, const struct fab_access *access,
                                      size_t offset, size_t length)
{
    uint64_t origin = link->domain->virtual_addresses ? 0 : access->handle.base;

    return (struct fi_rma_iov){.addr = access->address + offset - origin,
                               .len = length,
                               .key = access->handle.keys[link->remote_domain]};
}

/* shm copies within the post. If that fails, it returns 0 or -FI_EAGAIN, and only errno tells. */
static bool copy_has_failed(struct fab_rma *rma)
{
    rma->copies_denied |= errno == EPERM || errno == EACCES || errno == ENOSYS;
    rma->copy_failed = rma->copies_denied || errno == EFAULT || errno == ENOMEM || errno == ESRCH;
    return rma->copy_failed;
}

static int post_ranges(struct fab_link *link, struct fab_chunk *chunk, bool writes)
{
    size_t count = chunk->part_count + (chunk->expected_trailer != 0);
    uint64_t flags = FI_COMPLETION;
    struct fi_msg_rma message = {.msg_iov = chunk->local,
                                 .desc = chunk->descriptors,
                                 .iov_count = count,
                                 .addr = link->destination,
                                 .rma_iov = chunk->remote,
                                 .rma_iov_count = count,
                                 .context = &chunk->post};
    int status;

    if (writes && link->domain->traits->put_proof == FAB_PROOF_DELIVERY) {
        flags |= FI_DELIVERY_COMPLETE;
    }
    errno = 0;
    status = (int) (writes ? fi_writemsg(link->endpoint, &message, flags)
                           : fi_readmsg(link->endpoint, &message, flags));
    if (link->domain->traits->shared_memory && errno != 0 && copy_has_failed(chunk->rma)) {
        return -FI_EIO;
    }
    if (status != 0) {
        fab_link_post_failed(link, status);
        return status;
    }
    fab_link_attach(link, &chunk->post);
    link->pace.in_flight += chunk->length;
    link->reads += !writes;
    fab_count_event(link->domain->context, FAB_RDMA_POSTS);
    return 0;
}

static void add_trailer(const struct fab_link *link, struct fab_chunk *chunk)
{
    uint32_t number = link->reads % FAB_TRAILER_COUNT;

    chunk->trailer = 0;
    chunk->expected_trailer = fab_trailer(number);
    chunk->local[chunk->part_count] =
        (struct iovec){.iov_base = &chunk->trailer, .iov_len = sizeof(chunk->trailer)};
    chunk->remote[chunk->part_count] = (struct fi_rma_iov){.addr = number * sizeof(chunk->trailer),
                                                           .len = sizeof(chunk->trailer),
                                                           .key = FAB_TRAILER_KEY};
}

int fab_chunk_post(struct fab_link *link, struct fab_chunk *chunk)
{
    const struct fab_domain *domain = link->domain;

    for (size_t i = 0; i < chunk->part_count; i++) {
        const struct fab_part *part = &chunk->parts[i];
        const struct fab_access *access = &part->op->access;

        chunk->local[i] = (struct iovec){.iov_base = (uint8_t *) access->local + part->offset,
                                         .iov_len = part->length};
        chunk->remote[i] = remote_range(link, access, part->offset, part->length);
        chunk->descriptors[i] = domain->registers_local
                                    ? fi_mr_desc(access->local_region->registrations[domain->index])
                                    : NULL;
    }
    if (chunk->parts[0].op->kind == FAB_OP_GET
        && chunk->rma->regions->trailers[domain->index] != NULL) {
        add_trailer(link, chunk);
    }
    chunk->reading_back = false;
    chunk->posted_at = fab_now();
    return post_ranges(link, chunk, chunk->parts[0].op->kind == FAB_OP_PUT);
}

int fab_chunk_post_read_back(struct fab_link *link, struct fab_chunk *chunk)
{
    const struct fab_part *part = &chunk->parts[0];

    chunk->reading_back = true;
    chunk->written_on = link->local;
    chunk->local[0] = (struct iovec){.iov_base = link->domain->sink, .iov_len = 1};
    chunk->remote[0] = remote_range(link, &part->op->access, part->offset + part->length - 1, 1);
    chunk->descriptors[0] = link->domain->buffer_descriptor;
    return post_ranges(link, chunk, false);
}
