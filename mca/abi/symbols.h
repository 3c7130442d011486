/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Pointers to Open MPI's functions and variables, under their own names, found at run time. The
 * plugin links neither Open MPI nor PMIx: in a job of another series, linking would load a second
 * Open MPI, and under Python the job's own Open MPI is hidden from the dynamic linker. series.h
 * explains the notation.
 */
#ifndef MCA_ABI_SYMBOLS_H
#define MCA_ABI_SYMBOLS_H

#include <sys/uio.h>

#include "mca/abi/btl.h"
#include "mca/abi/device.h"
#include "mca/abi/launcher.h"

struct abi_symbols { /* = symbols */
    /* The first four identify the running Open MPI, and are the same in every series. */
    int (*mca_base_var_find_by_name)(const char *name, int *index);
    int (*mca_base_var_get_value)(int index, const void *storage, unsigned *source,
                                  const char **file);
    struct abi_class *opal_object_t_class;
    struct abi_folders *opal_install_dirs;

    int (*mca_base_var_get_count)(void);
    int (*mca_base_var_get)(int index, const struct abi_variable **variable);
    int (*mca_base_var_register)(const char *project, const char *framework, const char *component,
                                 const char *name, const char *help, unsigned type,
                                 struct abi_enumerator *values, int binding, unsigned flags,
                                 unsigned level, unsigned scope, void *storage);
    int (*mca_base_var_deregister)(int index);
    int (*mca_base_component_var_register)(const struct abi_component *component, const char *name,
                                           const char *help, unsigned type,
                                           struct abi_enumerator *values, int binding,
                                           unsigned flags, unsigned level, unsigned scope,
                                           void *storage);
    int (*mca_base_component_pvar_register)(const struct abi_component *component, const char *name,
                                            const char *help, unsigned level, int kind,
                                            unsigned type, struct abi_enumerator *values,
                                            int binding, unsigned flags, abi_read_counter *read,
                                            abi_write_counter *write, abi_notify_counter *notify,
                                            void *context);

    struct abi_process *opal_process_info;
    struct abi_proc *(*opal_proc_local_get)(void);
    struct abi_proc *(**opal_proc_for_name)(struct abi_name name);
    bool *opal_uses_threads;

    struct abi_receiver (*mca_btl_base_active_message_trigger)[ABI_TAG_COUNT];
    int (*mca_btl_base_param_register)(struct abi_component *component, struct abi_btl *btl);
    abi_dump *mca_btl_base_dump;
    int (*opal_bitmap_set_bit)(struct abi_bitmap *bitmap, int bit);

    uint32_t *opal_local_arch;
    const struct abi_datatype *opal_datatype_uint1;
    struct abi_class *opal_convertor_t_class;
    struct abi_convertor *(*opal_convertor_create)(int32_t architecture, int32_t mode);
    int32_t (*opal_convertor_prepare_for_send)(struct abi_convertor *convertor,
                                               const struct abi_datatype *datatype, size_t count,
                                               const void *buffer);
    int32_t (*opal_convertor_pack)(struct abi_convertor *convertor, struct iovec *vectors,
                                   uint32_t *vector_count, size_t *size);

    int *opal_leave_pinned;
    struct abi_framework *opal_memory_base_framework;
    int (*mca_base_framework_open)(struct abi_framework *framework, unsigned flags);
    int (*mca_base_framework_close)(struct abi_framework *framework);
    int (*opal_mem_hooks_support_level)(void);
    int (*opal_mem_hooks_register_release)(abi_release_hook *hook, void *context);
    int (*opal_mem_hooks_unregister_release)(abi_release_hook *hook);
    struct abi_class *mca_rcache_base_registration_t_class;
    struct abi_cache *(*mca_rcache_base_module_create)(const char *kind, void *owner,
                                                       struct abi_cache_user *user);
    int (*mca_rcache_base_module_destroy)(struct abi_cache *cache);

#if ABI_WRAPS_PMIX
    struct abi_launcher *opal_pmix;
    struct abi_class *opal_value_t_class;
#else
    int (*PMIx_Put)(uint8_t scope, const char *key, struct abi_value *value);
    int (*PMIx_Get)(const struct abi_pmix_name *owner, const char *key,
                    const struct abi_option *options, size_t option_count,
                    struct abi_value **value);
    int (*PMIx_Abort)(int status, const char *reason, struct abi_pmix_name *ranks, size_t count);
    int (*opal_pmix_convert_jobid)(char *name, uint32_t job);
    int (*opal_pmix_register_cleanup)(char *path, bool is_folder, bool ignore, bool with_job);
#endif
#if ABI_HAS_ACCELERATORS
    struct abi_accelerator *opal_accelerator;
    struct abi_accelerator_component *opal_accelerator_base_selected_component;
#endif
};

extern struct abi_symbols ompi __attribute__((visibility("hidden")));

/*
 * Fills in `ompi`. `caller` is an address in Open MPI's library. Returns the name of a missing
 * symbol, or NULL if all were found.
 */
const char *abi_bind_symbols(const void *caller);

/*
 * Looks for `name` in the program, and then in the library that contains the address `beside`.
 * Returns NULL if neither has it.
 */
void *abi_find_symbol(const void *beside, const char *name);

/* Keeps the library that contains `address` loaded until the process ends. */
void abi_keep_loaded(const void *address);

/* Destroys and frees an object that Open MPI has allocated, and that nothing else refers to. */
void abi_delete(void *object, const struct abi_class *its_class);

/*
 * Allocates a zeroed object that Open MPI treats as one of its own, with one reference. Releasing
 * the last reference runs the class's destructors and frees the object. Returns NULL if out of
 * memory.
 */
void *abi_new(size_t size, const struct abi_class *its_class);

void abi_retain(void *object);
void abi_release(void *object);

static inline struct abi_name abi_own_name(void)
{
    return ompi.opal_proc_local_get()->name;
}

#endif
