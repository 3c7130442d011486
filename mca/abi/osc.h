/* SPDX-License-Identifier: BSD-3-Clause */
/* The osc framework: windows and their operations. series.h explains the notation. */
#ifndef MCA_ABI_OSC_H
#define MCA_ABI_OSC_H

#include <pthread.h>

#include "mca/abi/objects.h"

struct abi_info;       /* = struct opal_info_t */
struct abi_subscriber; /* = struct opal_infosubscriber_t */
struct abi_window;

enum {
    ABI_MUTEX_WORDS = sizeof(pthread_mutex_t) / 8 + (ABI_DEBUG ? 8 : 3), /* = WORDS(opal_mutex_t) */
    ABI_WINDOW_REQUEST = 3,                                              /* = OMPI_REQUEST_WIN */
};

enum {
    ABI_NULL_RANK = -2,      /* = MPI_PROC_NULL */
    ABI_NO_CHECK = 1,        /* = MPI_MODE_NOCHECK */
    ABI_NO_SUCCEED = 16,     /* = MPI_MODE_NOSUCCEED */
    ABI_EXCLUSIVE = 1,       /* = MPI_LOCK_EXCLUSIVE */
    ABI_FLAVOR_CREATE = 1,   /* = MPI_WIN_FLAVOR_CREATE */
    ABI_FLAVOR_ALLOCATE = 2, /* = MPI_WIN_FLAVOR_ALLOCATE */
    ABI_FLAVOR_DYNAMIC = 3,  /* = MPI_WIN_FLAVOR_DYNAMIC */
    ABI_FLAVOR_SHARED = 4,   /* = MPI_WIN_FLAVOR_SHARED */
    ABI_UNIFIED = 0,         /* = MPI_WIN_UNIFIED */
    ABI_FIRST_REDUCTION = 1, /* = OMPI_OP_BASE_FORTRAN_MAX */
    ABI_NO_OPERATION = 14,   /* = OMPI_OP_BASE_FORTRAN_NO_OP */
};

typedef int abi_query_window(struct abi_window *window, void **base, size_t size, abi_unit unit,
                             struct abi_communicator *comm, struct abi_info *info, int flavor);
typedef int abi_select_window(struct abi_window *window, void **base, size_t size, abi_unit unit,
                              struct abi_communicator *comm, struct abi_info *info, int flavor,
                              int *model);

struct abi_osc_component {     /* = ompi_osc_base_component_t, whole */
    struct abi_component base; /* = osc_version */
    uint64_t unread[ABI_METADATA_WORDS];
    int (*start)(bool progress_threads, bool mpi_threads); /* = osc_init */
    abi_query_window *query;                               /* = osc_query */
    abi_select_window *select;                             /* = osc_select */
    int (*finalize)(void);                                 /* = osc_finalize */
};

typedef int abi_put(const void *origin, abi_count origin_count,
                    struct abi_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                    abi_count target_count, struct abi_mpi_datatype *target_type,
                    struct abi_window *window);
typedef int abi_rput(const void *origin, abi_count origin_count,
                     struct abi_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                     abi_count target_count, struct abi_mpi_datatype *target_type,
                     struct abi_window *window, struct abi_request **request);
typedef int abi_get(void *origin, abi_count origin_count, struct abi_mpi_datatype *origin_type,
                    int target, ptrdiff_t offset, abi_count target_count,
                    struct abi_mpi_datatype *target_type, struct abi_window *window);
typedef int abi_rget(void *origin, abi_count origin_count, struct abi_mpi_datatype *origin_type,
                     int target, ptrdiff_t offset, abi_count target_count,
                     struct abi_mpi_datatype *target_type, struct abi_window *window,
                     struct abi_request **request);
typedef int abi_accumulate(const void *origin, abi_count origin_count,
                           struct abi_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                           abi_count target_count, struct abi_mpi_datatype *target_type,
                           struct abi_mpi_operation *op, struct abi_window *window);
typedef int abi_raccumulate(const void *origin, abi_count origin_count,
                            struct abi_mpi_datatype *origin_type, int target, ptrdiff_t offset,
                            abi_count target_count, struct abi_mpi_datatype *target_type,
                            struct abi_mpi_operation *op, struct abi_window *window,
                            struct abi_request **request);
