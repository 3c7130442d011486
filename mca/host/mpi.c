/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds libmpi's symbols. The BTL works without them, so they are not among those it requires. */
#include "mca/host/mpi.h"

#include <string.h>

#include "btl_fabric/util/list.h"
#include "btl_fabric/util/text.h"
#include "mca/host/symbols.h"
#include "mca/host/variables.h"

#define SYMBOL(name)                           \
    {                                          \
#name, offsetof(struct host_mpi, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    SYMBOL(PMPI_Allgather),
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

_Static_assert(FAB_COUNT(symbols) * sizeof(void *) == sizeof(struct host_mpi), "each is listed");

struct host_mpi mpi;

static const void *within_libmpi;
static struct host_request *null_request;
static void (*progress)(void);
static int (*register_progress)(int (*callback)(void));
static const volatile int32_t *mpi_state;
static const volatile int32_t *sessions; /* NULL in a host that has none */
static void (*read_alignment)(struct host_info *info, size_t *alignment); /* NULL in older ones */

bool host_bind_mpi(void)
{
    within_libmpi = host_variable("async_mpi_finalize");
    if (within_libmpi == NULL) {
        return false;
    }
    for (size_t i = 0; i < FAB_COUNT(symbols); i++) {
        void *address = host_find_symbol(within_libmpi, symbols[i].name);

        if (address == NULL) {
            return false;
        }
        memcpy((char *) &mpi + symbols[i].offset, (void *) &address, sizeof(address));
    }
    null_request = host_find_symbol(within_libmpi, "ompi_request_null");
    progress = host_find_symbol(within_libmpi, "opal_progress");
    register_progress = host_find_symbol(within_libmpi, "opal_progress_register");
    mpi_state = host_find_symbol(within_libmpi, "ompi_mpi_state");
    sessions = host_find_symbol(within_libmpi, "ompi_instance_count");
    read_alignment = host_find_symbol(within_libmpi, "ompi_osc_base_set_memory_alignment");
    return null_request != NULL && progress != NULL && register_progress != NULL
           && mpi_state != NULL
           && mpi.ompi_win_t_class->instance_size == sizeof(struct host_window);
}

struct host_mpi_datatype *host_predefined_type(const char *name)
{
    struct fab_text symbol;

    fab_text_set(&symbol, "ompi_mpi_%s", name);
    return host_find_in_libmpi(symbol.chars);
}

void *host_find_in_libmpi(const char *name)
{
    return host_find_symbol(within_libmpi, name);
}

struct host_request *host_null_request(void)
{
    return null_request;
}

void host_progress(void)
{
    progress();
}

bool host_poll_always(int (*callback)(void))
{
    return register_progress(callback) == HOST_SUCCESS;
}

bool host_is_cleaning_up(void)
{
    return sessions != NULL ? *sessions == 0 : *mpi_state >= HOST_FINALIZING;
}

size_t host_wanted_alignment(struct host_info *info)
{
    size_t alignment = 0;

    if (read_alignment != NULL && info != NULL) {
        read_alignment(info, &alignment);
    }
    return alignment;
}

int host_select_anew(struct host_window *window, void **base, size_t size, host_unit unit,
                     struct host_communicator *comm, struct host_info *info, int flavor, int *model)
{
#if HOST_SELECTS_WITH_INFO
    return mpi.ompi_osc_base_select(window, base, size, unit, comm, info, flavor, model);
#else
    (void) info;
    return mpi.ompi_osc_base_select(window, base, size, unit, comm, flavor, model);
#endif
}

/* This variable is stored in the component, whether that is a plugin or part of libmpi. */
struct host_osc_component *host_osc_component(const char *name)
{
    const int *version = host_variable("osc_%s_major_version", name);

    return version != NULL ? FAB_CONTAINER(version, struct host_osc_component, base.major) : NULL;
}
