/* SPDX-License-Identifier: BSD-3-Clause */
/* Windows, and what their operations name. series.h explains the notation. */
#ifndef MCA_HOST_OSC_H
#define MCA_HOST_OSC_H

#include <pthread.h>

#include "mca/host/objects.h"

struct host_info;       /* = struct opal_info_t */
struct host_subscriber; /* = struct opal_infosubscriber_t */
struct host_window;

enum {
    HOST_MUTEX_WORDS =
        sizeof(pthread_mutex_t) / 8 + (HOST_DEBUG ? 8 : 3), /* = WORDS(opal_mutex_t) */
    HOST_WINDOW_REQUEST = 3,                                /* = OMPI_REQUEST_WIN */
};

enum {
    HOST_NULL_RANK = -2,      /* = MPI_PROC_NULL */
    HOST_NO_CHECK = 1,        /* = MPI_MODE_NOCHECK */
    HOST_NO_SUCCEED = 16,     /* = MPI_MODE_NOSUCCEED */
    HOST_EXCLUSIVE = 1,       /* = MPI_LOCK_EXCLUSIVE */
    HOST_FLAVOR_CREATE = 1,   /* = MPI_WIN_FLAVOR_CREATE */
    HOST_FLAVOR_ALLOCATE = 2, /* = MPI_WIN_FLAVOR_ALLOCATE */
    HOST_FLAVOR_DYNAMIC = 3,  /* = MPI_WIN_FLAVOR_DYNAMIC */
    HOST_FLAVOR_SHARED = 4,   /* = MPI_WIN_FLAVOR_SHARED */
    HOST_UNIFIED = 0,         /* = MPI_WIN_UNIFIED */
    HOST_FIRST_REDUCTION = 1, /* = OMPI_OP_BASE_FORTRAN_MAX */
    HOST_NO_OPERATION = 14,   /* = OMPI_OP_BASE_FORTRAN_NO_OP */
};

typedef int host_query_window(struct host_window *window, void **base, size_t size, host_unit unit,
                              struct host_communicator *comm, struct host_info *info, int flavor);
typedef int host_select_window(struct host_window *window, void **base, size_t size, host_unit unit,
                               struct host_communicator *comm, struct host_info *info, int flavor,
                               int *model);

struct host_osc_component {     /* = ompi_osc_base_component_t, whole */
    struct host_component base; /* = osc_version */
    uint64_t unread[HOST_METADATA_WORDS];
    int (*start)(bool progress_threads, bool mpi_threads); /* = osc_init */
    host_query_window *query;                              /* = osc_query */
    host_select_window *select;                            /* = osc_select */
    int (*finalize)(void);                                 /* = osc_finalize */
};

typedef int host_put(const void *origin, host_count origin_count,
                     struct host_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                     host_count target_count, struct host_mpi_datatype *target_type,
                     struct host_window *window);
typedef int host_rput(const void *origin, host_count origin_count,
                      struct host_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                      host_count target_count, struct host_mpi_datatype *target_type,
                      struct host_window *window, struct host_request **request);
typedef int host_get(void *origin, host_count origin_count, struct host_mpi_datatype *origin_type,
                     int target, ptrdiff_t offset, host_count target_count,
                     struct host_mpi_datatype *target_type, struct host_window *window);
typedef int host_rget(void *origin, host_count origin_count, struct host_mpi_datatype *origin_type,
                      int target, ptrdiff_t offset, host_count target_count,
                      struct host_mpi_datatype *target_type, struct host_window *window,
                      struct host_request **request);
typedef int host_accumulate(const void *origin, host_count origin_count,
                            struct host_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                            host_count target_count, struct host_mpi_datatype *target_type,
                            struct host_mpi_operation *op, struct host_window *window);
typedef int host_raccumulate(const void *origin, host_count origin_count,
                             struct host_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                             host_count target_count, struct host_mpi_datatype *target_type,
                             struct host_mpi_operation *op, struct host_window *window,
                             struct host_request **request);
