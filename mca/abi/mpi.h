/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What windows and collectives need of libmpi, and of OPAL beyond symbols.h. series.h explains the
 * notation.
 */
#ifndef MCA_ABI_MPI_H
#define MCA_ABI_MPI_H

#include <sys/uio.h>

#include "mca/abi/coll.h"
#include "mca/abi/osc.h"
#include "mca/abi/pml.h"

typedef abi_text *abi_hear_info(struct abi_subscriber *object, abi_text *key, abi_text *value);

struct abi_mpi { /* = symbols */
    struct abi_class *ompi_win_t_class;
    int (*ompi_group_translate_ranks)(struct abi_group *from, int count, const int *ranks,
                                      struct abi_group *to, int *translated);
    struct abi_mpi_datatype *(*ompi_datatype_get_single_predefined_type_from_args)(
        struct abi_mpi_datatype *type);
    int (*ompi_grequest_start)(int (*query)(void *, struct abi_status *), int (*release)(void *),
                               int (*cancel)(void *, int), void *state,
                               struct abi_request **request);
    int (*ompi_grequest_complete)(struct abi_request *request);
    int32_t (*opal_convertor_raw)(struct abi_convertor *convertor, struct iovec *blocks,
                                  uint32_t *count, size_t *length);
    int (*opal_infosubscribe_subscribe)(struct abi_subscriber *object, abi_text *key,
                                        abi_text *value, abi_hear_info *hear);
    struct abi_pml *mca_pml;
    struct abi_class *ompi_communicator_t_class;
    struct abi_class *mca_coll_base_module_t_class;
    struct abi_class *ompi_coll_base_nbc_request_t_class;
    struct abi_handles *ompi_request_f_to_c_table;
    int (*opal_pointer_array_set_item)(struct abi_handles *handles, int index, void *object);
    int32_t (*ompi_datatype_sndrcv)(const void *from, abi_count from_count,
                                    const struct abi_mpi_datatype *from_type, void *to,
                                    abi_count to_count, const struct abi_mpi_datatype *to_type);
    int32_t (*opal_datatype_copy_content_same_ddt)(const struct abi_datatype *type, int32_t count,
                                                   char *to, char *from);
#if ABI_SELECTS_WITH_INFO
    abi_select_window *ompi_osc_base_select;
#else
    int (*ompi_osc_base_select)(struct abi_window *window, void **base, size_t size, abi_unit unit,
                                struct abi_communicator *comm, int flavor, int *model);
#endif
};

extern struct abi_mpi mpi __attribute__((visibility("hidden")));

/* Fills in `mpi`. Returns false if Open MPI lacks a symbol, or has another layout for windows. */
bool abi_bind_mpi(void);

/* After abi_bind_mpi, returns the predefined datatype ompi_mpi_NAME, or NULL. */
struct abi_mpi_datatype *abi_predefined_type(const char *name);

/* After abi_bind_mpi, returns the address of any symbol of libmpi, or NULL. */
void *abi_find_in_libmpi(const char *name);

struct abi_request *abi_null_request(void);

/* Calls opal_progress, whose type differs between the series. */
void abi_progress(void);

/*
 * Registers `callback` to run in every call of opal_progress. Open MPI itself runs the progress
 * function of a BTL that reaches no rank only in every eighth call. Returns false on failure.
 */
bool abi_poll_always(int (*callback)(void));

/* Whether Open MPI is finalising, and freeing the objects that the program has not freed. */
bool abi_is_cleaning_up(void);

/* The alignment that `info` requests for a window's memory, or 0. */
size_t abi_wanted_alignment(struct abi_info *info);

/* Has Open MPI choose an osc component for the window, and has that component create it. */
abi_select_window abi_select_anew;

/* Returns the osc component called `name`, or NULL if it is not open. */
struct abi_osc_component *abi_osc_component(const char *name);

#endif
