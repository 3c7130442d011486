/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The coll module's functions. Each serves its call, or passes it on to the component that would
 * have had it without coll/fabric.
 */
#include "mca/coll/functions.h"

#include "mca/coll/request.h"
#include "mca/handover.h"

/* `request` is NULL for a blocking call. */
static int serve(struct mca_coll_fabric_module *module, const struct arguments *arguments,
                 struct abi_request **request)
{
    struct fab_coll_call outline;
    int status;

    TAKE_OVER(module);
    status = mca_coll_fabric_outline(module, arguments, &outline);
    if (status != ABI_SUCCESS) {
        return status;
    }
    return request != NULL ? mca_coll_fabric_start_request(module, arguments, &outline, request)
                           : mca_coll_fabric_run_call(module, arguments, &outline);
}

#define BENEATH(member) (mca_coll_fabric_module(module)->beneath[ABI_SLOT(member)])

/*
 * Uses the variables `module` and `arguments` of the calling function. The variable arguments are
 * for the other component's function, if the call is passed on.
 */
#define SERVE_OR_PASS_ON(member, request, ...)                                     \
    __extension__({                                                                \
        int status = serve(mca_coll_fabric_module(module), &arguments, request);   \
        __typeof__(module->member) beneath = BENEATH(member).function;             \
                                                                                   \
        status != PASS_ON ? status : beneath(__VA_ARGS__, BENEATH(member).module); \
    })

static int barrier(struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {.kind = FAB_BARRIER};

    return SERVE_OR_PASS_ON(barrier, NULL, comm);
}

static int ibarrier(struct abi_communicator *comm, struct abi_request **request,
                    struct abi_coll *module)
{
    struct arguments arguments = {.kind = FAB_BARRIER};

    return SERVE_OR_PASS_ON(ibarrier, request, comm, request);
}

static int bcast(void *data, abi_count count, struct abi_mpi_datatype *type, int root,
                 struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {FAB_BCAST, .output = {data, count, type}, .root = root};

    return SERVE_OR_PASS_ON(bcast, NULL, data, count, type, root, comm);
}

static int ibcast(void *data, abi_count count, struct abi_mpi_datatype *type, int root,
                  struct abi_communicator *comm, struct abi_request **request,
                  struct abi_coll *module)
{
    struct arguments arguments = {FAB_BCAST, .output = {data, count, type}, .root = root};

    return SERVE_OR_PASS_ON(ibcast, request, data, count, type, root, comm, request);
}

static int reduce(const void *input, void *output, abi_count count, struct abi_mpi_datatype *type,
                  struct abi_mpi_operation *op, int root, struct abi_communicator *comm,
                  struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_REDUCE, {.base = input}, {output, count, type}, op, .root = root};

    return SERVE_OR_PASS_ON(reduce, NULL, input, output, count, type, op, root, comm);
}

static int ireduce(const void *input, void *output, abi_count count, struct abi_mpi_datatype *type,
                   struct abi_mpi_operation *op, int root, struct abi_communicator *comm,
                   struct abi_request **request, struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_REDUCE, {.base = input}, {output, count, type}, op, .root = root};

    return SERVE_OR_PASS_ON(ireduce, request, input, output, count, type, op, root, comm, request);
}

static int allreduce(const void *input, void *output, abi_count count,
                     struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                     struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {FAB_ALLREDUCE, {.base = input}, {output, count, type}, .op = op};

    return SERVE_OR_PASS_ON(allreduce, NULL, input, output, count, type, op, comm);
}

static int iallreduce(const void *input, void *output, abi_count count,
                      struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                      struct abi_communicator *comm, struct abi_request **request,
                      struct abi_coll *module)
{
    struct arguments arguments = {FAB_ALLREDUCE, {.base = input}, {output, count, type}, .op = op};

    return SERVE_OR_PASS_ON(iallreduce, request, input, output, count, type, op, comm, request);
}

static int reduce_scatter(const void *input, void *output, abi_counts counts,
                          struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                          struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_REDUCE_SCATTER, {.base = input}, {output, 0, type}, op, .counts = counts};

    return SERVE_OR_PASS_ON(reduce_scatter, NULL, input, output, counts, type, op, comm);
}

static int ireduce_scatter(const void *input, void *output, abi_counts counts,
                           struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                           struct abi_communicator *comm, struct abi_request **request,
                           struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_REDUCE_SCATTER, {.base = input}, {output, 0, type}, op, .counts = counts};

    return SERVE_OR_PASS_ON(ireduce_scatter, request, input, output, counts, type, op, comm,
                            request);
}

