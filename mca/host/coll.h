/* SPDX-License-Identifier: BSD-3-Clause */
/* The coll framework, and what it needs of a communicator. series.h explains the notation. */
#ifndef MCA_HOST_COLL_H
#define MCA_HOST_COLL_H

#include "mca/host/objects.h"

enum {
    HOST_IN_PLACE = 1,           /* = MPI_IN_PLACE */
    HOST_IS_PREDEFINED = 1 << 0, /* = OMPI_OP_FLAGS_INTRINSIC */
    HOST_COMMUTES = 1 << 6,      /* = OMPI_OP_FLAGS_COMMUTE */
    HOST_SUM = 3,                /* = OMPI_OP_BASE_FORTRAN_SUM */
    HOST_FIRST_FLOAT = 14,       /* = OPAL_DATATYPE_FLOAT2 */
    HOST_COLL_REQUEST = 4,       /* = OMPI_REQUEST_COLL */
    HOST_REQUEST_ACTIVE = 2,     /* = OMPI_REQUEST_ACTIVE */
    HOST_COMPLETED = 1,          /* = REQUEST_COMPLETED */
    /* Only coll/hcoll has tags below this one. */
    HOST_FIRST_FREE_TAG = -(1 << 30) - 2048, /* = FREE_TAG(HOST_FIRST_FREE_TAG) */
};

struct host_coll;

typedef int host_switch_coll(struct host_coll *module, struct host_communicator *comm);
typedef int host_allgather(const void *input, host_count input_count,
                           struct host_mpi_datatype *input_type, void *output, host_count count,
                           struct host_mpi_datatype *type, struct host_communicator *comm,
                           struct host_coll *module);
typedef int host_iallgather(const void *input, host_count input_count,
                            struct host_mpi_datatype *input_type, void *output, host_count count,
                            struct host_mpi_datatype *type, struct host_communicator *comm,
                            struct host_request **request, struct host_coll *module);
typedef int host_allgatherv(const void *input, host_count input_count,
                            struct host_mpi_datatype *input_type, void *output, host_counts counts,
                            host_displacements displacements, struct host_mpi_datatype *type,
                            struct host_communicator *comm, struct host_coll *module);
typedef int host_iallgatherv(const void *input, host_count input_count,
                             struct host_mpi_datatype *input_type, void *output, host_counts counts,
                             host_displacements displacements, struct host_mpi_datatype *type,
                             struct host_communicator *comm, struct host_request **request,
                             struct host_coll *module);
typedef int host_allreduce(const void *input, void *output, host_count count,
                           struct host_mpi_datatype *type, struct host_mpi_operation *op,
                           struct host_communicator *comm, struct host_coll *module);
typedef int host_iallreduce(const void *input, void *output, host_count count,
                            struct host_mpi_datatype *type, struct host_mpi_operation *op,
                            struct host_communicator *comm, struct host_request **request,
                            struct host_coll *module);
typedef int host_barrier(struct host_communicator *comm, struct host_coll *module);
typedef int host_ibarrier(struct host_communicator *comm, struct host_request **request,
                          struct host_coll *module);
typedef int host_bcast(void *data, host_count count, struct host_mpi_datatype *type, int root,
                       struct host_communicator *comm, struct host_coll *module);
typedef int host_ibcast(void *data, host_count count, struct host_mpi_datatype *type, int root,
                        struct host_communicator *comm, struct host_request **request,
                        struct host_coll *module);
typedef int host_reduce(const void *input, void *output, host_count count,
                        struct host_mpi_datatype *type, struct host_mpi_operation *op, int root,
                        struct host_communicator *comm, struct host_coll *module);
typedef int host_ireduce(const void *input, void *output, host_count count,
                         struct host_mpi_datatype *type, struct host_mpi_operation *op, int root,
                         struct host_communicator *comm, struct host_request **request,
                         struct host_coll *module);
typedef int host_reduce_scatter(const void *input, void *output, host_counts counts,
                                struct host_mpi_datatype *type, struct host_mpi_operation *op,
                                struct host_communicator *comm, struct host_coll *module);
typedef int host_ireduce_scatter(const void *input, void *output, host_counts counts,
                                 struct host_mpi_datatype *type, struct host_mpi_operation *op,
                                 struct host_communicator *comm, struct host_request **request,
                                 struct host_coll *module);
typedef int host_reduce_local(const void *from, void *into, host_count count,
                              struct host_mpi_datatype *type, struct host_mpi_operation *op,
                              struct host_coll *module);

/* The host passes over the functions that are NULL. */
struct host_coll { /* = mca_coll_base_module_t, with room */
    uint64_t unread_object[HOST_OBJECT_WORDS];
    host_switch_coll *enable; /* = coll_module_enable */

