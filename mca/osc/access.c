/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's ten calls that access a window. Each becomes a struct fab_win_access for the transport. */
#include <stdlib.h>

#include "mca/osc/datatype.h"
#include "mca/osc/module.h"

struct call {
    struct abi_window *window;
    struct abi_request **request; /* NULL unless the program wants one */
    int rank;
    ptrdiff_t displacement;
    struct buffer target;
    struct buffer source;
    struct buffer result;
    const struct abi_mpi_operation *op; /* of an accumulate */
    const void *compare;
};

struct request {
    struct fab_op op;
    struct abi_request *mpi_request;
};

/* Describing the operation */

static int choose_update(const struct call *call, struct fab_win_access *access)
{
    const struct abi_mpi_datatype *item =
        mpi.ompi_datatype_get_single_predefined_type_from_args(call->target.type);
    size_t item_size = item != NULL ? mca_btl_fabric_opal_datatype(item)->size : 0;

    static_assert(ABI_NO_OPERATION - ABI_FIRST_REDUCTION == FAB_KEEP, "they are in one order");
    access->atomic = true;
    access->grain = item_size > 0 && item_size <= FAB_ELEMENT_MAX ? (uint32_t) item_size : 1;
    if (call->op == NULL) {
        access->update = FAB_COMPARE_SWAP;
        return access->length == access->grain ? ABI_SUCCESS : ABI_ERR_TYPE;
    }
    if (call->op->number < ABI_FIRST_REDUCTION || call->op->number > ABI_NO_OPERATION) {
        return ABI_ERR_OP;
    }
    access->update = access->fetches && mca_btl_fabric_length(&call->source) == 0
                         ? FAB_KEEP
                         : (enum fab_update)(call->op->number - ABI_FIRST_REDUCTION);
    if (access->update >= FAB_REPLACE || access->length == 0) {
        return ABI_SUCCESS;
    }
    access->element = item != NULL ? mca_osc_fabric_element_of(item) : FAB_ELEMENT_COUNT;
    return fab_win_can_reduce(access->update, access->element) ? ABI_SUCCESS : ABI_ERR_OP;
}

/* As with a message, the data may be shorter than the buffer that takes it. */
static bool lengths_fit(const struct call *call, const struct fab_win_access *access)
{
    if (!access->fetches) {
        return access->length <= mca_btl_fabric_length(&call->target);
    }
    return access->length <= mca_btl_fabric_length(&call->result)
           && access->source_length <= access->length;
}

static int describe(const struct call *call, struct fab_win_access *access)
{
    int status = ABI_SUCCESS;

    access->rank = (uint32_t) call->rank;
    access->displacement = call->displacement;
    access->compare = call->compare;
    access->fetches = call->result.type != NULL;
    access->length = mca_btl_fabric_length(access->fetches ? &call->target : &call->source);
    access->update = access->fetches ? FAB_KEEP : FAB_REPLACE;
    access->grain = 1;
    if (call->op != NULL || call->compare != NULL) {
        status = choose_update(call, access);
    } else if (access->fetches) {
        /* MPI forbids a get of more than its buffer holds, but osc/rdma gets as much as fits. */
        access->length = fab_min(access->length, mca_btl_fabric_length(&call->result));
    }
    access->source_length = access->update == FAB_KEEP ? 0 : mca_btl_fabric_length(&call->source);
    if (status == ABI_SUCCESS
        && (!lengths_fit(call, access) || access->length % access->grain != 0
            || access->source_length % access->grain != 0)) {
        status = ABI_ERR_TYPE;
    }
    return status;
}

/* Laying out the buffers */

static bool lay_out_local(const struct call *call, const struct buffer *buffer, struct runs *runs,
                          const struct fab_layout *target, struct fab_layout *layout)
{
    if (buffer->type != call->target.type || buffer->count != call->target.count) {
        return mca_btl_fabric_lay_out(buffer, runs, layout);
    }
    *layout = *target;
    layout->base = (uintptr_t) buffer->base;
    return true;
}

static bool lay_out(const struct call *call, struct runs runs[3], struct fab_win_access *access)
{
    return mca_btl_fabric_lay_out(&call->target, &runs[0], &access->target)
           && (access->update == FAB_KEEP
               || lay_out_local(call, &call->source, &runs[1], &access->target, &access->source))
           && (!access->fetches
               || lay_out_local(call, &call->result, &runs[2], &access->target, &access->result));
}

/* Buffers on a device. They go through a copy in host memory, and the call waits for its data. */

static bool is_on_device(const struct fab_layout *layout)
{
    return layout->run_count > 0
           && abi_is_on_device(fab_memory_at(layout->base + layout->runs->start));
}

