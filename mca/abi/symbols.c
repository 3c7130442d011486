/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds symbols in the Open MPI that has loaded the plugin, and manages its counted objects. */
#include "mca/abi/symbols.h"

#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/list.h"

#define SYMBOL(name)                              \
    {                                             \
#name, offsetof(struct abi_symbols, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    SYMBOL(mca_base_var_find_by_name),
    SYMBOL(mca_base_var_get_value),
    SYMBOL(opal_object_t_class),
    SYMBOL(opal_install_dirs),
    SYMBOL(mca_base_var_get_count),
    SYMBOL(mca_base_var_get),
    SYMBOL(mca_base_var_register),
    SYMBOL(mca_base_var_deregister),
    SYMBOL(mca_base_component_var_register),
    SYMBOL(mca_base_component_pvar_register),
    SYMBOL(opal_process_info),
    SYMBOL(opal_proc_local_get),
    SYMBOL(opal_proc_for_name),
    SYMBOL(opal_uses_threads),
    SYMBOL(mca_btl_base_active_message_trigger),
    SYMBOL(mca_btl_base_param_register),
    SYMBOL(mca_btl_base_dump),
    SYMBOL(opal_bitmap_set_bit),
    SYMBOL(opal_local_arch),
    SYMBOL(opal_datatype_uint1),
    SYMBOL(opal_convertor_t_class),
    SYMBOL(opal_convertor_create),
    SYMBOL(opal_convertor_prepare_for_send),
    SYMBOL(opal_convertor_pack),
    SYMBOL(opal_leave_pinned),
    SYMBOL(opal_memory_base_framework),
    SYMBOL(mca_base_framework_open),
    SYMBOL(mca_base_framework_close),
    SYMBOL(opal_mem_hooks_support_level),
    SYMBOL(opal_mem_hooks_register_release),
    SYMBOL(opal_mem_hooks_unregister_release),
    SYMBOL(mca_rcache_base_registration_t_class),
    SYMBOL(mca_rcache_base_module_create),
    SYMBOL(mca_rcache_base_module_destroy),
#if ABI_WRAPS_PMIX
    SYMBOL(opal_pmix),
    SYMBOL(opal_value_t_class),
#else
    SYMBOL(PMIx_Put),
    SYMBOL(PMIx_Get),
    SYMBOL(PMIx_Abort),
    SYMBOL(opal_pmix_convert_jobid),
    SYMBOL(opal_pmix_register_cleanup),
#endif
#if ABI_HAS_ACCELERATORS
    SYMBOL(opal_accelerator),
    SYMBOL(opal_accelerator_base_selected_component),
#endif
};

static_assert(FAB_COUNT(symbols) * sizeof(void *) == sizeof(struct abi_symbols), "each is listed");

struct abi_symbols ompi;

static void *open_library_at(const void *address, int flags)
{
    Dl_info origin;

    return dladdr(address, &origin) != 0 ? dlopen(origin.dli_fname, RTLD_LAZY | RTLD_NOLOAD | flags)
                                         : NULL;
}

/*
 * Searches the global scope before `library`. If the program refers to a library's variable, such
 * as ompi_mpi_comm_null, the linker may have given the program its own copy (a copy relocation).
 * All code then uses that copy, and the one in the library is dead.
 */
static void *find(void *library, const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);

    return address != NULL || library == NULL ? address : dlsym(library, name);
}

static void close_library(void *library)
{
    if (library != NULL) {
        (void) dlclose(library);
    }
}

const char *abi_bind_symbols(const void *caller)
{
    void *library = open_library_at(caller, 0);
    const char *missing = NULL;

    for (size_t i = 0; i < FAB_COUNT(symbols); i++) {
        void *address = find(library, symbols[i].name);

        memcpy((char *) &ompi + symbols[i].offset, (void *) &address, sizeof(address));
        if (address == NULL) {
            missing = symbols[i].name;
        }
    }
    close_library(library);
    return missing;
}

void *abi_find_symbol(const void *beside, const char *name)
{
    void *library = open_library_at(beside, 0);
    void *address = find(library, name);

    close_library(library);
    return address;
}

void abi_keep_loaded(const void *address)
{
    close_library(open_library_at(address, RTLD_NODELETE));
}

void abi_delete(void *object, const struct abi_class *its_class)
{
    for (abi_destructor **destructor = its_class->destructors; *destructor != NULL; destructor++) {
        (*destructor)(object);
    }
    free(object);
}

void *abi_new(size_t size, const struct abi_class *its_class)
{
    struct abi_object *object = calloc(1, size);

    if (object != NULL) {
#if ABI_DEBUG
        object->magic = ABI_OBJECT_MAGIC;
#endif
        object->its_class = its_class;
        object->references = 1;
    }
    return object;
}

void abi_retain(void *object)
{
    (void) __atomic_add_fetch(&((struct abi_object *) object)->references, 1, __ATOMIC_RELAXED);
}

void abi_release(void *object)
{
    struct abi_object *header = object;

    if (__atomic_sub_fetch(&header->references, 1, __ATOMIC_ACQ_REL) == 0) {
        abi_delete(object, header->its_class);
    }
}
