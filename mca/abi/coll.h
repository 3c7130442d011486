/* SPDX-License-Identifier: BSD-3-Clause */
/* The coll framework, and what it needs of a communicator. series.h explains the notation. */
#ifndef MCA_ABI_COLL_H
#define MCA_ABI_COLL_H

#include "mca/abi/objects.h"

enum {
    ABI_IN_PLACE = 1,           /* = MPI_IN_PLACE */
    ABI_IS_PREDEFINED = 1 << 0, /* = OMPI_OP_FLAGS_INTRINSIC */
    ABI_COMMUTES = 1 << 6,      /* = OMPI_OP_FLAGS_COMMUTE */
    ABI_SUM = 3,                /* = OMPI_OP_BASE_FORTRAN_SUM */
    ABI_FIRST_FLOAT = 14,       /* = OPAL_DATATYPE_FLOAT2 */
    ABI_COLL_REQUEST = 4,       /* = OMPI_REQUEST_COLL */
    ABI_REQUEST_ACTIVE = 2,     /* = OMPI_REQUEST_ACTIVE */
    ABI_COMPLETED = 1,          /* = REQUEST_COMPLETED */
    /*
     * coll/fabric's messages use the tags from this one downwards. Of Open MPI's own components,
     * only coll/hcoll uses that range.
     */
    ABI_FIRST_FREE_TAG = -(1 << 30) - 2048, /* = FREE_TAG(ABI_FIRST_FREE_TAG) */
};

struct abi_coll;

typedef int abi_switch_coll(struct abi_coll *module, struct abi_communicator *comm);
typedef int abi_allgather(const void *input, abi_count input_count,
                          struct abi_mpi_datatype *input_type, void *output, abi_count count,
                          struct abi_mpi_datatype *type, struct abi_communicator *comm,
                          struct abi_coll *module);
typedef int abi_iallgather(const void *input, abi_count input_count,
                           struct abi_mpi_datatype *input_type, void *output, abi_count count,
                           struct abi_mpi_datatype *type, struct abi_communicator *comm,
                           struct abi_request **request, struct abi_coll *module);
typedef int abi_allgatherv(const void *input, abi_count input_count,
                           struct abi_mpi_datatype *input_type, void *output, abi_counts counts,
                           abi_displacements displacements, struct abi_mpi_datatype *type,
                           struct abi_communicator *comm, struct abi_coll *module);
typedef int abi_iallgatherv(const void *input, abi_count input_count,
                            struct abi_mpi_datatype *input_type, void *output, abi_counts counts,
                            abi_displacements displacements, struct abi_mpi_datatype *type,
                            struct abi_communicator *comm, struct abi_request **request,
                            struct abi_coll *module);
typedef int abi_allreduce(const void *input, void *output, abi_count count,
                          struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                          struct abi_communicator *comm, struct abi_coll *module);
typedef int abi_iallreduce(const void *input, void *output, abi_count count,
                           struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                           struct abi_communicator *comm, struct abi_request **request,
                           struct abi_coll *module);
typedef int abi_barrier(struct abi_communicator *comm, struct abi_coll *module);
typedef int abi_ibarrier(struct abi_communicator *comm, struct abi_request **request,
                         struct abi_coll *module);
typedef int abi_bcast(void *data, abi_count count, struct abi_mpi_datatype *type, int root,
                      struct abi_communicator *comm, struct abi_coll *module);
typedef int abi_ibcast(void *data, abi_count count, struct abi_mpi_datatype *type, int root,
                       struct abi_communicator *comm, struct abi_request **request,
                       struct abi_coll *module);
typedef int abi_reduce(const void *input, void *output, abi_count count,
                       struct abi_mpi_datatype *type, struct abi_mpi_operation *op, int root,
                       struct abi_communicator *comm, struct abi_coll *module);
typedef int abi_ireduce(const void *input, void *output, abi_count count,
                        struct abi_mpi_datatype *type, struct abi_mpi_operation *op, int root,
                        struct abi_communicator *comm, struct abi_request **request,
                        struct abi_coll *module);
typedef int abi_reduce_scatter(const void *input, void *output, abi_counts counts,
                               struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                               struct abi_communicator *comm, struct abi_coll *module);
typedef int abi_ireduce_scatter(const void *input, void *output, abi_counts counts,
                                struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                                struct abi_communicator *comm, struct abi_request **request,
                                struct abi_coll *module);
typedef int abi_reduce_local(const void *from, void *into, abi_count count,
                             struct abi_mpi_datatype *type, struct abi_mpi_operation *op,
                             struct abi_coll *module);

/* A coll module. Open MPI skips the functions that are NULL. */
struct abi_coll { /* = mca_coll_base_module_t, with room */
    uint64_t unread_object[ABI_OBJECT_WORDS];
    abi_switch_coll *enable; /* = coll_module_enable */

