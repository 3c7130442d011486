/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The BTL's puts, gets and atomics. An operation that cannot be started still returns ABI_SUCCESS
 * and is reported through `fail`, because osc/rdma would retry a refused put or get for ever. The
 * only error returned is ABI_NOT_SUPPORTED, for an atomic that this BTL cannot do.
 */
#include "mca/btl_fabric.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>

#include "mca/pool.h"

/* The callback to run when the operation completes, and its arguments. */
struct completion {
    struct abi_endpoint *endpoint;
    void *local;
    struct abi_handle *local_handle;
    abi_accessed *callback;
    void *context;
    void *data;
};

struct transfer {
    struct completion completion;
    void *staging; /* a copy in host memory of a local buffer that is on a device */
    struct fab_op op;
};

static struct pool transfers;

void mca_btl_fabric_rdma_open(void)
{
    pool_open(&transfers, sizeof(struct transfer), 64, NULL);
}

void mca_btl_fabric_rdma_close(void)
{
    pool_close(&transfers);
}

/* Any status not listed here means that the peer is lost, which the transport reports itself. */
static bool is_about_memory(int status)
{
    return status == -FI_ENOMEM || status == -FI_EFAULT || status == -FI_EINVAL
           || status == -FI_EACCES || status == -FI_EKEYREJECTED;
}

/*
 * Whether the operation is ob1's and not osc/rdma's. ob1 passes its fragment as the callback's
 * `data`, and registers the fragment's memory without access for atomics.
 */
static bool is_for_message(const struct completion *completion, enum fab_op_kind kind)
{
    const struct fab_region *region = mca_btl_fabric_region(completion->local_handle);

    return kind != FAB_OP_ATOMIC && completion->data != NULL && region != NULL
           && !(region->access & FAB_ACCESS_REMOTE_ATOMIC);
}

static inline void call_back(const struct completion *completion, int status)
{
    if (completion->callback != NULL) {
        completion->callback(&mca_btl_fabric.super, completion->endpoint, completion->local,
                             completion->local_handle, completion->context, completion->data,
                             status);
    }
}

/*
 * Only ob1's callback is told of a failure. osc/rdma treats every callback as a success and would
 * give the program wrong data, so it is left waiting until the launcher has ended the job.
 */
FAB_COLD static void fail(const struct completion *completion, enum fab_op_kind kind, int status)
{
    const struct fab_process *process = &mca_btl_fabric.process;
    bool for_message = is_for_message(completion, kind);
    struct fab_text cause;

    if (mca_btl_fabric.ending) {
        return;
    }
    if (is_about_memory(status) || !for_message) {
        fab_text_clear(&cause);
        fab_text_add_cause(&cause, status);
        mca_btl_fabric_error("access", "rank %u on %s cannot access the memory of rank %u: %s",
                             process->name.rank, process->host_name,
                             fab_peer_name(mca_btl_fabric_peer(completion->endpoint)).rank,
                             cause.chars);
        mca_btl_fabric_raise(NULL);
    }
    if (for_message) {
        call_back(completion, ABI_UNREACHABLE);
    } else {
        mca_btl_fabric_end_job();
    }
}

static int stage(struct transfer *transfer)
{
    struct fab_access *access = &transfer->op.access;

    transfer->staging = malloc(access->length);
    if (transfer->staging == NULL) {
        return -FI_ENOMEM;
    }
    if (transfer->op.kind == FAB_OP_PUT
        && !abi_copy_with_device(transfer->staging, access->local, access->length, false)) {
        return -FI_EFAULT;
    }
    access->local = transfer->staging;
    access->local_region = NULL;
    return 0;
}

static int unstage(struct transfer *transfer, int status)
{
    if (status == 0 && transfer->op.kind != FAB_OP_PUT
        && !abi_copy_with_device(transfer->completion.local, transfer->staging,
                                 transfer->op.access.length, true)) {
        status = -FI_EFAULT;
    }
    free(transfer->staging);
    return status;
}

static void complete(struct fab_op *op, int status)
{
    struct transfer *transfer = FAB_CONTAINER(op, struct transfer, op);

    if (FAB_UNLIKELY(transfer->staging != NULL)) {
        status = unstage(transfer, status);
    }
    if (FAB_LIKELY(status == 0)) {
        call_back(&transfer->completion, ABI_SUCCESS);
    } else {
        fail(&transfer->completion, op->kind, status);
    }
    pool_return(&transfers, transfer);
}

static bool is_on_device(const struct fab_access *access)
{
    if (access->local_region != NULL) {
        return access->local_region == &mca_btl_fabric_device_region;
    }
    return access->local != NULL && access->length > 0 && abi_is_on_device(access->local);
}

