/* SPDX-License-Identifier: BSD-3-Clause */
/* The BTL component and its module, from loading to finalising. */
#include "mca/btl_fabric.h"

#include <errno.h>
#include <fenv.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/common/log.h"
#include "mca/coll/offer.h"
#include "mca/abi/convertor.h"
#include "mca/abi/fit.h"
#include "mca/abi/mpi.h"

/*
 * On a hardware provider, fabric ranks above btl/openib, btl/usnic and btl/ofi, and below Open
 * MPI's shared memory. btl/uct and btl/ugni rank with shared memory or just below it, so they keep
 * the NICs that they drive.
 */
enum {
    HARDWARE_EXCLUSIVITY = 2 * ABI_NIC_EXCLUSIVITY
};

struct mca_btl_fabric_module mca_btl_fabric;

void mca_btl_fabric_run_in_background(bool running)
{
    running &= !mca_btl_fabric.awaits_world;
    if (mca_btl_fabric.settings.progress_thread && mca_btl_fabric.in_background != running) {
        mca_btl_fabric.in_background = running;
        fab_run_in_background(mca_btl_fabric.transport, running);
    }
}

/* ob1 calls this once it is ready for messages, and again for each job that it connects to. */
static int register_error(struct abi_btl *btl, abi_failed *callback)
{
    (void) btl;
    if (mca_btl_fabric.error_callback == NULL) {
        mca_btl_fabric_await_world();
        mca_btl_fabric.error_callback = callback;
        mca_btl_fabric.awaits_pml = false;
        mca_btl_fabric_report_routes();
        mca_btl_fabric_agent_start();
        mca_btl_fabric_run_in_background(true);
    }
    return ABI_SUCCESS;
}

/* Open MPI 5.0 calls this after it has shut down PMIx and most of OPAL. */
static int finalize(struct abi_btl *btl)
{
    struct fab_transport *transport = mca_btl_fabric.transport;

    (void) btl;
    if (transport == NULL) {
        mca_btl_fabric_agent_close();
        return ABI_SUCCESS;
    }
    mca_btl_fabric_run_in_background(false);
    if (mca_btl_fabric_is_behind_closing_barrier()) {
        fab_note_job_is_over(transport);
    }
    mca_btl_fabric_agent_finish();
    fab_drain(transport);
    mca_btl_fabric_agent_close();
    mca_btl_fabric_report_totals();
    mca_btl_fabric_registration_drop_cache();

    mca_btl_fabric.transport = NULL;
    mca_btl_fabric.self = NULL;
    mca_btl_fabric.error_callback = NULL;
    fab_close(transport);

    /* Close the pools last, because the transport may hold items from them until it is closed. */
    mca_btl_fabric_registration_close();
    mca_btl_fabric_rdma_close();
    mca_btl_fabric_send_close();
    mca_btl_fabric_monitor_close();
    abi_devices_close();
    return ABI_SUCCESS;
}

static const struct abi_btl module_functions = {
    .component = &mca_btl_fabric_component.super,
    .add_procs = mca_btl_fabric_add_procs,
    .del_procs = mca_btl_fabric_del_procs,
    .finalize = finalize,
    .alloc = mca_btl_fabric_alloc,
    .free = mca_btl_fabric_free,
    .prepare = mca_btl_fabric_prepare_src,
    .send = mca_btl_fabric_send,
    .send_now = mca_btl_fabric_sendi,
    .put = mca_btl_fabric_put,
    .get = mca_btl_fabric_get,
    .atomic = mca_btl_fabric_atomic_op,
    .fetch_atomic = mca_btl_fabric_atomic_fop,
    .compare_swap = mca_btl_fabric_atomic_cswap,
    .register_memory = mca_btl_fabric_register_mem,
    .deregister_memory = mca_btl_fabric_deregister_mem,
    .watch_errors = register_error,
};

static int register_in(const void *caller)
{
    if (!abi_fits(caller)) {
        return ABI_NOT_AVAILABLE;
    }
    /* An earlier MPI session may have left its state. */
    memset(&mca_btl_fabric, 0, sizeof(mca_btl_fabric));
    mca_btl_fabric.super = module_functions;
    mca_btl_fabric.super.dump = ompi.mca_btl_base_dump;
    mca_btl_fabric.ompi_release = abi_version("release");
    mca_btl_fabric_component.super.base.release = mca_btl_fabric.ompi_release;
    mca_btl_fabric_register_params();
    mca_btl_fabric_register_pvars();
    return ABI_SUCCESS;
}

static int component_register(void)
{
    return register_in(__builtin_return_address(0));
}