    host_allgather *allgather;   /* = coll_allgather */
    host_allgatherv *allgatherv; /* = coll_allgatherv */
    host_allreduce *allreduce;   /* = coll_allreduce */
    host_allgather *alltoall;    /* = coll_alltoall */
    void *unread_alltoallv_and_w[2];
    host_barrier *barrier; /* = coll_barrier */
    host_bcast *bcast;     /* = coll_bcast */
    void *unread_exscan_and_gathers[3];
    host_reduce *reduce;                  /* = coll_reduce */
    host_reduce_scatter *reduce_scatter;  /* = coll_reduce_scatter */
    host_allreduce *reduce_scatter_block; /* = coll_reduce_scatter_block */
    void *unread_scan_and_scatters[3];

    host_iallgather *iallgather;   /* = coll_iallgather */
    host_iallgatherv *iallgatherv; /* = coll_iallgatherv */
    host_iallreduce *iallreduce;   /* = coll_iallreduce */
    host_iallgather *ialltoall;    /* = coll_ialltoall */
    void *unread_ialltoallv_and_w[2];
    host_ibarrier *ibarrier; /* = coll_ibarrier */
    host_ibcast *ibcast;     /* = coll_ibcast */
    void *unread_iexscan_and_gathers[3];
    host_ireduce *ireduce;                  /* = coll_ireduce */
    host_ireduce_scatter *ireduce_scatter;  /* = coll_ireduce_scatter */
    host_iallreduce *ireduce_scatter_block; /* = coll_ireduce_scatter_block */
    void *unread_iscan_and_scatters[3];

    void *unread_others[48];
};

typedef struct host_coll *host_query_communicator(struct host_communicator *comm, int *priority);

struct host_coll_component {    /* = mca_coll_base_component_t, whole */
    struct host_component base; /* = collm_version */
    uint64_t unread[HOST_METADATA_WORDS];
    int (*start)(bool progress_threads, bool mpi_threads); /* = collm_init_query */
    host_query_communicator *query;                        /* = collm_comm_query */
};

/* The host writes into the rest of a collective's request, to keep its datatypes and operation. */
struct host_coll_request {    /* = ompi_coll_base_nbc_request_t, with room */
    struct host_request base; /* = super */
    uint64_t unread[16];
};

static inline bool host_is_complete(const struct host_request *request)
{
    return (uintptr_t) __atomic_load_n(&request->completion, __ATOMIC_ACQUIRE) == HOST_COMPLETED;
}

/* A communicator's table is an array of these, in the order of a module's functions. */
struct host_coll_slot {       /* = mca_coll_base_comm_coll_t */
    void *function;           /* = coll_allgather */
    struct host_coll *module; /* = coll_allgather_module */
};

#define HOST_SLOT(member) \
    ((offsetof(struct host_coll, member) - offsetof(struct host_coll, allgather)) / sizeof(void *))

enum {
    HOST_SLOTS_FOLLOW_MODULE = 1, /* = ALL_IN_SAME_SLOTS */
    HOST_SLOTS_SERVED = 31,       /* = TABLE_SLOT(ireduce_scatter_block) + 1 */
    HOST_REDUCE_LOCAL_SLOT = 66,  /* = TABLE_SLOT(reduce_local) */
};

/* What is read of a communicator, from its group on. */
struct host_communicator_middle { /* = unchecked */
    struct host_group *group;
    struct host_group *remote_group; /* the same, unless it is an intercommunicator */
    void *unread_before_handler[HOST_WORDS_BEFORE_HANDLER];
    void *error_handler;
    void *unread_handler_type;
    void *of_pml;
#if HOST_HAS_STATE_OF_MTL
    void *unread_of_mtl;
#endif
    struct host_coll_slot *table;
};

#define HOST_IN_MIDDLE(member) __builtin_offsetof(struct host_communicator_middle, member)

enum {
    HOST_REMOTE_GROUP_AT = HOST_IN_MIDDLE(remote_group), /* = AFTER_GROUP(c_remote_group) */
    HOST_HANDLER_AT = HOST_IN_MIDDLE(error_handler),     /* = AFTER_GROUP(error_handler) */
    HOST_PML_STATE_AT = HOST_IN_MIDDLE(of_pml),          /* = AFTER_GROUP(c_pml_comm) */
    HOST_TABLE_AT = HOST_IN_MIDDLE(table),               /* = AFTER_GROUP(c_coll) */
};

/* After host_bind_mpi, once MPI_COMM_NULL exists. False if this host has other layouts. */
bool host_bind_communicators(void);

/* After that. */
size_t host_middle_offset(void);
struct host_communicator_middle *host_middle_of(struct host_communicator *comm);

#endif
