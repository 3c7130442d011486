/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files on Open MPI's side of the plugin share. */
#ifndef MCA_BTL_FABRIC_H
#define MCA_BTL_FABRIC_H

#include "mca/compat.h"

#include <limits.h>
#include <stdatomic.h>

#include "btl_fabric/transport.h"
#include "mca/handover.h"

extern __attribute__((visibility("default"))) mca_btl_base_component_t mca_btl_fabric_component;

#pragma GCC visibility push(hidden)

/* The one module. Rails are the transport's business. */
struct mca_btl_fabric_module {
    mca_btl_base_module_t super;
    char spare[64]; /* a host that was built for CUDA has a longer module */

    struct fab_transport *transport; /* NULL outside btl_init and btl_finalize */
    struct fab_peer *self;
    mca_btl_base_module_error_cb_fn_t error_callback; /* NULL unless ob1 is the PML */
    bool requested;                                   /* the btl parameter names fabric */
    bool awaits_pml;                                  /* on rank 0, until ob1 takes the module */
    bool in_background;                               /* the progress thread runs callbacks */
    bool thread_multiple;                             /* the job asked for MPI_THREAD_MULTIPLE */
    atomic_bool has_procs;                            /* btl_add_procs has been called */
    atomic_bool ending;                               /* the launcher is to end the job */
    int host_release;                                 /* the last number of its version */
    const volatile int32_t *mpi_state;                /* NULL if MPI_Finalize has no barrier */
    struct fab_host host;
    struct fab_settings settings;
    char host_name[256]; /* these two are copies, since 5.0 frees its own before btl_finalize */
    char session_folder[PATH_MAX];
};

extern struct mca_btl_fabric_module mca_btl_fabric;

/* An endpoint is the transport's peer under another name. */
typedef struct mca_btl_base_endpoint_t mca_btl_fabric_endpoint_t;

static inline struct fab_peer *mca_btl_fabric_peer(mca_btl_fabric_endpoint_t *endpoint)
{
    TAKE_OVER(endpoint);
    return (struct fab_peer *) endpoint;
}

static inline mca_btl_fabric_endpoint_t *mca_btl_fabric_endpoint(struct fab_peer *peer)
{
    return (mca_btl_fabric_endpoint_t *) peer;
}

/* A registration handle is a region, of which the host copies the first member to peers. */
static inline struct fab_region *mca_btl_fabric_region(mca_btl_base_registration_handle_t *handle)
{
    TAKE_OVER(handle);
    return (struct fab_region *) handle;
}

static_assert(offsetof(struct fab_region, handle) == 0, "a region starts with its handle");

/* component.c */

void mca_btl_fabric_run_in_background(bool running);

/* symbols.c */

/* `caller` is an address within Open MPI's library. Returns a name that it lacks, or NULL. */
const char *mca_btl_fabric_bind_symbols(const void *caller);
/* `fallback` is a handle from dlopen, or NULL. */
void *mca_btl_fabric_find_symbol(void *fallback, const char *name);
/* Falls back on the library that holds `address`. */
void *mca_btl_fabric_find_symbol_beside(const void *address, const char *name);

/* series.c */

/* Comes before any other use of Open MPI. `caller` is an address within its library. */
bool mca_btl_fabric_fits_host(const void *caller);
int mca_btl_fabric_host_release(void);

/* libfabric.c */

/* Comes before any use of libfabric. */
bool mca_btl_fabric_load_libfabric(struct fab_text *error);

/* params.c */

void mca_btl_fabric_register_params(void);
bool mca_btl_fabric_read_params(struct fab_text *error);
void mca_btl_fabric_choose_eager_limit(bool only_shm, bool only_sockets);
bool mca_btl_fabric_param_is_default(const char *name);
/* The storage of one of Open MPI's own variables, or NULL if it has no such variable. */
const void *mca_btl_fabric_host_param(const char *full_name);
/* Whether a framework's parameter lists the component, among those to use or those to exclude. */
bool mca_btl_fabric_is_listed(const char *framework, const char *component, bool excluded);

/* site.c */

/* Adds to the settings what the site allows btl/tcp. */
bool mca_btl_fabric_follow_btl_tcp(struct fab_text *error);

/* spelling.c */

void mca_btl_fabric_check_spelling(void);

/* messages.c. Of the messages on one topic, each host prints the first. */

void mca_btl_fabric_error(const char *topic, const char *format, ...) FAB_PRINTF(2, 3);
void mca_btl_fabric_warning(const char *topic, const char *format, ...) FAB_PRINTF(2, 3);

/* report.c */

void mca_btl_fabric_register_pvars(void);
void mca_btl_fabric_report_routes(void);
/* Keeps the counters for MPI_T, and prints them if the report is on. */
void mca_btl_fabric_report_totals(void);

/* procs.c */

void mca_btl_fabric_count_session(void);
bool mca_btl_fabric_publish(void);
int mca_btl_fabric_add_procs(mca_btl_base_module_t *btl, size_t count, opal_proc_t **procs,
                             mca_btl_fabric_endpoint_t **endpoints, opal_bitmap_t *reachable);
