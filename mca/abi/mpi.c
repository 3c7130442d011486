/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds libmpi's symbols. The BTL works without them, so symbols.c does not require them. */
#include "mca/abi/mpi.h"

#include <string.h>

#include "btl_fabric/util/list.h"
#include "btl_fabric/util/text.h"
#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

#define SYMBOL(name)                          \
    {                                         \
#name, offsetof(struct abi_mpi, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    SYMBOL(ompi_win_t_class),
    SYMBOL(ompi_group_translate_ranks),
    SYMBOL(ompi_datatype_get_single_predefined_type_from_args),
    SYMBOL(ompi_grequest_start),
    SYMBOL(ompi_grequest_complete),
    SYMBOL(opal_convertor_raw),
    SYMBOL(opal_infosubscribe_subscribe),
    SYMBOL(mca_pml),
    SYMBOL(ompi_communicator_t_class),
    SYMBOL(mca_coll_base_module_t_class),
    SYMBOL(ompi_coll_base_nbc_request_t_class),
    SYMBOL(ompi_request_f_to_c_table),
    SYMBOL(opal_pointer_array_set_item),
    SYMBOL(ompi_datatype_sndrcv),
    SYMBOL(opal_datatype_copy_content_same_ddt),
    SYMBOL(ompi_osc_base_select),
};

_Static_assert(FAB_COUNT(symbols) * sizeof(void *) == sizeof(struct abi_mpi), "each is listed");

struct abi_mpi mpi;

static const void *within_libmpi;
static struct abi_request *null_request;
static void (*progress)(void);
static int (*register_progress)(int (*callback)(void));
static const volatile int32_t *mpi_state;
static const volatile int32_t *sessions; /* NULL in an Open MPI without MPI sessions */
/* NULL in older releases of Open MPI. */
static void (*read_alignment)(struct abi_info *info, size_t *alignment);

bool abi_bind_mpi(void)
{
    within_libmpi = abi_variable("async_mpi_finalize");
    if (within_libmpi == NULL) {
        return false;
    }
    for (size_t i = 0; i < FAB_COUNT(symbols); i++) {
        void *address = abi_find_symbol(within_libmpi, symbols[i].name);

        if (address == NULL) {
            return false;
        }
        memcpy((char *) &mpi + symbols[i].offset, (void *) &address, sizeof(address));
    }
    null_request = abi_find_symbol(within_libmpi, "ompi_request_null");
    progress = abi_find_symbol(within_libmpi, "opal_progress");
    register_progress = abi_find_symbol(within_libmpi, "opal_progress_register");
    mpi_state = abi_find_symbol(within_libmpi, "ompi_mpi_state");
    sessions = abi_find_symbol(within_libmpi, "ompi_instance_count");
    read_alignment = abi_find_symbol(within_libmpi, "ompi_osc_base_set_memory_alignment");
    return null_request != NULL && progress != NULL && register_progress != NULL
           && mpi_state != NULL && mpi.ompi_win_t_class->instance_size == sizeof(struct abi_window);
}

struct abi_mpi_datatype *abi_predefined_type(const char *name)
{
    struct fab_text symbol;

    fab_text_set(&symbol, "ompi_mpi_%s", name);
    return abi_find_in_libmpi(symbol.chars);
}

void *abi_find_in_libmpi(const char *name)
{
    return abi_find_symbol(within_libmpi, name);
}

struct abi_request *abi_null_request(void)
{
    return null_request;
}

void abi_progress(void)
{
    progress();
}

bool abi_poll_always(int (*callback)(void))
{
    return register_progress(callback) == ABI_SUCCESS;
}

bool abi_is_cleaning_up(void)
{
    return sessions != NULL ? *sessions == 0 : *mpi_state >= ABI_FINALIZING;
}

size_t abi_wanted_alignment(struct abi_info *info)
{
    size_t alignment = 0;

    if (read_alignment != NULL && info != NULL) {
        read_alignment(info, &alignment);
    }
    return alignment;
}

int abi_select_anew(struct abi_window *window, void **base, size_t size, abi_unit unit,
                    struct abi_communicator *comm, struct abi_info *info, int flavor, int *model)
{
#if ABI_SELECTS_WITH_INFO
    return mpi.ompi_osc_base_select(window, base, size, unit, comm, info, flavor, model);
#else
    (void) info;
    return mpi.ompi_osc_base_select(window, base, size, unit, comm, flavor, model);
#endif
}

/*
 * A component's major_version variable is stored in the component's structure, whether that is in a
 * plugin or in libmpi, so the variable's address leads to the structure.
 */
struct abi_osc_component *abi_osc_component(const char *name)
{
    const int *version = abi_variable("osc_%s_major_version", name);

    return version != NULL ? FAB_CONTAINER(version, struct abi_osc_component, base.major) : NULL;
}