typedef int abi_get_accumulate(const void *origin, abi_count origin_count,
                               struct abi_mpi_datatype *origin_type, void *result,
                               abi_count result_count, struct abi_mpi_datatype *result_type,
                               int target, ptrdiff_t offset, abi_count target_count,
                               struct abi_mpi_datatype *target_type, struct abi_mpi_operation *op,
                               struct abi_window *window);
typedef int abi_rget_accumulate(const void *origin, abi_count origin_count,
                                struct abi_mpi_datatype *origin_type, void *result,
                                abi_count result_count, struct abi_mpi_datatype *result_type,
                                int target, ptrdiff_t offset, abi_count target_count,
                                struct abi_mpi_datatype *target_type, struct abi_mpi_operation *op,
                                struct abi_window *window, struct abi_request **request);
typedef int abi_fetch_and_op(const void *origin, void *result, struct abi_mpi_datatype *type,
                             int target, ptrdiff_t offset, struct abi_mpi_operation *op,
                             struct abi_window *window);
typedef int abi_compare_and_swap(const void *origin, const void *compare, void *result,
                                 struct abi_mpi_datatype *type, int target, ptrdiff_t offset,
                                 struct abi_window *window);
typedef int abi_query_shared(struct abi_window *window, int rank, size_t *size, abi_unit *unit,
                             void *base);
typedef int abi_with_window(struct abi_window *window);
typedef int abi_with_number(int number, struct abi_window *window);
typedef int abi_with_group(struct abi_group *group, int modes, struct abi_window *window);
typedef int abi_lock(int kind, int target, int modes, struct abi_window *window);

struct abi_osc {                    /* = ompi_osc_base_module_t, whole */
    abi_query_shared *query_shared; /* = osc_win_shared_query */
    int (*attach)(struct abi_window *window, void *base, size_t size); /* = osc_win_attach */
    int (*detach)(struct abi_window *window, const void *base);        /* = osc_win_detach */
    abi_with_window *free;                                             /* = osc_free */

    abi_put *put;                           /* = osc_put */
    abi_get *get;                           /* = osc_get */
    abi_accumulate *accumulate;             /* = osc_accumulate */
    abi_compare_and_swap *compare_and_swap; /* = osc_compare_and_swap */
    abi_fetch_and_op *fetch_and_op;         /* = osc_fetch_and_op */
    abi_get_accumulate *get_accumulate;     /* = osc_get_accumulate */
    abi_rput *rput;                         /* = osc_rput */
    abi_rget *rget;                         /* = osc_rget */
    abi_raccumulate *raccumulate;           /* = osc_raccumulate */
    abi_rget_accumulate *rget_accumulate;   /* = osc_rget_accumulate */

    abi_with_number *fence;                            /* = osc_fence */
    abi_with_group *start;                             /* = osc_start */
    abi_with_window *complete;                         /* = osc_complete */
    abi_with_group *post;                              /* = osc_post */
    abi_with_window *wait;                             /* = osc_wait */
    int (*test)(struct abi_window *window, int *done); /* = osc_test */
    abi_lock *lock;                                    /* = osc_lock */
    abi_with_number *unlock;                           /* = osc_unlock */
    abi_with_number *lock_all;                         /* = osc_lock_all */
    abi_with_window *unlock_all;                       /* = osc_unlock_all */
    abi_with_window *sync;                             /* = osc_sync */
    abi_with_number *flush;                            /* = osc_flush */
    abi_with_window *flush_all;                        /* = osc_flush_all */
    abi_with_number *flush_local;                      /* = osc_flush_local */
    abi_with_window *flush_local_all;                  /* = osc_flush_local_all */
};

struct abi_window { /* = struct ompi_win_t, whole */
    uint64_t unread_start[2 * ABI_OBJECT_WORDS + 8 + ABI_MUTEX_WORDS + ABI_WINDOW_NAME_WORDS];
    struct abi_group *group; /* = w_group */
    uint64_t unread_attributes[5];
    struct abi_osc *osc; /* = w_osc_module */
    int32_t unread_order;
};

#endif
