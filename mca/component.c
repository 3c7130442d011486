/* SPDX-License-Identifier: BSD-3-Clause */
/* The component and its module, from loading to finalizing. */
#include "mca/btl_fabric.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opal/mca/btl/base/base.h"
#include "opal/util/output.h"

#include "btl_fabric/common/log.h"

/*
 * Above btl/openib, btl/usnic and btl/ofi, and below Open MPI's shared memory. btl/uct and btl/ugni
 * rank with shared memory or just below it, and keep the NICs that they drive.
 */
enum {
    HARDWARE_EXCLUSIVITY = 2 * MCA_BTL_EXCLUSIVITY_DEFAULT
};

struct mca_btl_fabric_module mca_btl_fabric;

void mca_btl_fabric_run_in_background(bool running)
{
    if (mca_btl_fabric.settings.progress_thread && mca_btl_fabric.in_background != running) {
        mca_btl_fabric.in_background = running;
        fab_run_in_background(mca_btl_fabric.transport, running);
    }
}

/* ob1 calls this once it is ready for messages, and again for each job that it connects to. */
static int register_error(mca_btl_base_module_t *btl, mca_btl_base_module_error_cb_fn_t callback)
{
    (void) btl;
    if (mca_btl_fabric.error_callback == NULL) {
        mca_btl_fabric.error_callback = callback;
        mca_btl_fabric.awaits_pml = false;
        mca_btl_fabric_report_routes();
        mca_btl_fabric_run_in_background(true);
    }
    return OPAL_SUCCESS;
}

/* Must come before Open MPI's variables are gone, which in 5.0 is before btl_finalize. */
static void watch_for_closing_barrier(void)
{
    const bool *skipped = mca_btl_fabric_host_param("async_mpi_finalize");

    if (skipped != NULL && !*skipped) {
        mca_btl_fabric.mpi_state = mca_btl_fabric_find_symbol_beside(skipped, "ompi_mpi_state");
    }
}

/* MPI_Finalized would not do: it stays true while a session outlives MPI_Finalize. */
static bool is_behind_closing_barrier(void)
{
    return mca_btl_fabric.mpi_state != NULL && *mca_btl_fabric.mpi_state == COMPAT_IN_MPI_FINALIZE;
}

/* In 5.0, PMIx and most of OPAL are gone by now. */
static int finalize(mca_btl_base_module_t *btl)
{
    struct fab_transport *transport = mca_btl_fabric.transport;

    (void) btl;
    if (transport == NULL) {
        return OPAL_SUCCESS;
    }
    mca_btl_fabric_run_in_background(false);
    if (is_behind_closing_barrier()) {
        fab_note_job_is_over(transport);
    }
    fab_drain(transport);
    mca_btl_fabric_report_totals();
    mca_btl_fabric_registration_drop_cache();

    mca_btl_fabric.transport = NULL;
    mca_btl_fabric.self = NULL;
    mca_btl_fabric.error_callback = NULL;
    fab_close(transport);

    /* Last, since the transport may have held on to their items. */
    mca_btl_fabric_registration_close();
    mca_btl_fabric_rdma_close();
    mca_btl_fabric_send_close();
    mca_btl_fabric_monitor_close();
    return OPAL_SUCCESS;
}

static const mca_btl_base_module_t module_functions = {
    .btl_component = &mca_btl_fabric_component,
    .btl_add_procs = mca_btl_fabric_add_procs,
    .btl_del_procs = mca_btl_fabric_del_procs,
    .btl_finalize = finalize,
    .btl_alloc = mca_btl_fabric_alloc,
    .btl_free = mca_btl_fabric_free,
    .btl_prepare_src = mca_btl_fabric_prepare_src,
    .btl_send = mca_btl_fabric_send,
    .btl_sendi = mca_btl_fabric_sendi,
    .btl_put = mca_btl_fabric_put,
    .btl_get = mca_btl_fabric_get,
    .btl_atomic_op = mca_btl_fabric_atomic_op,
    .btl_atomic_fop = mca_btl_fabric_atomic_fop,
    .btl_atomic_cswap = mca_btl_fabric_atomic_cswap,
    .btl_register_mem = mca_btl_fabric_register_mem,
    .btl_deregister_mem = mca_btl_fabric_deregister_mem,
    .btl_register_error = register_error,
};

