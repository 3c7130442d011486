/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the plugin uses of Open MPI and PMIx. It links neither: in a job of another series that
 * would load a second Open MPI, and under Python the job's own is hidden from the dynamic linker.
 *
 * Each name below becomes a pointer, which symbols.c fills in. Open MPI's headers come after this
 * one, so they give the pointers their types, and their inline functions use them too.
 */
#ifndef MCA_BTL_FABRIC_SYMBOLS_H
#define MCA_BTL_FABRIC_SYMBOLS_H

#define BOUND(name) (*bound_##name)

#define mca_base_component_pvar_register BOUND(mca_base_component_pvar_register)
#define mca_base_component_var_register BOUND(mca_base_component_var_register)
#define mca_base_framework_close BOUND(mca_base_framework_close)
#define mca_base_framework_open BOUND(mca_base_framework_open)
#define mca_base_var_deregister BOUND(mca_base_var_deregister)
#define mca_base_var_find BOUND(mca_base_var_find)
#define mca_base_var_find_by_name BOUND(mca_base_var_find_by_name)
#define mca_base_var_get BOUND(mca_base_var_get)
#define mca_base_var_get_count BOUND(mca_base_var_get_count)
#define mca_base_var_get_value BOUND(mca_base_var_get_value)
#define mca_base_var_register BOUND(mca_base_var_register)
#define mca_btl_base_active_message_trigger BOUND(mca_btl_base_active_message_trigger)
#define mca_btl_base_descriptor_t_class BOUND(mca_btl_base_descriptor_t_class)
#define mca_btl_base_dump BOUND(mca_btl_base_dump)
#define mca_btl_base_param_register BOUND(mca_btl_base_param_register)
#define mca_rcache_base_module_create BOUND(mca_rcache_base_module_create)
#define mca_rcache_base_module_destroy BOUND(mca_rcache_base_module_destroy)
#define mca_rcache_base_registration_t_class BOUND(mca_rcache_base_registration_t_class)
#define opal_argv_free BOUND(opal_argv_free)
#define opal_argv_split BOUND(opal_argv_split)
#define opal_bitmap_set_bit BOUND(opal_bitmap_set_bit)
#define opal_btl_base_framework BOUND(opal_btl_base_framework)
#define opal_class_init_epoch BOUND(opal_class_init_epoch)
#define opal_class_initialize BOUND(opal_class_initialize)
#define opal_convertor_pack BOUND(opal_convertor_pack)
#define opal_free_list_grow_st BOUND(opal_free_list_grow_st)
#define opal_free_list_init BOUND(opal_free_list_init)
#define opal_free_list_item_t_class BOUND(opal_free_list_item_t_class)
#define opal_free_list_t_class BOUND(opal_free_list_t_class)
#define opal_leave_pinned BOUND(opal_leave_pinned)
#define opal_mem_hooks_register_release BOUND(opal_mem_hooks_register_release)
#define opal_mem_hooks_support_level BOUND(opal_mem_hooks_support_level)
#define opal_mem_hooks_unregister_release BOUND(opal_mem_hooks_unregister_release)
#define opal_memory_base_framework BOUND(opal_memory_base_framework)
#define opal_object_t_class BOUND(opal_object_t_class)
#define opal_output BOUND(opal_output)
#define opal_output_get_verbosity BOUND(opal_output_get_verbosity)
#define opal_proc_for_name BOUND(opal_proc_for_name)
#define opal_proc_local_get BOUND(opal_proc_local_get)
#define opal_process_info BOUND(opal_process_info)
#define opal_uses_threads BOUND(opal_uses_threads)

#if OPAL_MAJOR_VERSION >= 5
#define PMIx_Abort BOUND(PMIx_Abort)
#define PMIx_Get BOUND(PMIx_Get)
#define PMIx_Put BOUND(PMIx_Put)
#define opal_accelerator BOUND(opal_accelerator)
#define opal_pmix_convert_jobid BOUND(opal_pmix_convert_jobid)
#define opal_pmix_register_cleanup BOUND(opal_pmix_register_cleanup)
#else
#define opal_get_proc_hostname BOUND(opal_get_proc_hostname)
#define opal_pmix BOUND(opal_pmix)
#endif

#endif