/* Only a job opens the component; ompi_info stops after registering it. */
static int component_open(void)
{
    mca_btl_fabric.requested = abi_lists("btl", "fabric", false);
    mca_btl_fabric.awaits_pml = mca_btl_fabric.requested && abi_own_name().rank == 0;
    return ABI_SUCCESS;
}

/*
 * Warns if the job named fabric, but ob1 never called register_error, which means that Open MPI
 * chose another PML. The warning cannot be in btl_finalize, because with another PML Open MPI may
 * call neither btl_init nor btl_finalize.
 */
static int component_close(void)
{
    if (mca_btl_fabric.awaits_pml) {
        fab_log(&mca_btl_fabric.process, FAB_LOG_ALWAYS,
                "warning: this job's messages did not use fabric, because Open MPI chose a PML "
                "that has no BTLs; add --mca pml ob1");
    }
    mca_btl_fabric.awaits_pml = false;
    return ABI_SUCCESS;
}

static bool lists_shared_memory(bool excluded)
{
    return abi_lists("btl", "sm", excluded) || abi_lists("btl", "vader", excluded);
}

static bool ompi_has_shared_memory(void)
{
    return mca_btl_fabric.requested ? lists_shared_memory(false) : !lists_shared_memory(true);
}

/*
 * Whether Open MPI's shared memory serves the whole job. Such a job would gain nothing from the
 * tenths of a second that libfabric takes to start.
 */
static bool is_needless(void)
{
    return !mca_btl_fabric.requested && mca_btl_fabric_job_is_on_one_host()
           && ompi_has_shared_memory();
}

/* Why the plugin stays out of a job that does not name fabric, or NULL if it serves the job. */
static const char *reason_to_stay_out(void)
{
    if (!mca_btl_fabric.settings.serve_unasked) {
        return "btl_fabric_unasked is 0";
    }
    /*
     * Open MPI does not wait for a neighbour that is late in publishing its records, and the job
     * then fails or hangs. Starting libfabric would make that several times as likely.
     */
    if (abi_modex_lags() && mca_btl_fabric.process.local_size > 1
        && !mca_btl_fabric_job_is_on_one_host()) {
        return "this Open MPI starts unreliably with pmix_base_async_modex";
    }
    return NULL;
}

static void warn(const char *topic, const char *text)
{
    mca_btl_fabric_warning(topic, "%s", text);
}

static void describe_process(void)
{
    const char *host_name = ompi.opal_process_info->host_name;
    const int *verbosity = abi_variable("btl_base_verbose");
    const char *folder = ompi.opal_process_info->session_folder;

    (void) snprintf(mca_btl_fabric.session_folder, sizeof(mca_btl_fabric.session_folder), "%s",
                    folder != NULL ? folder : "");
    (void) snprintf(mca_btl_fabric.host_name, sizeof(mca_btl_fabric.host_name), "%s",
                    host_name != NULL ? host_name : "localhost");
    mca_btl_fabric.process = (struct fab_process){
        .name = {.job = abi_own_name().job, .rank = abi_own_name().rank},
        .host_name = mca_btl_fabric.host_name,
        .local_rank = ompi.opal_process_info->local_rank,
        .local_size = ompi.opal_process_info->neighbours + 1,
        .unasked = !mca_btl_fabric.requested,
        .needs_shm = !ompi_has_shared_memory(),
        .verbosity = verbosity != NULL ? *verbosity : 0,
        .receive = mca_btl_fabric_receive,
        .peer_failed = mca_btl_fabric_peer_failed,
        .look_up_contact = mca_btl_fabric_look_up_contact,
        .warn = warn,
    };
}

/* Checks the properties of Open MPI that its version number does not guarantee. */
static bool check_ompi(struct fab_text *error)
{
    if (!abi_convertor_fits()) {
        fab_text_set(error,
                     "this Open MPI %d.%d lays out its convertors in a way that the plugin does "
                     "not know; use a release of Open MPI, or a later one of the plugin",
                     ABI_MAJOR, ABI_MINOR);
        return false;
    }
    /* Open MPI's hwloc is loaded first, so the plugin's calls go to that copy too. */
    if (hwloc_get_api_version() >> 16 != HWLOC_API_VERSION >> 16) {
        fab_text_set(error,
                     "this Open MPI uses hwloc %u, and the plugin was built with hwloc %d; build "
                     "both with the same",
                     hwloc_get_api_version() >> 16, HWLOC_API_VERSION >> 16);
        return false;
    }
    return true;
}