static int component_register(void)
{
    if (!mca_btl_fabric_fits_host(__builtin_return_address(0))) {
        return OPAL_ERR_NOT_AVAILABLE;
    }
    /* An earlier MPI session may have left its state. */
    memset(&mca_btl_fabric, 0, sizeof(mca_btl_fabric));
    mca_btl_fabric.super = module_functions;
    mca_btl_fabric.super.btl_dump = mca_btl_base_dump;
    mca_btl_fabric.host_release = mca_btl_fabric_host_release();
    mca_btl_fabric_register_params();
    mca_btl_fabric_register_pvars();
    return OPAL_SUCCESS;
}

/* Only a job opens the component; ompi_info stops after registering it. */
static int component_open(void)
{
    mca_btl_fabric.requested = mca_btl_fabric_is_listed("btl", "fabric", false);
    mca_btl_fabric.awaits_pml = mca_btl_fabric.requested && OPAL_PROC_MY_NAME.vpid == 0;
    return OPAL_SUCCESS;
}

/* Not in btl_finalize: where another PML wins, the host may never have called btl_init. */
static int component_close(void)
{
    if (mca_btl_fabric.awaits_pml) {
        fab_log(&mca_btl_fabric.host, FAB_LOG_ALWAYS,
                "warning: this job's messages did not use fabric, because Open MPI chose a PML "
                "that has no BTLs; add --mca pml ob1");
    }
    mca_btl_fabric.awaits_pml = false;
    return OPAL_SUCCESS;
}

static bool job_is_on_one_host(void)
{
    return compat_job_size() == mca_btl_fabric.host.local_size;
}

static bool lists_shared_memory(bool excluded)
{
    return mca_btl_fabric_is_listed("btl", "sm", excluded)
           || mca_btl_fabric_is_listed("btl", "vader", excluded);
}

static bool host_has_shared_memory(void)
{
    return mca_btl_fabric.requested ? lists_shared_memory(false) : !lists_shared_memory(true);
}

/* libfabric takes some tenths of a second to start, which such a job would pay for nothing. */
static bool is_needless(void)
{
    return !mca_btl_fabric.requested && job_is_on_one_host() && host_has_shared_memory();
}

static void warn(const char *topic, const char *text)
{
    mca_btl_fabric_warning(topic, "%s", text);
}

static void describe_host(void)
{
    const char *host_name = opal_process_info.nodename;
    const char *folder = opal_process_info.job_session_dir;

    (void) snprintf(mca_btl_fabric.session_folder, sizeof(mca_btl_fabric.session_folder), "%s",
                    folder != NULL ? folder : "");
    (void) snprintf(mca_btl_fabric.host_name, sizeof(mca_btl_fabric.host_name), "%s",
                    host_name != NULL ? host_name : "localhost");
    mca_btl_fabric.host = (struct fab_host){
        .name = {.job = OPAL_PROC_MY_NAME.jobid, .rank = OPAL_PROC_MY_NAME.vpid},
        .host_name = mca_btl_fabric.host_name,
        .local_rank = opal_process_info.my_local_rank,
        .local_size = opal_process_info.num_local_peers + 1,
        .unasked = !mca_btl_fabric.requested,
        .needs_shm = !host_has_shared_memory(),
        .verbosity = opal_output_get_verbosity(opal_btl_base_framework.framework_output),
        .receive = mca_btl_fabric_receive,
        .peer_failed = mca_btl_fabric_peer_failed,
        .warn = warn,
    };
}

static bool open_transport(struct fab_text *error)
{
    struct fab_transport *transport = NULL;

    if (!mca_btl_fabric_load_libfabric(error)) {
        return false;
    }
    mca_btl_fabric_monitor_open();
    if (fab_open(&mca_btl_fabric.settings, &mca_btl_fabric.host, &transport, error) != 0) {
        return false;
    }
    mca_btl_fabric.transport = transport;
    mca_btl_fabric.self = fab_self(transport);
    if (!mca_btl_fabric_publish()) {
        fab_text_set(error, "cannot publish this rank's addresses through PMIx");
        mca_btl_fabric.transport = NULL;
        fab_close(transport);
        return false;
    }
    return true;
}

/* A job that asked nothing of fabric carries on quietly without it. */
static void explain_absence(const struct fab_text *error)
{
    const struct fab_settings *settings = &mca_btl_fabric.settings;

    if (mca_btl_fabric.requested || settings->providers.count > 0 || settings->if_include.count > 0
        || settings->endpoint != FAB_ENDPOINT_AUTO || settings->first_port != 0) {
        mca_btl_fabric_error("start", "%s", error->chars);
    } else {
        fab_log(&mca_btl_fabric.host, FAB_LOG_CHOICES, "not used: %s", error->chars);
    }
}

