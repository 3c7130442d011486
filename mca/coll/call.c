/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Translates an MPI collective call for the executor in btl_fabric/coll/, and provides the
 * callbacks with which the executor sends and receives through the PML and applies MPI's
 * reductions.
 */
#include "mca/coll/call.h"

#include <stdlib.h>

#include "btl_fabric/client.h"
#include "btl_fabric/util/basics.h"
#include "mca/btl_fabric.h"
#include "mca/coll/counters.h"
#include "mca/coll/offer.h"
#include "mca/abi/mpi.h"

enum {
    FLOATS = (1U << ABI_FIRST_AFTER_FLOATS) - (1U << ABI_FIRST_FLOAT),
};

/* The executor of the call that ended last, or NULL. */
static _Atomic(struct fab_collective *) spare;

/* Whether to serve a call */

/*
 * Whether the result of a reduction is the same in any order. That is not so for sums of 8-bit and
 * 16-bit integers, because Open MPI's AVX code saturates them.
 */
static bool has_one_result(const struct abi_mpi_operation *op, const struct abi_datatype *type)
{
    return (op->flags & ABI_IS_PREDEFINED) != 0 && (type->basics & FLOATS) == 0
           && (op->number != ABI_SUM || type->size >= sizeof(int32_t));
}

static bool may_reduce(const struct abi_mpi_operation *op, const struct abi_datatype *type)
{
    return (op->flags & ABI_COMMUTES) != 0
           && (mca_coll_fabric_terms.reorders || has_one_result(op, type));
}

static size_t count_items(const struct arguments *arguments, size_t ranks)
{
    size_t count = 0;

    switch (arguments->kind) {
    case FAB_REDUCE_SCATTER:
    case FAB_ALLGATHERV:
        for (size_t rank = 0; rank < ranks; rank++) {
            count += (size_t) abi_number_at(arguments->counts, rank);
        }
        return count;
    case FAB_REDUCE_SCATTER_BLOCK:
    case FAB_ALLGATHER:
    case FAB_ALLTOALL:
        return ranks * arguments->output.count;
    default:
        return arguments->output.count;
    }
}

int mca_coll_fabric_outline(struct mca_coll_fabric_module *module,
                            const struct arguments *arguments, struct fab_coll_call *outline)
{
    const struct abi_datatype *type = mca_btl_fabric_opal_datatype(arguments->output.type);
    const struct fab_placement *placement = module->placement;

    if (arguments->op != NULL && !may_reduce(arguments->op, type)) {
        return PASS_ON;
    }
    *outline = (struct fab_coll_call){.kind = arguments->kind,
                                      .placement = placement,
                                      .unit = {.size = 1, .extent = 1, .span = 1},
                                      .length = count_items(arguments, placement->ranks),
                                      .has_fast_links = mca_coll_fabric_terms.has_fast_links};
    if (arguments->op != NULL) {
        outline->unit =
            (struct fab_unit){type->size, type->upper_bound - type->lower_bound, type->first_byte,
                              (size_t) (type->end - type->first_byte)};
    } else if (outline->length > 0) {
        outline->length *= type->size;
    }
    return fab_coll_improves(outline) ? ABI_SUCCESS : PASS_ON;
}

/* The executor's callbacks */

static void note_status(struct call *call, int status)
{
    if (FAB_UNLIKELY(status != ABI_SUCCESS) && call->status == ABI_SUCCESS) {
        call->status = status;
    }
}

static void *start_send(void *context, const void *data, size_t count, uint32_t rank, unsigned tag,
                        bool is_synchronous)
{
    struct call *call = context;
    struct abi_request *request = NULL;
    int status = mpi.mca_pml->start_send(
        data, count, call->type, (int) rank, call->first_tag - (int) tag,
        is_synchronous ? ABI_SYNCHRONOUS_SEND : ABI_STANDARD_SEND, call->module->comm, &request);

    note_status(call, status);
    return status == ABI_SUCCESS ? request : NULL;
}