static bool copy_with_device(const struct fab_layout *layout, uint8_t *copy, size_t length,
                             bool to_device)
{
    struct fab_cursor cursor = {.layout = *layout};
    bool copied = true;

    while (length > 0) {
        struct fab_run run = fab_cursor_take(&cursor, length);

        length -= run.length * run.count;
        for (; run.count > 0; run.count--, run.start += (uint64_t) run.stride, copy += run.length) {
            uint8_t *block = fab_memory_at(run.start);

            copied &= abi_copy_with_device(to_device ? block : copy, to_device ? copy : block,
                                           run.length, to_device);
        }
    }
    return copied;
}

static int submit_staged(struct fab_win *win, const struct fab_win_access *access, uint8_t *copies)
{
    const struct fab_run whole = {.length = access->length, .count = 1};
    struct fab_layout copy = {
        .base = (uintptr_t) copies, .runs = &whole, .run_count = 1, .repeats = 1};
    struct fab_win_access staged = *access;
    uint8_t compare[FAB_ELEMENT_MAX];
    enum fab_win_status status;
    bool copied = true;

    staged.request = NULL;
    if (is_on_device(&access->source)) {
        copied = copy_with_device(&access->source, copies, access->source_length, false);
        staged.source = copy;
    }
    if (access->compare != NULL && abi_is_on_device(access->compare)) {
        copied &= abi_copy_with_device(compare, access->compare, access->length, false);
        staged.compare = compare;
    }
    if (!copied) {
        return ABI_ERR_BUFFER;
    }
    if (is_on_device(&access->result)) {
        staged.result = copy;
        staged.result.base += access->length;
    }
    status = fab_win_submit(win, &staged);
    status = status == FAB_WIN_OK ? fab_win_release(win, access->rank) : status;
    if (status == FAB_WIN_OK && is_on_device(&access->result)
        && !copy_with_device(&access->result, copies + access->length, access->length, true)) {
        return ABI_ERR_BUFFER;
    }
    return mca_osc_fabric_error_class(status);
}

FAB_COLD static int submit_with_device(struct fab_win *win, const struct fab_win_access *access)
{
    uint8_t *copies = malloc(2 * access->length);
    int status = copies != NULL ? submit_staged(win, access, copies) : ABI_ERR_NO_MEM;

    free(copies);
    if (status == ABI_SUCCESS && access->request != NULL) {
        access->request->complete(access->request, FAB_WIN_OK);
    }
    return status;
}

static int submit(struct fab_win *win, const struct fab_win_access *access)
{
    if (FAB_UNLIKELY(is_on_device(&access->source) || is_on_device(&access->result)
                     || (access->compare != NULL && abi_is_on_device(access->compare)))) {
        return submit_with_device(win, access);
    }
    return mca_osc_fabric_error_class(fab_win_submit(win, access));
}

/* Requests */

static void complete_request(struct fab_op *op, int status)
{
    struct request *request = FAB_CONTAINER(op, struct request, op);

    request->mpi_request->status.error = mca_osc_fabric_error_class((enum fab_win_status) status);
    (void) mpi.ompi_grequest_complete(request->mpi_request);
    free(request);
}

/* Uses a generalised request, the only kind that Open MPI exports a function to complete. */
static int submit_with_request(const struct call *call, struct fab_win_access *access)
{
    struct request *request = malloc(sizeof(*request));
    struct abi_request *mpi_request;
    int status;

    if (request == NULL
        || mpi.ompi_grequest_start(NULL, NULL, NULL, NULL, &mpi_request) != ABI_SUCCESS) {
        free(request);
        return ABI_ERR_NO_MEM;
    }
    /*
     * Make it a window's request, so that its errors go to the window's error handler and not to
     * that of MPI_COMM_WORLD, which an MPI session may lack.
     */
    mpi_request->kind = ABI_WINDOW_REQUEST;
    mpi_request->owner = call->window;
    mpi_request->completion = NULL; /* pending; Open MPI 4.1.0 starts it out as complete */
    request->mpi_request = mpi_request;
    request->op.kind = FAB_OP_ATOMIC;
    request->op.complete = complete_request;
    access->request = &request->op;
    status = submit(mca_osc_fabric_win(call->window), access);
    if (status == ABI_SUCCESS) {
        *call->request = mpi_request;
    } else {
        complete_request(&request->op, FAB_WIN_OK);
        (void) mpi_request->free(&mpi_request);
    }
    return status;
}

FAB_OUT_OF_LINE static int carry_out(const struct call *call)
{
    struct fab_win_access access = {0};
    struct runs runs[3] = {0};
    int status;

    if (call->rank < 0 || call->rank >= call->window->group->size) {
        return ABI_ERR_RANK;
    }
    status = describe(call, &access);
    if (status == ABI_SUCCESS && access.length > 0 && !lay_out(call, runs, &access)) {
        status = ABI_ERR_NO_MEM;
    }
    if (status == ABI_SUCCESS) {
        status = call->request != NULL ? submit_with_request(call, &access)
                                       : submit(mca_osc_fabric_win(call->window), &access);
    }
    for (size_t i = 0; i < FAB_COUNT(runs); i++) {
        free(runs[i].several);
    }
    return status;
}

/* The calls */