static bool open_transport(struct fab_text *error)
{
    struct fab_transport *transport = NULL;

    if (!mca_btl_fabric_load_libfabric(error)) {
        return false;
    }
    mca_btl_fabric_monitor_open();
    mca_btl_fabric_count_sizes();
    mca_btl_fabric_prepare_for_exit();
    if (fab_open(&mca_btl_fabric.settings, &mca_btl_fabric.process, &transport, error) != 0) {
        return false;
    }
    mca_btl_fabric.transport = transport;
    mca_btl_fabric.self = fab_self(transport);
    if (!mca_btl_fabric_agent_open() || !mca_btl_fabric_publish()) {
        mca_btl_fabric_agent_close();
        fab_text_set(error, "cannot publish this rank's addresses through PMIx");
        mca_btl_fabric.transport = NULL;
        mca_btl_fabric.self = NULL;
        fab_close(transport);
        return false;
    }
    return true;
}

static void refuse_to_start(const struct fab_text *error)
{
    mca_btl_fabric_error("start", "%s; %s", error->chars,
                         mca_btl_fabric.requested
                             ? "fabric is not used, so the job fails unless another BTL that it "
                               "names reaches all ranks"
                             : "this job runs without fabric");
}

/*
 * Print an error only if the job named fabric or chose its providers, interfaces, endpoint type or
 * ports. Any other job carries on quietly without fabric.
 */
static void explain_absence(const struct fab_text *error)
{
    const struct fab_settings *settings = &mca_btl_fabric.settings;

    if (mca_btl_fabric.requested || settings->providers.count > 0 || settings->if_include.count > 0
        || settings->endpoint != FAB_ENDPOINT_AUTO || settings->first_port != 0) {
        refuse_to_start(error);
    } else {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "not used: %s", error->chars);
    }
}

static void open_module(void)
{
    struct fab_properties properties = fab_properties(mca_btl_fabric.transport);
    struct abi_btl *btl = &mca_btl_fabric.super;
    bool uses_shm = properties.shm_file != NULL && mca_btl_fabric.process.local_size > 1
                    && mca_btl_fabric.process.needs_shm;

    if (properties.hardware && abi_variable_if_set("btl_fabric_exclusivity") == NULL) {
        btl->exclusivity = HARDWARE_EXCLUSIVITY;
    }
    mca_btl_fabric_choose_eager_limit(uses_shm && mca_btl_fabric_job_is_on_one_host());
    btl->unregistered_put_limit = properties.unregistered_limit;
    btl->unregistered_get_limit = properties.unregistered_limit;

    /*
     * These two flags cannot be set with the others in set_standard_defaults. The parameter
     * btl_fabric_flags has no names for them, so registering it would erase them from `flags`.
     */
    btl->flags |= ABI_COMPLETES_REMOTELY;
    if (mca_btl_fabric.settings.progress_thread) {
        btl->flags |= ABI_HAS_PROGRESS_THREAD;
        *ompi.opal_uses_threads = true;
    }
    if (properties.shm_file != NULL) {
        abi_remove_at_exit(properties.shm_file);
    }
    mca_btl_fabric_watch_for_closing_barrier();
    abi_devices_open();
    mca_btl_fabric_send_open();
    mca_btl_fabric_rdma_open();
    mca_btl_fabric_registration_open(properties.costly_registration);
}

/*
 * Opens the agent without a transport, as the doctor and the reports need none. A job that is
 * `on_standby` always gets the agent. A job that has turned fabric off with btl_fabric_unasked=0
 * gets it only if it asks for a report.
 */
static void open_agent_alone(void)
{
    struct fab_text error;

    if (!mca_btl_fabric.on_standby && !mca_btl_fabric_wants_reports()) {
        return;
    }
    if (mca_btl_fabric_job_is_on_one_host() || mca_btl_fabric_follow_btl_tcp(&error)) {
        mca_btl_fabric.has_only_agent = true;
        (void) mca_btl_fabric_agent_open();
    } else {
        mca_btl_fabric_warning("agent", "this job gets no reports: %s", error.chars);
    }
}

static struct abi_btl *start(void)
{
    struct fab_text error;

    describe_process();
    mca_btl_fabric_count_session();
    mca_btl_fabric_check_spelling("btl_fabric_");
    fab_text_clear(&error);
    if (!mca_btl_fabric_read_params(&error)) {
        refuse_to_start(&error);
        return NULL;
    }
    if (mca_btl_fabric.process.unasked && reason_to_stay_out() != NULL) {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES,
                "not used: %s, and the btl parameter does not name fabric", reason_to_stay_out());
        open_agent_alone();
        return NULL;
    }
    if (is_needless()) {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES,
                "not used: the job is on one host, which Open MPI's shared memory serves");
        mca_btl_fabric.on_standby = true;
        open_agent_alone();
        return NULL;
    }
    if (!check_ompi(&error) || !mca_btl_fabric_follow_btl_tcp(&error) || !open_transport(&error)) {
        explain_absence(&error);
        return NULL;
    }
    open_module();
    mca_coll_fabric_offer();
    return &mca_btl_fabric.super;
}