static void *start_receive(void *context, void *data, size_t count, uint32_t rank, unsigned tag)
{
    struct call *call = context;
    struct abi_request *request = NULL;
    int status =
        mpi.mca_pml->start_receive(data, count, call->type, (int) rank, call->first_tag - (int) tag,
                                   call->module->comm, &request);

    note_status(call, status);
    return status == ABI_SUCCESS ? request : NULL;
}

static bool has_ended(void *context, void *message)
{
    struct abi_request *request = message;

    if (!abi_is_complete(request)) {
        return false;
    }
    /* Another thread may have moved the message's bytes, under the transport's lock. */
    fab_mutex_follow(&fab_context_of(mca_btl_fabric.transport)->lock);
    note_status(context, request->status.error);
    (void) request->free(&request);
    return true;
}

static void copy(void *context, const void *from, void *to, size_t count)
{
    struct call *call = context;
    const struct abi_datatype *type = mca_btl_fabric_opal_datatype(call->type);

    for (size_t done = 0; done < count; done += INT32_MAX) {
        ptrdiff_t offset = (ptrdiff_t) done * call->outline.unit.extent;

        note_status(call, mpi.opal_datatype_copy_content_same_ddt(
                              type, (int32_t) fab_min(count - done, INT32_MAX),
                              (char *) to + offset, (char *) from + offset));
    }
}

static void reduce(void *context, const void *from, void *into, size_t count)
{
    struct call *call = context;
    abi_reduce_local *reduce_local = call->module->reduce_local.function;

    note_status(call, reduce_local(from, into, (abi_count) count, call->type, call->op,
                                   call->module->reduce_local.module));
}

/* Buffers */

/* Describes a buffer of a call whose unit is the byte. Returns false if out of memory. */
static bool describe_bytes(const struct buffer *buffer, struct runs *runs,
                           struct fab_coll_buffer *described)
{
    struct fab_layout item;

    if (!mca_btl_fabric_lay_out(&(struct buffer){NULL, 1, buffer->type}, runs, &item)) {
        return false;
    }
    described->address = (uintptr_t) buffer->base;
    if (fab_layout_is_contiguous(&item) && item.extent == (int64_t) item.runs->length) {
        described->address += item.runs->start;
    } else {
        described->item = item;
    }
    return true;
}

/* Returns NULL if out of memory. */
static struct fab_block *list_blocks(const struct arguments *arguments,
                                     const struct fab_placement *placement)
{
    struct fab_block *blocks = calloc(placement->ranks, sizeof(*blocks));
    bool gathers = arguments->kind == FAB_ALLGATHERV;
    int64_t units =
        gathers ? (int64_t) mca_btl_fabric_opal_datatype(arguments->output.type)->size : 1;
    int64_t next = 0;

    for (uint32_t rank = 0; blocks != NULL && rank < placement->ranks; rank++) {
        int64_t count = abi_number_at(arguments->counts, rank);
        int64_t first = gathers ? abi_number_at(arguments->displacements, rank) : next;

        blocks[placement->position_of[rank]] =
            (struct fab_block){.offset = first * units, .length = (size_t) (count * units)};
        next += count;
    }
    return blocks;
}

/*
 * Copies this rank's input to its block of an allgather's output. Like Open MPI's own components,
 * this tolerates an input that is shorter than the block.
 */
static int place_own_block(const struct arguments *arguments, size_t rank)
{
    const struct buffer *input = &arguments->input;
    const struct buffer *output = &arguments->output;
    const struct abi_datatype *type = mca_btl_fabric_opal_datatype(output->type);
    bool is_uneven = arguments->kind == FAB_ALLGATHERV;
    int64_t count = is_uneven ? abi_number_at(arguments->counts, rank) : (int64_t) output->count;
    int64_t first =
        is_uneven ? abi_number_at(arguments->displacements, rank) : (int64_t) rank * count;
    uint64_t block =
        (uintptr_t) output->base + (uint64_t) (first * (type->upper_bound - type->lower_bound));

    return mca_btl_fabric_length(input) == 0
               ? ABI_SUCCESS
               : mpi.ompi_datatype_sndrcv(input->base, (abi_count) input->count, input->type,
                                          fab_memory_at(block), (abi_count) count, output->type);
}

