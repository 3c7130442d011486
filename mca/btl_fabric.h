/* SPDX-License-Identifier: BSD-3-Clause */
/* The BTL module's state, and the functions that the files on Open MPI's side share. */
#ifndef MCA_BTL_FABRIC_H
#define MCA_BTL_FABRIC_H

#include <assert.h>
#include <limits.h>
#include <stdatomic.h>

#include "btl_fabric/diagnosis/sampler.h"
#include "btl_fabric/transport.h"
#include "mca/component.h"
#include "mca/handover.h"
#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

#pragma GCC visibility push(hidden)

/* Open MPI sees a single BTL module, however many rails the transport uses. */
struct mca_btl_fabric_module {
    struct abi_btl super;

    struct fab_transport *transport; /* NULL outside btl_init and btl_finalize */
    struct fab_peer *self;
    abi_failed *error_callback; /* NULL unless ob1 is the PML */
    bool requested;             /* the btl parameter names fabric */
    /*
     * Open MPI's shared memory carries all messages of this job, which is on one host. btl_init
     * opens no transport; mca_btl_fabric_start_for_windows may open one for osc/fabric later.
     */
    bool on_standby;
    bool has_only_agent; /* the agent runs, but fabric carries no messages */
    /*
     * True on rank 0 of a job that has `requested` fabric, until ob1 calls register_error. If it is
     * still true in component_close, the job has used another PML, and gets a warning.
     */
    bool awaits_pml;
    /* No message may be delivered, because ob1 does not know MPI_COMM_WORLD yet (barriers.c). */
    bool awaits_world;
    bool in_background;                /* the progress thread runs callbacks */
    bool thread_multiple;              /* the job asked for MPI_THREAD_MULTIPLE */
    atomic_bool has_procs;             /* btl_add_procs has been called */
    atomic_bool ending;                /* the launcher has been asked to end the job */
    int ompi_release;                  /* the last number of Open MPI's version */
    const volatile int32_t *mpi_state; /* NULL if MPI_Finalize has no barrier */
    struct fab_process process;
    struct fab_settings settings;
    /*
     * host_name and session_folder are copies, as Open MPI 5.0 frees its own before btl_finalize.
     */
    char host_name[256];
    char session_folder[PATH_MAX];
};

extern struct mca_btl_fabric_module mca_btl_fabric;

static inline bool mca_btl_fabric_job_is_on_one_host(void)
{
    return abi_job_size() == mca_btl_fabric.process.local_size;
}

/* Open MPI's endpoint pointers are pointers to the transport's peers. */
static inline struct fab_peer *mca_btl_fabric_peer(struct abi_endpoint *endpoint)
{
    TAKE_OVER(endpoint);
    return (struct fab_peer *) endpoint;
}

static inline struct abi_endpoint *mca_btl_fabric_endpoint(struct fab_peer *peer)
{
    return (struct abi_endpoint *) peer;
}

/* A registration handle points to a region. Open MPI copies the region's first member to peers. */
static inline struct fab_region *mca_btl_fabric_region(struct abi_handle *handle)
{
    TAKE_OVER(handle);
    return (struct fab_region *) handle;
}

static_assert(offsetof(struct fab_region, handle) == 0, "a region starts with its handle");

/* component.c */

void mca_btl_fabric_run_in_background(bool running);

/*
 * Gives osc/fabric a transport in a job that is `on_standby`. The first call opens one without
 * libfabric, as the windows of one host need only shared memory. Returns false, with a warning, if
 * that fails. Any thread may call this function.
 */
bool mca_btl_fabric_start_for_windows(void);

/* barriers.c */

/* If MPI_Init has no barrier, sets `awaits_world` until ob1 knows MPI_COMM_WORLD. */
void mca_btl_fabric_await_world(void);
/* Call this while the MCA variables still exist. Open MPI 5.0 frees them before btl_finalize. */
void mca_btl_fabric_watch_for_closing_barrier(void);
bool mca_btl_fabric_is_behind_closing_barrier(void);

/* exit.c */

/* Call this before opening the transport, because it may change the settings. */
void mca_btl_fabric_prepare_for_exit(void);

/* kallsyms.c */

/* Between these two calls, the library that contains `function` cannot fopen /proc/kallsyms. */
void mca_btl_fabric_hide_kallsyms(const void *function);
void mca_btl_fabric_show_kallsyms(void);

/* libfabric.c */

/* Loads and initialises libfabric. Call this before any other use of libfabric. */
bool mca_btl_fabric_load_libfabric(struct fab_text *error);

/* params.c */

void mca_btl_fabric_register_params(void);
bool mca_btl_fabric_read_params(struct fab_text *error);
void mca_btl_fabric_choose_eager_limit(bool only_shm);

/* site.c */

/* Adds to the settings the interfaces and ports that the site allows btl/tcp to use. */
bool mca_btl_fabric_follow_btl_tcp(struct fab_text *error);

/* spelling.c */

/*
 * Warns of parameters that start with `prefix` and are set but do not exist. The component that
 * owns the prefix must already have registered its parameters.
 */