/* The caller sets only the address, the length and any atomic's fields in `request`. */
static inline int start(enum fab_op_kind kind, const struct fab_access *request,
                        const struct abi_handle *remote_handle, const struct completion *completion)
{
    struct transfer *transfer = pool_take(&transfers);
    struct fab_access *access;
    int status;

    if (FAB_UNLIKELY(transfer == NULL)) {
        fail(completion, kind, -FI_ENOMEM);
        return ABI_SUCCESS;
    }
    transfer->completion = *completion;
    transfer->staging = NULL;
    transfer->op.kind = kind;
    transfer->op.complete = complete;

    access = &transfer->op.access;
    *access = *request;
    access->local = completion->local;
    access->local_region = mca_btl_fabric_region(completion->local_handle);
    /* remote_handle may be unaligned, so it is copied as bytes. */
    memcpy(&access->handle, remote_handle, sizeof(access->handle));

    status = FAB_UNLIKELY(is_on_device(access)) ? stage(transfer) : 0;
    if (status == 0) {
        status = fab_submit(mca_btl_fabric_peer(completion->endpoint), &transfer->op);
    }
    if (FAB_UNLIKELY(status < 0)) {
        complete(&transfer->op, status);
    }
    return ABI_SUCCESS;
}

FAB_FLAT int mca_btl_fabric_put(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                                uint64_t remote, struct abi_handle *local_handle,
                                struct abi_handle *remote_handle, size_t size, int flags, int order,
                                abi_accessed *callback, void *context, void *data)
{
    struct completion completion = {endpoint, local, local_handle, callback, context, data};
    struct fab_access request = {.address = remote, .length = size};

    (void) btl, (void) flags, (void) order;
    return start(FAB_OP_PUT, &request, remote_handle, &completion);
}

int mca_btl_fabric_get(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                       uint64_t remote, struct abi_handle *local_handle,
                       struct abi_handle *remote_handle, size_t size, int flags, int order,
                       abi_accessed *callback, void *context, void *data)
{
    struct completion completion = {endpoint, local, local_handle, callback, context, data};
    struct fab_access request = {.address = remote, .length = size};

    (void) btl, (void) flags, (void) order;
    return start(FAB_OP_GET, &request, remote_handle, &completion);
}

/*
 * Returns FAB_ATOMIC_COUNT (unsupported) for a minimum or a maximum, because the BTL interface does
 * not say whether the operands are signed.
 */
static enum fab_atomic atomic_of(unsigned op)
{
    switch (op) {
    case ABI_ADD:
        return FAB_ATOMIC_ADD;
    case ABI_AND:
        return FAB_ATOMIC_AND;
    case ABI_OR:
        return FAB_ATOMIC_OR;
    case ABI_XOR:
        return FAB_ATOMIC_XOR;
    case ABI_LOGICAL_AND:
        return FAB_ATOMIC_LOGICAL_AND;
    case ABI_LOGICAL_OR:
        return FAB_ATOMIC_LOGICAL_OR;
    case ABI_LOGICAL_XOR:
        return FAB_ATOMIC_LOGICAL_XOR;
    case ABI_SWAP:
        return FAB_ATOMIC_SWAP;
    default:
        return FAB_ATOMIC_COUNT;
    }
}

static int start_atomic(struct fab_access *request, int flags,
                        const struct abi_handle *remote_handle, const struct completion *completion)
{
    request->length = flags & ABI_OF_32_BITS ? sizeof(uint32_t) : sizeof(uint64_t);
    /* A window of one rank is not registered, and so has no handle. */
    if (remote_handle == NULL || request->atomic == FAB_ATOMIC_COUNT || (flags & ABI_OF_FLOATS)
        || (request->address & (request->length - 1)) != 0) {
        return ABI_NOT_SUPPORTED; /* osc/rdma falls back to a lock only on this code */
    }
    return start(FAB_OP_ATOMIC, request, remote_handle, completion);
}

int mca_btl_fabric_atomic_op(struct abi_btl *btl, struct abi_endpoint *endpoint, uint64_t remote,
                             struct abi_handle *remote_handle, unsigned op, uint64_t operand,
                             int flags, int order, abi_accessed *callback, void *context,
                             void *data)
{
    return mca_btl_fabric_atomic_fop(btl, endpoint, NULL, remote, NULL, remote_handle, op, operand,
                                     flags, order, callback, context, data);
}

int mca_btl_fabric_atomic_fop(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                              uint64_t remote, struct abi_handle *local_handle,
                              struct abi_handle *remote_handle, unsigned op, uint64_t operand,
                              int flags, int order, abi_accessed *callback, void *context,
                              void *data)
{
    struct completion completion = {endpoint, local, local_handle, callback, context, data};
    struct fab_access request = {.address = remote, .atomic = atomic_of(op), .operand = operand};

    (void) btl, (void) order;
    return start_atomic(&request, flags, remote_handle, &completion);
}

int mca_btl_fabric_atomic_cswap(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,
                                uint64_t remote, struct abi_handle *local_handle,
                                struct abi_handle *remote_handle, uint64_t compare, uint64_t value,
                                int flags, int order, abi_accessed *callback, void *context,
                                void *data)
{
    struct completion completion = {endpoint, local, local_handle, callback, context, data};
    struct fab_access request = {
        .address = remote, .atomic = FAB_ATOMIC_COMPARE_SWAP, .operand = value, .compare = compare};

    (void) btl, (void) order;
    return start_atomic(&request, flags, remote_handle, &completion);
}