    abi_allgather *allgather;   /* = coll_allgather */
    abi_allgatherv *allgatherv; /* = coll_allgatherv */
    abi_allreduce *allreduce;   /* = coll_allreduce */
    abi_allgather *alltoall;    /* = coll_alltoall */
    void *unread_alltoallv_and_w[2];
    abi_barrier *barrier; /* = coll_barrier */
    abi_bcast *bcast;     /* = coll_bcast */
    void *unread_exscan_and_gathers[3];
    abi_reduce *reduce;                  /* = coll_reduce */
    abi_reduce_scatter *reduce_scatter;  /* = coll_reduce_scatter */
    abi_allreduce *reduce_scatter_block; /* = coll_reduce_scatter_block */
    void *unread_scan_and_scatters[3];

    abi_iallgather *iallgather;   /* = coll_iallgather */
    abi_iallgatherv *iallgatherv; /* = coll_iallgatherv */
    abi_iallreduce *iallreduce;   /* = coll_iallreduce */
    abi_iallgather *ialltoall;    /* = coll_ialltoall */
    void *unread_ialltoallv_and_w[2];
    abi_ibarrier *ibarrier; /* = coll_ibarrier */
    abi_ibcast *ibcast;     /* = coll_ibcast */
    void *unread_iexscan_and_gathers[3];
    abi_ireduce *ireduce;                  /* = coll_ireduce */
    abi_ireduce_scatter *ireduce_scatter;  /* = coll_ireduce_scatter */
    abi_iallreduce *ireduce_scatter_block; /* = coll_ireduce_scatter_block */
    void *unread_iscan_and_scatters[3];

    void *unread_others[48];
};

typedef struct abi_coll *abi_query_communicator(struct abi_communicator *comm, int *priority);

struct abi_coll_component {    /* = mca_coll_base_component_t, whole */
    struct abi_component base; /* = collm_version */
    uint64_t unread[ABI_METADATA_WORDS];
    int (*start)(bool progress_threads, bool mpi_threads); /* = collm_init_query */
    abi_query_communicator *query;                         /* = collm_comm_query */
};

/* `unread` is room in which Open MPI keeps the datatypes and operation of a nonblocking call. */
struct abi_coll_request {    /* = ompi_coll_base_nbc_request_t, with room */
    struct abi_request base; /* = super */
    uint64_t unread[16];
};

static inline bool abi_is_complete(const struct abi_request *request)
{
    return (uintptr_t) __atomic_load_n(&request->completion, __ATOMIC_ACQUIRE) == ABI_COMPLETED;
}

/* A communicator's table of collectives is an array of slots, in the order of abi_coll. */
struct abi_coll_slot {       /* = mca_coll_base_comm_coll_t */
    void *function;          /* = coll_allgather */
    struct abi_coll *module; /* = coll_allgather_module */
};

#define ABI_SLOT(member) \
    ((offsetof(struct abi_coll, member) - offsetof(struct abi_coll, allgather)) / sizeof(void *))

enum {
    ABI_SLOTS_FOLLOW_MODULE = 1, /* = ALL_IN_SAME_SLOTS */
    ABI_SLOTS_SERVED = 31,       /* = TABLE_SLOT(ireduce_scatter_block) + 1 */
    ABI_REDUCE_LOCAL_SLOT = 66,  /* = TABLE_SLOT(reduce_local) */
};

/* The part of a communicator that the plugin reads, which starts at its group. */
struct abi_communicator_fields { /* = unchecked */
    struct abi_group *group;
    struct abi_group *remote_group; /* equal to `group`, except in an intercommunicator */
    void *unread_before_handler[ABI_WORDS_BEFORE_HANDLER];
    void *error_handler;
    void *unread_handler_type;
    void *of_pml;
#if ABI_HAS_STATE_OF_MTL
    void *unread_of_mtl;
#endif
    struct abi_coll_slot *table;
};

#define ABI_IN_FIELDS(member) __builtin_offsetof(struct abi_communicator_fields, member)

enum {
    ABI_REMOTE_GROUP_AT = ABI_IN_FIELDS(remote_group), /* = AFTER_GROUP(c_remote_group) */
    ABI_HANDLER_AT = ABI_IN_FIELDS(error_handler),     /* = AFTER_GROUP(error_handler) */
    ABI_PML_STATE_AT = ABI_IN_FIELDS(of_pml),          /* = AFTER_GROUP(c_pml_comm) */
    ABI_TABLE_AT = ABI_IN_FIELDS(table),               /* = AFTER_GROUP(c_coll) */
};

/*
 * Call this after abi_bind_mpi, once MPI_COMM_NULL exists. Returns false if this Open MPI's
 * structures do not match those in this file.
 */
bool abi_bind_communicators(void);

/* These two are valid once abi_bind_communicators has succeeded. */
size_t abi_fields_offset(void);
struct abi_communicator_fields *abi_fields_of(struct abi_communicator *comm);

#endif