void mca_btl_fabric_check_spelling(const char *prefix);

/* messages.c. Each host prints only the first message on each topic. */

void mca_btl_fabric_error(const char *topic, const char *format, ...) FAB_PRINTF(2, 3);
void mca_btl_fabric_warning(const char *topic, const char *format, ...) FAB_PRINTF(2, 3);

/* report.c */

void mca_btl_fabric_register_pvars(void);
void mca_btl_fabric_report_routes(void);
/* Saves the final counters for MPI_T, and prints them if btl_fabric_report is on. */
void mca_btl_fabric_report_totals(void);

/* procs.c */

void mca_btl_fabric_count_session(void);
bool mca_btl_fabric_publish(void);
/*
 * Returns false if the process `name` does not run fabric. Otherwise sets `*peer`, to NULL if the
 * process is unreachable.
 */
bool mca_btl_fabric_find_peer(struct abi_name name, struct fab_peer **peer);
/* Publishes data in the modex beside the transport's record, under a key made from `topic`. */
bool mca_btl_fabric_publish_extra(const char *topic, const void *data, size_t size);
/* Returns what `name` has published under `topic`, which the caller frees, or NULL. */
void *mca_btl_fabric_look_up_extra(const char *topic, struct abi_name name, size_t *size);
abi_add_procs mca_btl_fabric_add_procs;
abi_del_procs mca_btl_fabric_del_procs;
void mca_btl_fabric_peer_failed(void *context, struct fab_peer *peer);

/* agent.c */

extern struct fab_sampler mca_btl_fabric_sampler;

/* Whether the job has asked for the stall report or the report file. */
bool mca_btl_fabric_wants_reports(void);
bool mca_btl_fabric_look_up_contact(struct fab_name name, struct fab_contact *contact);
/* Call this before opening the transport. */
void mca_btl_fabric_count_sizes(void);
/*
 * Call this after opening the transport, if there is one. Returns false only if the agent's contact
 * cannot be published.
 */
bool mca_btl_fabric_agent_open(void);
void mca_btl_fabric_agent_start(void);
/*
 * Completes the report file, and stops the agent and the transport from looking up contacts. Those
 * look-ups use PMIx, so call this before PMIx is shut down, which Open MPI 5.0 does before
 * btl_finalize. It may be called more than once.
 */
void mca_btl_fabric_agent_finish(void);
void mca_btl_fabric_agent_close(void);

/* failure.c */

/*
 * Reports a fatal error. That ends the job, unless Open MPI can go on without the process `lost`,
 * which may be NULL.
 */
void mca_btl_fabric_raise(struct abi_proc *lost);
/* Asks the launcher to end the job, and returns. The process may run for some seconds more. */
void mca_btl_fabric_end_job(void);

/* osc_rdma.c */

void mca_btl_fabric_guard_against_osc_rdma(void);

/* A faulty osc/rdma mistakes ranks, hangs on dynamic windows, and fetches the wrong bytes. */
static inline bool mca_btl_fabric_osc_rdma_is_faulty(void)
{
    return mca_btl_fabric.ompi_release <= ABI_LAST_FAULTY_OSC_RDMA;
}

/* send.c */

void mca_btl_fabric_send_open(void);
void mca_btl_fabric_send_close(void);
abi_alloc mca_btl_fabric_alloc;
abi_free mca_btl_fabric_free;
abi_prepare mca_btl_fabric_prepare_src;
abi_send mca_btl_fabric_send;
abi_send_now mca_btl_fabric_sendi;
void mca_btl_fabric_receive(void *context, struct fab_peer *peer, uint8_t tag, void *data,
                            size_t length);

/* monitor.c */

/* Call this before opening any libfabric domain. */
void mca_btl_fabric_monitor_open(void);
void mca_btl_fabric_monitor_close(void);
/*
 * Installs Open MPI's memory hooks. Returns false if the release of memory cannot be detected, in
 * which case registrations must not be cached.
 */
bool mca_btl_fabric_hook_memory(void);
/* Whether the memory hooks would detect the release of the memory at `base`. */
bool mca_btl_fabric_is_watched(const void *base);

/* registration.c */

/* The region of every local buffer in device memory. Such buffers are copied, not registered. */
extern struct fab_region mca_btl_fabric_device_region;

void mca_btl_fabric_registration_open(bool cached);
void mca_btl_fabric_registration_drop_cache(void);
void mca_btl_fabric_registration_close(void);
abi_register mca_btl_fabric_register_mem;
abi_deregister mca_btl_fabric_deregister_mem;

/* rdma.c */

void mca_btl_fabric_rdma_open(void);
void mca_btl_fabric_rdma_close(void);
abi_transfer mca_btl_fabric_put;
abi_transfer mca_btl_fabric_get;
abi_atomic mca_btl_fabric_atomic_op;
abi_fetch_atomic mca_btl_fabric_atomic_fop;
abi_compare_swap mca_btl_fabric_atomic_cswap;

#pragma GCC visibility pop

#endif