static int reach_nobody(struct abi_btl *btl, size_t count, struct abi_proc **procs,
                        struct abi_endpoint **endpoints, struct abi_bitmap *reachable)
{
    (void) btl, (void) procs, (void) reachable;
    for (size_t i = 0; i < count; i++) {
        endpoints[i] = NULL;
    }
    return ABI_SUCCESS;
}

/*
 * The btl_register_error of placeholder_module, used only as the moment to start the agent. Only
 * ob1 calls it, and does so after the modex, when the other ranks' contacts can be looked up.
 */
static int start_agent(struct abi_btl *btl, abi_failed *callback)
{
    (void) btl, (void) callback;
    mca_btl_fabric_agent_start();
    return ABI_SUCCESS;
}

/*
 * A module that reaches no rank. It keeps the component loaded while only the agent runs. It is
 * also returned after a failed start, if this Open MPI would crash when left with no BTL.
 */
static struct abi_btl placeholder_module = {
    .component = &mca_btl_fabric_component.super,
    /* ob1 refuses to start if any BTL's eager limit is too small for ob1's header. */
    .eager_limit = FAB_PACKET_MAX,
    .add_procs = reach_nobody,
    .finalize = finalize,
    .watch_errors = start_agent,
};

static struct abi_btl **component_init(int *count, bool progress_threads, bool mpi_threads)
{
    struct abi_btl **modules = malloc(sizeof(*modules));
    fenv_t modes;

    (void) progress_threads; /* the transport always locks */
    mca_btl_fabric.thread_multiple = mpi_threads;
    *count = 0;
    if (modules == NULL) {
        return NULL;
    }
    /*
     * libfabric, its libraries and hwloc use floating point as they start. Keep that from
     * triggering the program's floating-point traps or changing its exception flags.
     */
    (void) feholdexcept(&modes);
    modules[0] = start();
    (void) fesetenv(&modes);
    mca_btl_fabric.awaits_pml &= modules[0] != NULL;
    if (modules[0] == NULL
        && (mca_btl_fabric.has_only_agent
            || (ABI_CRASHES_WITHOUT_BTL && mca_btl_fabric.requested))) {
        modules[0] = &placeholder_module;
    }
    if (modules[0] == NULL) {
        free(modules);
        return NULL;
    }
    *count = 1;
    return modules;
}

/*
 * Preserves errno, which polling an empty socket sets, because the same MPI call over btl/tcp would
 * leave errno alone.
 */
static int component_progress(void)
{
    struct fab_transport *transport = __atomic_load_n(&mca_btl_fabric.transport, __ATOMIC_ACQUIRE);
    int programs_errno;
    int events;

    fab_offer_sample(&mca_btl_fabric_sampler, false);
    if (FAB_UNLIKELY(transport == NULL
                     || (ABI_POLLS_BEFORE_WORLD && mca_btl_fabric.awaits_world))) {
        return 0;
    }
    programs_errno = errno;
    events = fab_progress(transport);
    errno = programs_errno;
    fab_offer_sample(&mca_btl_fabric_sampler, true);
    return events;
}

static bool open_local_transport(struct fab_text *error)
{
    struct fab_transport *transport;

    mca_btl_fabric.process.stays_local = true;
    if (!check_ompi(error)
        || fab_open(&mca_btl_fabric.settings, &mca_btl_fabric.process, &transport, error) != 0) {
        return false;
    }
    if (!abi_poll_always(component_progress)) {
        fab_text_set(error, "Open MPI has no room for another progress function");
        fab_close(transport);
        return false;
    }
    abi_devices_open();
    /* Other threads may be in component_progress. */
    __atomic_store_n(&mca_btl_fabric.transport, transport, __ATOMIC_RELEASE);
    return true;
}

bool mca_btl_fabric_start_for_windows(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct fab_text error;
    bool started;

    pthread_mutex_lock(&mutex);
    started = mca_btl_fabric.transport != NULL || open_local_transport(&error);
    pthread_mutex_unlock(&mutex);
    if (!started) {
        mca_btl_fabric_warning("start", "osc/fabric cannot start: %s", error.chars);
    }
    return started;
}

struct mca_btl_fabric_component mca_btl_fabric_component = {
    .super = {.base = {MCA_BTL_FABRIC_IDENTITY, .register_variables = component_register,
                       .open = component_open, .close = component_close},
              .start = component_init,
              .progress = component_progress},
    .register_in = register_in,
};