typedef int host_get_accumulate(const void *origin, host_count origin_count,
                                struct host_mpi_datatype *origin_type, void *result,
                                host_count result_count, struct host_mpi_datatype *result_type,
                                int target, ptrdiff_t offset, host_count target_count,
                                struct host_mpi_datatype *target_type,
                                struct host_mpi_operation *op, struct host_window *window);
typedef int host_rget_accumulate(const void *origin, host_count origin_count,
                                 struct host_mpi_datatype *origin_type, void *result,
                                 host_count result_count, struct host_mpi_datatype *result_type,
                                 int target, ptrdiff_t offset, host_count target_count,
                                 struct host_mpi_datatype *target_type,
                                 struct host_mpi_operation *op, struct host_window *window,
                                 struct host_request **request);
typedef int host_fetch_and_op(const void *origin, void *result, struct host_mpi_datatype *type,
                              int target, ptrdiff_t offset, struct host_mpi_operation *op,
                              struct host_window *window);
typedef int host_compare_and_swap(const void *origin, const void *compare, void *result,
                                  struct host_mpi_datatype *type, int target, ptrdiff_t offset,
                                  struct host_window *window);
typedef int host_query_shared(struct host_window *window, int rank, size_t *size, host_unit *unit,
                              void *base);
typedef int host_with_window(struct host_window *window);
typedef int host_with_number(int number, struct host_window *window);
typedef int host_with_group(struct host_group *group, int modes, struct host_window *window);
typedef int host_lock(int kind, int target, int modes, struct host_window *window);

struct host_osc {                    /* = ompi_osc_base_module_t, whole */
    host_query_shared *query_shared; /* = osc_win_shared_query */
    int (*attach)(struct host_window *window, void *base, size_t size); /* = osc_win_attach */
    int (*detach)(struct host_window *window, const void *base);        /* = osc_win_detach */
    host_with_window *free;                                             /* = osc_free */

    host_put *put;                           /* = osc_put */
    host_get *get;                           /* = osc_get */
    host_accumulate *accumulate;             /* = osc_accumulate */
    host_compare_and_swap *compare_and_swap; /* = osc_compare_and_swap */
    host_fetch_and_op *fetch_and_op;         /* = osc_fetch_and_op */
    host_get_accumulate *get_accumulate;     /* = osc_get_accumulate */
    host_rput *rput;                         /* = osc_rput */
    host_rget *rget;                         /* = osc_rget */
    host_raccumulate *raccumulate;           /* = osc_raccumulate */
    host_rget_accumulate *rget_accumulate;   /* = osc_rget_accumulate */

    host_with_number *fence;                            /* = osc_fence */
    host_with_group *start;                             /* = osc_start */
    host_with_window *complete;                         /* = osc_complete */
    host_with_group *post;                              /* = osc_post */
    host_with_window *wait;                             /* = osc_wait */
    int (*test)(struct host_window *window, int *done); /* = osc_test */
    host_lock *lock;                                    /* = osc_lock */
    host_with_number *unlock;                           /* = osc_unlock */
    host_with_number *lock_all;                         /* = osc_lock_all */
    host_with_window *unlock_all;                       /* = osc_unlock_all */
    host_with_window *sync;                             /* = osc_sync */
    host_with_number *flush;                            /* = osc_flush */
    host_with_window *flush_all;                        /* = osc_flush_all */
    host_with_number *flush_local;                      /* = osc_flush_local */
    host_with_window *flush_local_all;                  /* = osc_flush_local_all */
};

struct host_window { /* = struct ompi_win_t, whole */
    uint64_t unread_start[2 * HOST_OBJECT_WORDS + 8 + HOST_MUTEX_WORDS + HOST_WINDOW_NAME_WORDS];
    struct host_group *group; /* = w_group */
    uint64_t unread_attributes[5];
    struct host_osc *osc; /* = w_osc_module */
    int32_t unread_order;
};

#endif