int mca_btl_fabric_del_procs(mca_btl_base_module_t *btl, size_t count, opal_proc_t **procs,
                             mca_btl_fabric_endpoint_t **endpoints);
void mca_btl_fabric_peer_failed(void *context, struct fab_peer *peer);

/* failure.c */

/* Ends the job, unless the host can go on without `lost`. That may be NULL. */
void mca_btl_fabric_raise(opal_proc_t *lost);
/* Asks the launcher to. This returns, and the process may run for some seconds more. */
void mca_btl_fabric_end_job(void);

/* windows.c */

void mca_btl_fabric_offer_windows(void);

/* osc_guard.c */

void mca_btl_fabric_guard_osc_rdma(void);

/* send.c */

void mca_btl_fabric_send_open(void);
void mca_btl_fabric_send_close(void);
mca_btl_base_descriptor_t *mca_btl_fabric_alloc(mca_btl_base_module_t *btl,
                                                mca_btl_fabric_endpoint_t *endpoint, uint8_t order,
                                                size_t size, uint32_t flags);
int mca_btl_fabric_free(mca_btl_base_module_t *btl, mca_btl_base_descriptor_t *descriptor);
mca_btl_base_descriptor_t *mca_btl_fabric_prepare_src(mca_btl_base_module_t *btl,
                                                      mca_btl_fabric_endpoint_t *endpoint,
                                                      opal_convertor_t *convertor, uint8_t order,
                                                      size_t reserve, size_t *size, uint32_t flags);
int mca_btl_fabric_send(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                        mca_btl_base_descriptor_t *descriptor, mca_btl_base_tag_t tag);
int mca_btl_fabric_sendi(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                         opal_convertor_t *convertor, void *header, size_t header_size,
                         size_t payload_size, uint8_t order, uint32_t flags, mca_btl_base_tag_t tag,
                         mca_btl_base_descriptor_t **descriptor);
void mca_btl_fabric_receive(void *context, struct fab_peer *peer, uint8_t tag, void *data,
                            size_t length);

/* monitor.c */

/* Comes before any domain is opened. */
void mca_btl_fabric_monitor_open(void);
void mca_btl_fabric_monitor_close(void);
/* False if no cache can be kept, since the release of memory cannot be seen. */
bool mca_btl_fabric_hook_memory(void);
/* Whether the hooks would see the release of this memory. */
bool mca_btl_fabric_is_watched(const void *base);

/* registration.c */

/* Stands for every local buffer on a device. Those are copied, and never registered. */
extern struct fab_region mca_btl_fabric_device_region;

void mca_btl_fabric_registration_open(bool cached);
void mca_btl_fabric_registration_drop_cache(void);
void mca_btl_fabric_registration_close(void);
mca_btl_base_registration_handle_t *mca_btl_fabric_register_mem(mca_btl_base_module_t *btl,
                                                                mca_btl_fabric_endpoint_t *endpoint,
                                                                void *base, size_t size,
                                                                uint32_t flags);
int mca_btl_fabric_deregister_mem(mca_btl_base_module_t *btl,
                                  mca_btl_base_registration_handle_t *handle);

/* rdma.c */

void mca_btl_fabric_rdma_open(void);
void mca_btl_fabric_rdma_close(void);
int mca_btl_fabric_put(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint, void *local,
                       uint64_t remote, mca_btl_base_registration_handle_t *local_handle,
                       mca_btl_base_registration_handle_t *remote_handle, size_t size, int flags,
                       int order, mca_btl_base_rdma_completion_fn_t callback, void *context,
                       void *data);
int mca_btl_fabric_get(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint, void *local,
                       uint64_t remote, mca_btl_base_registration_handle_t *local_handle,
                       mca_btl_base_registration_handle_t *remote_handle, size_t size, int flags,
                       int order, mca_btl_base_rdma_completion_fn_t callback, void *context,
                       void *data);
int mca_btl_fabric_atomic_op(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                             uint64_t remote, mca_btl_base_registration_handle_t *remote_handle,
                             mca_btl_base_atomic_op_t op, uint64_t operand, int flags, int order,
                             mca_btl_base_rdma_completion_fn_t callback, void *context, void *data);
int mca_btl_fabric_atomic_fop(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                              void *local, uint64_t remote,
                              mca_btl_base_registration_handle_t *local_handle,
                              mca_btl_base_registration_handle_t *remote_handle,
                              mca_btl_base_atomic_op_t op, uint64_t operand, int flags, int order,
                              mca_btl_base_rdma_completion_fn_t callback, void *context,
                              void *data);
int mca_btl_fabric_atomic_cswap(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                                void *local, uint64_t remote,
                                mca_btl_base_registration_handle_t *local_handle,
                                mca_btl_base_registration_handle_t *remote_handle, uint64_t compare,
                                uint64_t value, int flags, int order,
                                mca_btl_base_rdma_completion_fn_t callback, void *context,
                                void *data);

#pragma GCC visibility pop

#endif