static int rget_accumulate(const void *origin, abi_count origin_count,
                           struct abi_mpi_datatype *origin_type, void *result,
                           abi_count result_count, struct abi_mpi_datatype *result_type, int target,
                           ptrdiff_t offset, abi_count target_count,
                           struct abi_mpi_datatype *target_type, struct abi_mpi_operation *op,
                           struct abi_window *window, struct abi_request **request)
{
    /* With MPI_NO_OP, the origin's buffer, count and datatype may be anything. */
    bool has_source = op == NULL || op->number != ABI_NO_OPERATION;

    return carry_out(
        &(struct call){.window = window,
                       .request = request,
                       .rank = target,
                       .displacement = offset,
                       .target = {NULL, (size_t) target_count, target_type},
                       .source = {origin, has_source ? (size_t) origin_count : 0, origin_type},
                       .result = {result, (size_t) result_count, result_type},
                       .op = op});
}

static int get_accumulate(const void *origin, abi_count origin_count,
                          struct abi_mpi_datatype *origin_type, void *result,
                          abi_count result_count, struct abi_mpi_datatype *result_type, int target,
                          ptrdiff_t offset, abi_count target_count,
                          struct abi_mpi_datatype *target_type, struct abi_mpi_operation *op,
                          struct abi_window *window)
{
    return rget_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                           target, offset, target_count, target_type, op, window, NULL);
}

static int raccumulate(const void *origin, abi_count origin_count,
                       struct abi_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                       abi_count target_count, struct abi_mpi_datatype *target_type,
                       struct abi_mpi_operation *op, struct abi_window *window,
                       struct abi_request **request)
{
    return rget_accumulate(origin, origin_count, origin_type, NULL, 0, NULL, target, offset,
                           target_count, target_type, op, window, request);
}

static int accumulate(const void *origin, abi_count origin_count,
                      struct abi_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                      abi_count target_count, struct abi_mpi_datatype *target_type,
                      struct abi_mpi_operation *op, struct abi_window *window)
{
    return raccumulate(origin, origin_count, origin_type, target, offset, target_count, target_type,
                       op, window, NULL);
}

static int rput(const void *origin, abi_count origin_count, struct abi_mpi_datatype *origin_type,
                int target, ptrdiff_t offset, abi_count target_count,
                struct abi_mpi_datatype *target_type, struct abi_window *window,
                struct abi_request **request)
{
    return raccumulate(origin, origin_count, origin_type, target, offset, target_count, target_type,
                       NULL, window, request);
}

static int put(const void *origin, abi_count origin_count, struct abi_mpi_datatype *origin_type,
               int target, ptrdiff_t offset, abi_count target_count,
               struct abi_mpi_datatype *target_type, struct abi_window *window)
{
    return rput(origin, origin_count, origin_type, target, offset, target_count, target_type,
                window, NULL);
}

static int rget(void *origin, abi_count origin_count, struct abi_mpi_datatype *origin_type,
                int target, ptrdiff_t offset, abi_count target_count,
                struct abi_mpi_datatype *target_type, struct abi_window *window,
                struct abi_request **request)
{
    return rget_accumulate(NULL, 0, NULL, origin, origin_count, origin_type, target, offset,
                           target_count, target_type, NULL, window, request);
}

static int get(void *origin, abi_count origin_count, struct abi_mpi_datatype *origin_type,
               int target, ptrdiff_t offset, abi_count target_count,
               struct abi_mpi_datatype *target_type, struct abi_window *window)
{
    return rget(origin, origin_count, origin_type, target, offset, target_count, target_type,
                window, NULL);
}

static int fetch_and_op(const void *origin, void *result, struct abi_mpi_datatype *type, int target,
                        ptrdiff_t offset, struct abi_mpi_operation *op, struct abi_window *window)
{
    return get_accumulate(origin, 1, type, result, 1, type, target, offset, 1, type, op, window);
}

static int compare_and_swap(const void *origin, const void *compare, void *result,
                            struct abi_mpi_datatype *type, int target, ptrdiff_t offset,
                            struct abi_window *window)
{
    if (compare == NULL) {
        return ABI_ERR_BUFFER;
    }
    if ((mca_btl_fabric_opal_datatype(type)->flags & ABI_ITEM_IS_CONTIGUOUS) == 0) {
        return ABI_ERR_TYPE;
    }
    return carry_out(&(struct call){.window = window,
                                    .rank = target,
                                    .displacement = offset,
                                    .target = {NULL, 1, type},
                                    .source = {origin, 1, type},
                                    .result = {result, 1, type},
                                    .compare = compare});
}

void mca_osc_fabric_offer_access(struct abi_osc *osc)
{
    osc->put = put;
    osc->get = get;
    osc->accumulate = accumulate;
    osc->compare_and_swap = compare_and_swap;
    osc->fetch_and_op = fetch_and_op;
    osc->get_accumulate = get_accumulate;
    osc->rput = rput;
    osc->rget = rget;
    osc->raccumulate = raccumulate;
    osc->rget_accumulate = rget_accumulate;
}