/* Returns false if out of memory. */
static bool describe_buffers(struct call *call, const struct arguments *arguments)
{
    struct fab_coll_call *outline = &call->outline;
    enum fab_coll_kind kind = arguments->kind;

    outline->in_place = (uintptr_t) arguments->input.base == ABI_IN_PLACE;
    if ((kind == FAB_ALLGATHERV || kind == FAB_REDUCE_SCATTER)
        && (outline->blocks = list_blocks(arguments, outline->placement)) == NULL) {
        return false;
    }
    if (arguments->op != NULL || kind == FAB_BARRIER) {
        outline->input.address = (uintptr_t) arguments->input.base;
        outline->output.address = (uintptr_t) arguments->output.base;
        return true;
    }
    if ((kind == FAB_ALLGATHER || kind == FAB_ALLGATHERV) && !outline->in_place) {
        note_status(call, place_own_block(arguments, outline->rank));
    }
    return describe_bytes(&arguments->output, &call->output_runs, &outline->output)
           && (kind != FAB_ALLTOALL || outline->in_place
               || describe_bytes(&arguments->input, &call->input_runs, &outline->input));
}

/* Starting, advancing and ending a call */

static void end_call(struct call *call)
{
    fab_collective_free(atomic_exchange(&spare, call->collective));
    free(call->outline.blocks);
    free(call->input_runs.several);
    free(call->output_runs.several);
}

bool mca_coll_fabric_start_call(struct call *call, const struct mca_coll_fabric_module *module,
                                const struct arguments *arguments,
                                const struct fab_coll_call *outline, unsigned number)
{
    static const struct fab_coll_callbacks callbacks = {start_send, start_receive, has_ended, copy,
                                                        reduce};

    *call = (struct call){.outline = *outline,
                          .module = module,
                          .type = arguments->op != NULL ? arguments->output.type : module->byte,
                          .op = arguments->op,
                          .first_tag = ABI_FIRST_FREE_TAG - (int) (number * FAB_COLL_TAGS)};
    call->outline.rank = module->rank;
    call->outline.root = (uint32_t) arguments->root;
    mca_coll_fabric_count(arguments->kind, number > 0);
    call->collective = atomic_exchange(&spare, NULL);
    if (call->collective == NULL) {
        call->collective = fab_collective_new();
    }
    if (call->collective == NULL || !describe_buffers(call, arguments)
        || !fab_collective_start(call->collective, &call->outline, &callbacks, call)) {
        end_call(call);
        return false;
    }
    return true;
}

bool mca_coll_fabric_advance_call(struct call *call)
{
    enum fab_coll_state state = fab_collective_advance(call->collective);

    if (state == FAB_COLL_RUNS) {
        return false;
    }
    note_status(call, state == FAB_COLL_DONE ? ABI_SUCCESS : ABI_ERR_NO_MEM);
    end_call(call);
    return true;
}

/*
 * Blocking calls run one after another on every rank, so they can all use the tags of `number` 0.
 * They cannot take a number from module->nonblocking_calls: MPI_Comm_idup starts nonblocking calls
 * in the background, before a blocking call on one rank and after it on another, so the ranks would
 * give the same call different tags.
 */
int mca_coll_fabric_run_call(const struct mca_coll_fabric_module *module,
                             const struct arguments *arguments, const struct fab_coll_call *outline)
{
    struct call call;

    if (!mca_coll_fabric_start_call(&call, module, arguments, outline, 0)) {
        return ABI_ERR_NO_MEM;
    }
    while (!mca_coll_fabric_advance_call(&call)) {
        abi_progress();
    }
    return call.status;
}

void mca_coll_fabric_close_calls(void)
{
    fab_collective_free(atomic_exchange(&spare, NULL));
}
