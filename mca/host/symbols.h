/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The host's functions and variables, under their own names. The plugin links neither Open MPI nor
 * PMIx: in a job of another series that would load a second Open MPI, and under Python the job's
 * own is hidden from the dynamic linker. series.h explains the notation.
 */
#ifndef MCA_HOST_SYMBOLS_H
#define MCA_HOST_SYMBOLS_H

#include <sys/uio.h>

#include "mca/host/btl.h"
#include "mca/host/device.h"
#include "mca/host/launcher.h"

struct host_symbols { /* = symbols */
    /* These serve to tell hosts apart, and are the same in all. */
    int (*mca_base_var_find_by_name)(const char *name, int *index);
    int (*mca_base_var_get_value)(int index, const void *storage, unsigned *source,
                                  const char **file);
    struct host_class *opal_object_t_class;
    struct host_folders *opal_install_dirs;

    int (*mca_base_var_get_count)(void);
    int (*mca_base_var_get)(int index, const struct host_variable **variable);
    int (*mca_base_var_register)(const char *project, const char *framework, const char *component,
                                 const char *name, const char *help, unsigned type,
                                 struct host_enumerator *values, int binding, unsigned flags,
                                 unsigned level, unsigned scope, void *storage);
    int (*mca_base_var_deregister)(int index);
    int (*mca_base_component_var_register)(const struct host_component *component, const char *name,
                                           const char *help, unsigned type,
                                           struct host_enumerator *values, int binding,
                                           unsigned flags, unsigned level, unsigned scope,
                                           void *storage);
    int (*mca_base_component_pvar_register)(const struct host_component *component,
                                            const char *name, const char *help, unsigned level,
                                            int kind, unsigned type, struct host_enumerator *values,
                                            int binding, unsigned flags, host_read_counter *read,
                                            host_write_counter *write, host_notify_counter *notify,
                                            void *context);

    struct host_process *opal_process_info;
    struct host_proc *(*opal_proc_local_get)(void);
    struct host_proc *(**opal_proc_for_name)(struct host_name name);
    bool *opal_uses_threads;

    struct host_receiver (*mca_btl_base_active_message_trigger)[HOST_TAG_COUNT];
    int (*mca_btl_base_param_register)(struct host_component *component, struct host_btl *btl);
    host_dump *mca_btl_base_dump;
    int (*opal_bitmap_set_bit)(struct host_bitmap *bitmap, int bit);

    uint32_t *opal_local_arch;
    const struct host_datatype *opal_datatype_uint1;
    struct host_class *opal_convertor_t_class;
    struct host_convertor *(*opal_convertor_create)(int32_t architecture, int32_t mode);
    int32_t (*opal_convertor_prepare_for_send)(struct host_convertor *convertor,
                                               const struct host_datatype *datatype, size_t count,
                                               const void *buffer);
    int32_t (*opal_convertor_pack)(struct host_convertor *convertor, struct iovec *vectors,
                                   uint32_t *vector_count, size_t *size);

    int *opal_leave_pinned;
    struct host_framework *opal_memory_base_framework;
    int (*mca_base_framework_open)(struct host_framework *framework, unsigned flags);
    int (*mca_base_framework_close)(struct host_framework *framework);
    int (*opal_mem_hooks_support_level)(void);
    int (*opal_mem_hooks_register_release)(host_release_hook *hook, void *context);
    int (*opal_mem_hooks_unregister_release)(host_release_hook *hook);
    struct host_class *mca_rcache_base_registration_t_class;
    struct host_cache *(*mca_rcache_base_module_create)(const char *kind, void *owner,
                                                        struct host_cache_user *user);
    int (*mca_rcache_base_module_destroy)(struct host_cache *cache);

#if HOST_WRAPS_PMIX
    struct host_launcher *opal_pmix;
    struct host_class *opal_value_t_class;
#else
    int (*PMIx_Put)(uint8_t scope, const char *key, struct host_value *value);
    int (*PMIx_Get)(const struct host_pmix_name *owner, const char *key,
                    const struct host_option *options, size_t option_count,
                    struct host_value **value);
    int (*PMIx_Abort)(int status, const char *reason, struct host_pmix_name *ranks, size_t count);
    int (*opal_pmix_convert_jobid)(char *name, uint32_t job);
    int (*opal_pmix_register_cleanup)(char *path, bool is_folder, bool ignore, bool with_job);
#endif
#if HOST_HAS_ACCELERATORS
    struct host_accelerator *opal_accelerator;
#endif
};

extern struct host_symbols ompi __attribute__((visibility("hidden")));

/* Fills `ompi`. `caller` is an address within the host's library. Returns a name that it lacks. */
const char *host_bind_symbols(const void *caller);

/* Searches the program, and then the library that holds `beside`. NULL if neither has it. */
void *host_find_symbol(const void *beside, const char *name);

/* Keeps the library that holds the address until the process ends. */
void host_keep_loaded(const void *address);

/* Ends an object that the host has allocated, and that nobody else refers to. */
void host_delete(void *object, const struct host_class *its_class);

/*
 * Zeroed memory that the host takes for one of its objects, with one reference. When the last goes,
 * the class's destructors run and the memory is freed. NULL for want of it.
 */
void *host_new(size_t size, const struct host_class *its_class);

void host_retain(void *object);
void host_release(void *object);

static inline struct host_name host_own_name(void)
{
    return ompi.opal_proc_local_get()->name;
}

#endif