static int reduce_scatter_block(const void *input, void *output, abi_count count,
                                struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                                struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_REDUCE_SCATTER_BLOCK, {.base = input}, {output, count, type}, .op = op};

    return SERVE_OR_PASS_ON(reduce_scatter_block, NULL, input, output, count, type, op, comm);
}

static int ireduce_scatter_block(const void *input, void *output, abi_count count,
                                 struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                                 struct abi_communicator *comm, struct abi_request **request,
                                 struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_REDUCE_SCATTER_BLOCK, {.base = input}, {output, count, type}, .op = op};

    return SERVE_OR_PASS_ON(ireduce_scatter_block, request, input, output, count, type, op, comm,
                            request);
}

static int allgather(const void *input, abi_count input_count, struct abi_mpi_datatype *input_type,
                     void *output, abi_count count, struct abi_mpi_datatype *type,
                     struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_ALLGATHER, {input, input_count, input_type}, .output = {output, count, type}};

    return SERVE_OR_PASS_ON(allgather, NULL, input, input_count, input_type, output, count, type,
                            comm);
}

static int iallgather(const void *input, abi_count input_count, struct abi_mpi_datatype *input_type,
                      void *output, abi_count count, struct abi_mpi_datatype *type,
                      struct abi_communicator *comm, struct abi_request **request,
                      struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_ALLGATHER, {input, input_count, input_type}, .output = {output, count, type}};

    return SERVE_OR_PASS_ON(iallgather, request, input, input_count, input_type, output, count,
                            type, comm, request);
}

static int allgatherv(const void *input, abi_count input_count, struct abi_mpi_datatype *input_type,
                      void *output, abi_counts counts, abi_displacements displacements,
                      struct abi_mpi_datatype *type, struct abi_communicator *comm,
                      struct abi_coll *module)
{
    struct arguments arguments = {FAB_ALLGATHERV,
                                  {input, input_count, input_type},
                                  {output, 0, type},
                                  .counts = counts,
                                  .displacements = displacements};

    return SERVE_OR_PASS_ON(allgatherv, NULL, input, input_count, input_type, output, counts,
                            displacements, type, comm);
}

static int iallgatherv(const void *input, abi_count input_count,
                       struct abi_mpi_datatype *input_type, void *output, abi_counts counts,
                       abi_displacements displacements, struct abi_mpi_datatype *type,
                       struct abi_communicator *comm, struct abi_request **request,
                       struct abi_coll *module)
{
    struct arguments arguments = {FAB_ALLGATHERV,
                                  {input, input_count, input_type},
                                  {output, 0, type},
                                  .counts = counts,
                                  .displacements = displacements};

    return SERVE_OR_PASS_ON(iallgatherv, request, input, input_count, input_type, output, counts,
                            displacements, type, comm, request);
}

static int alltoall(const void *input, abi_count input_count, struct abi_mpi_datatype *input_type,
                    void *output, abi_count count, struct abi_mpi_datatype *type,
                    struct abi_communicator *comm, struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_ALLTOALL, {input, input_count, input_type}, .output = {output, count, type}};

    return SERVE_OR_PASS_ON(alltoall, NULL, input, input_count, input_type, output, count, type,
                            comm);
}

static int ialltoall(const void *input, abi_count input_count, struct abi_mpi_datatype *input_type,
                     void *output, abi_count count, struct abi_mpi_datatype *type,
                     struct abi_communicator *comm, struct abi_request **request,
                     struct abi_coll *module)
{
    struct arguments arguments = {
        FAB_ALLTOALL, {input, input_count, input_type}, .output = {output, count, type}};

    return SERVE_OR_PASS_ON(ialltoall, request, input, input_count, input_type, output, count, type,
                            comm, request);
}

void mca_coll_fabric_offer_functions(struct abi_coll *module)
{
    module->barrier = barrier;
    module->ibarrier = ibarrier;
    module->bcast = bcast;
    module->ibcast = ibcast;
    module->reduce = reduce;
    module->ireduce = ireduce;
    module->allreduce = allreduce;
    module->iallreduce = iallreduce;
    module->reduce_scatter = reduce_scatter;
    module->ireduce_scatter = ireduce_scatter;
    module->reduce_scatter_block = reduce_scatter_block;
    module->ireduce_scatter_block = ireduce_scatter_block;
    module->allgather = allgather;
    module->iallgather = iallgather;
    module->allgatherv = allgatherv;
    module->iallgatherv = iallgatherv;
    module->alltoall = alltoall;
    module->ialltoall = ialltoall;
}
