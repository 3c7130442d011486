/* SPDX-License-Identifier: BSD-3-Clause */
/* Binds the names of symbols.h to the Open MPI that has loaded the plugin. */
#include "mca/btl_fabric.h"

#include <dlfcn.h>

#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/memory/base/base.h"
#include "opal/mca/rcache/base/base.h"
#include "opal/memoryhooks/memory.h"
#include "opal/runtime/opal_params.h"
#include "opal/util/argv.h"
#include "opal/util/output.h"

/* Open MPI's headers declare the pointer. For a variable's, they do not define it. */
#define DEFINE(name) __typeof__(bound_##name) bound_##name;
#define DESCRIBE(name) {#name, (void **) &bound_##name},

/* clang-format off */
#if OPAL_MAJOR_VERSION >= 5
#define EACH_OF_THIS_SERIES(DO) \
    DO(PMIx_Abort) \
    DO(PMIx_Get) \
    DO(PMIx_Put) \
    DO(opal_accelerator) \
    DO(opal_pmix_convert_jobid) \
    DO(opal_pmix_register_cleanup)
#else
#define EACH_OF_THIS_SERIES(DO) \
    DO(opal_get_proc_hostname) \
    DO(opal_pmix)
#endif

#define EACH_SYMBOL(DO) \
    DO(mca_base_component_pvar_register) \
    DO(mca_base_component_var_register) \
    DO(mca_base_framework_close) \
    DO(mca_base_framework_open) \
    DO(mca_base_var_deregister) \
    DO(mca_base_var_find) \
    DO(mca_base_var_find_by_name) \
    DO(mca_base_var_get) \
    DO(mca_base_var_get_count) \
    DO(mca_base_var_get_value) \
    DO(mca_base_var_register) \
    DO(mca_btl_base_active_message_trigger) \
    DO(mca_btl_base_descriptor_t_class) \
    DO(mca_btl_base_dump) \
    DO(mca_btl_base_param_register) \
    DO(mca_rcache_base_module_create) \
    DO(mca_rcache_base_module_destroy) \
    DO(mca_rcache_base_registration_t_class) \
    DO(opal_argv_free) \
    DO(opal_argv_split) \
    DO(opal_bitmap_set_bit) \
    DO(opal_btl_base_framework) \
    DO(opal_class_init_epoch) \
    DO(opal_class_initialize) \
    DO(opal_convertor_pack) \
    DO(opal_free_list_grow_st) \
    DO(opal_free_list_init) \
    DO(opal_free_list_item_t_class) \
    DO(opal_free_list_t_class) \
    DO(opal_leave_pinned) \
    DO(opal_mem_hooks_register_release) \
    DO(opal_mem_hooks_support_level) \
    DO(opal_mem_hooks_unregister_release) \
    DO(opal_memory_base_framework) \
    DO(opal_object_t_class) \
    DO(opal_output) \
    DO(opal_output_get_verbosity) \
    DO(opal_proc_for_name) \
    DO(opal_proc_local_get) \
    DO(opal_process_info) \
    DO(opal_uses_threads) \
    EACH_OF_THIS_SERIES(DO)
/* clang-format on */

EACH_SYMBOL(DEFINE)

#if OPAL_MAJOR_VERSION < 5
struct compat_cuda compat_cuda;
#endif

static const struct {
    const char *name;
    void **pointer;
} symbols[] = {EACH_SYMBOL(DESCRIBE)};

/* The program comes first, as it may hold the one live copy of a library's variable. */
void *mca_btl_fabric_find_symbol(void *fallback, const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);

    return address != NULL || fallback == NULL ? address : dlsym(fallback, name);
}

static void *open_library_at(const void *address)
{
    Dl_info origin;

    return dladdr(address, &origin) != 0 ? dlopen(origin.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *mca_btl_fabric_find_symbol_beside(const void *address, const char *name)
{
    void *library = open_library_at(address);
    void *found = mca_btl_fabric_find_symbol(library, name);

    if (library != NULL) {
        (void) dlclose(library);
    }
    return found;
}

const char *mca_btl_fabric_bind_symbols(const void *caller)
{
    const char *missing = NULL;
    void *library = open_library_at(caller);

    for (size_t i = 0; i < FAB_COUNT(symbols); i++) {
        *symbols[i].pointer = mca_btl_fabric_find_symbol(library, symbols[i].name);
        if (*symbols[i].pointer == NULL) {
            missing = symbols[i].name;
        }
    }
#if OPAL_MAJOR_VERSION < 5
    compat_cuda.check = mca_btl_fabric_find_symbol(library, "opal_cuda_check_bufs");
    compat_cuda.copy = mca_btl_fabric_find_symbol(library, "opal_cuda_memcpy_sync");
#endif
    if (library != NULL) {
        (void) dlclose(library);
    }
    return missing;
}
