/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What windows and collectives need of libmpi, and of OPAL beyond symbols.h. series.h explains the
 * notation.
 */
#ifndef MCA_HOST_MPI_H
#define MCA_HOST_MPI_H

#include <sys/uio.h>

#include "mca/host/coll.h"
#include "mca/host/osc.h"
#include "mca/host/pml.h"

typedef host_text *host_hear_info(struct host_subscriber *object, host_text *key, host_text *value);

struct host_mpi { /* = symbols */
    int (*PMPI_Allgather)(const void *own, int own_count, struct host_mpi_datatype *own_type,
                          void *all, int count, struct host_mpi_datatype *type,
                          struct host_communicator *comm);
    struct host_class *ompi_win_t_class;
    int (*ompi_group_translate_ranks)(struct host_group *from, int count, const int *ranks,
                                      struct host_group *to, int *translated);
    struct host_mpi_datatype *(*ompi_datatype_get_single_predefined_type_from_args)(
        struct host_mpi_datatype *type);
    int (*ompi_grequest_start)(int (*query)(void *, struct host_status *), int (*release)(void *),
                               int (*cancel)(void *, int), void *state,
                               struct host_request **request);
    int (*ompi_grequest_complete)(struct host_request *request);
    int32_t (*opal_convertor_raw)(struct host_convertor *convertor, struct iovec *blocks,
                                  uint32_t *count, size_t *length);
    int (*opal_infosubscribe_subscribe)(struct host_subscriber *object, host_text *key,
                                        host_text *value, host_hear_info *hear);
    struct host_pml *mca_pml;
    struct host_class *ompi_communicator_t_class;
    struct host_class *mca_coll_base_module_t_class;
    struct host_class *ompi_coll_base_nbc_request_t_class;
    struct host_handles *ompi_request_f_to_c_table;
    int (*opal_pointer_array_set_item)(struct host_handles *handles, int index, void *object);
    int32_t (*ompi_datatype_sndrcv)(const void *from, host_count from_count,
                                    const struct host_mpi_datatype *from_type, void *to,
                                    host_count to_count, const struct host_mpi_datatype *to_type);
    int32_t (*opal_datatype_copy_content_same_ddt)(const struct host_datatype *type, int32_t count,
                                                   char *to, char *from);
#if HOST_SELECTS_WITH_INFO
    host_select_window *ompi_osc_base_select;
#else
    int (*ompi_osc_base_select)(struct host_window *window, void **base, size_t size,
                                host_unit unit, struct host_communicator *comm, int flavor,
                                int *model);
#endif
};

extern struct host_mpi mpi __attribute__((visibility("hidden")));

/* Fills `mpi`. False if this host lacks one of them, or has windows of another layout. */
bool host_bind_mpi(void);

/* After that: the predefined datatype ompi_mpi_NAME, or NULL. */
struct host_mpi_datatype *host_predefined_type(const char *name);

/* Likewise, any of libmpi's symbols. */
void *host_find_in_libmpi(const char *name);

struct host_request *host_null_request(void);

/* Calls opal_progress, whose type differs between the series. */
void host_progress(void);

/* Has each opal_progress call a BTL's progress function, even if that BTL reaches no rank. */
bool host_poll_always(int (*callback)(void));

/* Whether the host is freeing what the program has left. */
bool host_is_cleaning_up(void);

/* What the info asks of a window's memory, or 0. */
size_t host_wanted_alignment(struct host_info *info);

/* Has the host choose an osc component for the window, and make it. */
host_select_window host_select_anew;

/* NULL unless the component is open. */
struct host_osc_component *host_osc_component(const char *name);

#endif