static void open_module(void)
{
    struct fab_properties properties = fab_properties(mca_btl_fabric.transport);
    mca_btl_base_module_t *btl = &mca_btl_fabric.super;
    bool uses_shm = properties.shm_file != NULL && mca_btl_fabric.host.local_size > 1
                    && mca_btl_fabric.host.needs_shm;

    if (properties.hardware && mca_btl_fabric_param_is_default("exclusivity")) {
        btl->btl_exclusivity = HARDWARE_EXCLUSIVITY;
    }
    mca_btl_fabric_choose_eager_limit(uses_shm && job_is_on_one_host(),
                                      !uses_shm && !properties.hardware && !job_is_on_one_host());
    btl->btl_put_local_registration_threshold = properties.unregistered_limit;
    btl->btl_get_local_registration_threshold = properties.unregistered_limit;

    /* The flags parameter has no names for these two bits, and would erase them. */
    btl->btl_flags |= COMPAT_REMOTE_COMPLETION;
    if (mca_btl_fabric.settings.progress_thread) {
        btl->btl_flags |= MCA_BTL_FLAGS_BTL_PROGRESS_THREAD_ENABLED;
        opal_set_using_threads(true);
    }
    if (properties.shm_file != NULL) {
        compat_remove_at_exit(properties.shm_file);
    }
    watch_for_closing_barrier();
    mca_btl_fabric_send_open();
    mca_btl_fabric_rdma_open();
    mca_btl_fabric_registration_open(properties.costly_registration);
}

static mca_btl_base_module_t *start(void)
{
    struct fab_text error;

    describe_host();
    mca_btl_fabric_count_session();
    mca_btl_fabric_check_spelling();
    fab_text_clear(&error);
    if (!mca_btl_fabric_read_params(&error)) {
        mca_btl_fabric_error("start", "%s", error.chars);
        return NULL;
    }
    if (mca_btl_fabric.host.unasked && !mca_btl_fabric.settings.serve_unasked) {
        fab_log(&mca_btl_fabric.host, FAB_LOG_CHOICES,
                "not used: btl_fabric_unasked is 0, and the btl parameter does not name fabric");
        return NULL;
    }
    if (is_needless()) {
        fab_log(&mca_btl_fabric.host, FAB_LOG_CHOICES,
                "not used: the job is on one host, which Open MPI's shared memory serves");
        return NULL;
    }
    if (!mca_btl_fabric_follow_btl_tcp(&error) || !open_transport(&error)) {
        explain_absence(&error);
        return NULL;
    }
    open_module();
    return &mca_btl_fabric.super;
}

static int reach_nobody(mca_btl_base_module_t *btl, size_t count, opal_proc_t **procs,
                        mca_btl_fabric_endpoint_t **endpoints, opal_bitmap_t *reachable)
{
    (void) btl, (void) procs, (void) reachable;
    for (size_t i = 0; i < count; i++) {
        endpoints[i] = NULL;
    }
    return OPAL_SUCCESS;
}

/* Stands in after a failed start, for a host that would crash if it were left with no BTL. */
static mca_btl_base_module_t absent_module = {
    .btl_component = &mca_btl_fabric_component,
    .btl_eager_limit = FAB_PACKET_MAX, /* ob1 checks it */
    .btl_add_procs = reach_nobody,
    .btl_finalize = finalize,
};

static mca_btl_base_module_t **component_init(int *count, bool progress_threads, bool mpi_threads)
{
    mca_btl_base_module_t **modules = malloc(sizeof(*modules));

    (void) progress_threads; /* the transport always locks */
    mca_btl_fabric.thread_multiple = mpi_threads;
    *count = 0;
    if (modules == NULL) {
        return NULL;
    }
    modules[0] = start();
    mca_btl_fabric.awaits_pml &= modules[0] != NULL;
    if (modules[0] == NULL && COMPAT_CRASHES_WITHOUT_BTL && mca_btl_fabric.requested) {
        modules[0] = &absent_module;
    }
    if (modules[0] == NULL) {
        free(modules);
        return NULL;
    }
    *count = 1;
    return modules;
}

static int component_progress(void)
{
    return FAB_LIKELY(mca_btl_fabric.transport != NULL) ? fab_progress(mca_btl_fabric.transport)
                                                        : 0;
}

mca_btl_base_component_t mca_btl_fabric_component = {
    .btl_version = {MCA_BTL_DEFAULT_VERSION("fabric"),
                    .mca_register_component_params = component_register,
                    .mca_open_component = component_open, .mca_close_component = component_close},
    .btl_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .btl_init = component_init,
    .btl_progress = component_progress,
};
