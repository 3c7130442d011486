/* SPDX-License-Identifier: BSD-3-Clause */
/* As much of a window as it takes to stand in front of osc/rdma. series.h explains the notation. */
#ifndef MCA_HOST_OSC_H
#define MCA_HOST_OSC_H

#include "mca/host/base.h"

#if HOST_LAST_FAULTY_OSC_RDMA >= 0

#include <pthread.h>

struct host_communicator;  /* = struct ompi_communicator_t */
struct host_info;          /* = struct opal_info_t */
struct host_mpi_datatype;  /* = struct ompi_datatype_t */
struct host_mpi_operation; /* = struct ompi_op_t */
struct host_mpi_proc;      /* = struct ompi_proc_t */
struct host_request;       /* = struct ompi_request_t */
struct host_window;

enum {
    HOST_LISTS_EACH_RANK = 1 << 2, /* = OMPI_GROUP_DENSE */
    HOST_MUTEX_WORDS =
        sizeof(pthread_mutex_t) / 8 + (HOST_DEBUG ? 8 : 3), /* = WORDS(opal_mutex_t) */
};

/* An odd address in `procs` stands for a rank that has not been looked up. */
struct host_group { /* = struct ompi_group_t */
    uint64_t unread_object[HOST_OBJECT_WORDS];
    int size; /* = grp_proc_count */
    int unread_numbers[2];
    struct host_mpi_proc **procs; /* = grp_proc_pointers */
    uint32_t flags;               /* = grp_flags */
};

typedef int host_select_window(struct host_window *window, void **base, size_t size, int unit,
                               struct host_communicator *comm, struct host_info *info, int flavor,
                               int *model);
typedef int host_get_accumulate(const void *origin, int origin_count,
                                struct host_mpi_datatype *origin_type, void *result,
                                int result_count, struct host_mpi_datatype *result_type, int target,
                                ptrdiff_t offset, int target_count,
                                struct host_mpi_datatype *target_type,
                                struct host_mpi_operation *op, struct host_window *window);
typedef int host_rget_accumulate(const void *origin, int origin_count,
                                 struct host_mpi_datatype *origin_type, void *result,
                                 int result_count, struct host_mpi_datatype *result_type,
                                 int target, ptrdiff_t offset, int target_count,
                                 struct host_mpi_datatype *target_type,
                                 struct host_mpi_operation *op, struct host_window *window,
                                 struct host_request **request);

struct host_osc_component {     /* = ompi_osc_base_component_t */
    struct host_component base; /* = osc_version */
    uint64_t unread[HOST_METADATA_WORDS + 2];
    host_select_window *select; /* = osc_select */
};

struct host_osc { /* = ompi_osc_base_module_t, whole */
    void *unread_blocking[9];
    host_get_accumulate *get_accumulate; /* = osc_get_accumulate */
    void *unread_requests[3];
    host_rget_accumulate *rget_accumulate; /* = osc_rget_accumulate */
    void *unread_epochs[15];
};

struct host_window { /* = struct ompi_win_t */
    uint64_t unread[2 * HOST_OBJECT_WORDS + HOST_MUTEX_WORDS + 22];
    struct host_osc *osc; /* = w_osc_module */
};

/* These are libmpi's. */
struct host_mpi { /* = symbols */
    int (*PMPI_Barrier)(struct host_communicator *comm);
    int (*PMPI_Comm_group)(struct host_communicator *comm, struct host_group **group);
    int (*PMPI_Group_free)(struct host_group **group);
};

#endif

#endif
