/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the lookout to the transport and to the launcher, which knows every rank's contact. */
#include "mca/btl_fabric.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/client.h"
#include "btl_fabric/common/log.h"
#include "btl_fabric/lookout/lookout.h"

enum {
    /* Up to here, a host's first rank looks all contacts up at the start, in case it is stopped. */
    SMALL_JOB = 64
};

static struct fab_lookout *lookout;
static uint32_t job_size;
static atomic_bool started;
static const volatile int32_t *mpi_state; /* may be NULL */

/* Sizes are counted only for the report file, by standing in for three functions. */
static atomic_ullong message_sizes[FAB_SIZE_CLASSES];
static atomic_ullong transfer_sizes[FAB_SIZE_CLASSES];

static void count_size(atomic_ullong *sizes, const struct fab_peer *peer, size_t length)
{
    if (peer != mca_btl_fabric.self) {
        atomic_fetch_add_explicit(&sizes[fab_size_class(length)], 1, memory_order_relaxed);
    }
}

static void count_and_receive(void *context, struct fab_peer *peer, uint8_t tag, void *data,
                              size_t length)
{
    count_size(message_sizes, peer, length);
    mca_btl_fabric_receive(context, peer, tag, data, length);
}

#define COUNT_AND_TRANSFER(name, transfer)                                                      \
    static int name(struct host_btl *btl, struct host_endpoint *endpoint, void *local,          \
                    uint64_t remote, struct host_handle *local_handle,                          \
                    struct host_handle *remote_handle, size_t size, int flags, int order,       \
                    host_accessed *callback, void *context, void *data)                         \
    {                                                                                           \
        count_size(transfer_sizes, mca_btl_fabric_peer(endpoint), size);                        \
        return transfer(btl, endpoint, local, remote, local_handle, remote_handle, size, flags, \
                        order, callback, context, data);                                        \
    }

COUNT_AND_TRANSFER(count_and_put, mca_btl_fabric_put)
COUNT_AND_TRANSFER(count_and_get, mca_btl_fabric_get)

void mca_btl_fabric_count_sizes(void)
{
    for (size_t i = 0; i < FAB_SIZE_CLASSES; i++) {
        FAB_POKE(message_sizes[i], 0);
        FAB_POKE(transfer_sizes[i], 0);
    }
    if (mca_btl_fabric.settings.report_file[0] != '\0') {
        mca_btl_fabric.host.receive = count_and_receive;
        mca_btl_fabric.super.put = count_and_put;
        mca_btl_fabric.super.get = count_and_get;
    }
}

static bool is_in_state(int32_t state)
{
    return mpi_state != NULL && *mpi_state == state;
}

static bool is_starting(void)
{
    return !atomic_load(&started) || is_in_state(HOST_INITIALIZING);
}

static void take_pulse(void *transport)
{
    fab_take_pulse(transport, is_starting());
}

static void describe(void *transport, struct fab_status *status)
{
    fab_describe_rank(transport, job_size, status);
    status->starting = is_starting();
    status->finalizing = is_in_state(HOST_FINALIZING);
    for (size_t i = 0; i < FAB_SIZE_CLASSES; i++) {
        status->message_sizes[i] = FAB_PEEK(message_sizes[i]);
        status->transfer_sizes[i] = FAB_PEEK(transfer_sizes[i]);
    }
}

static size_t list_silent(void *transport, struct fab_name *names, size_t most)
{
    return fab_list_silent_peers(transport, names, most);
}

static void hold(void *transport, struct fab_name name, bool held)
{
    fab_hold_peer(transport, name, held);
}

static bool look_up(void *transport, struct fab_name name, struct fab_contact *contact)
{
    size_t size = 0;
    void *found =
        mca_btl_fabric_look_up_extra("contact", (struct host_name){name.job, name.rank}, &size);
    bool fits = found != NULL && size == sizeof(*contact);

    (void) transport;
    if (fits) {
        memcpy(contact, found, size);
    }
    free(found);
    return fits;
}

static bool is_set(const char *variable, bool otherwise)
{
    const bool *value = host_variable("%s", variable);

    return value != NULL ? *value : otherwise;
}

/* A job runs as well without the lookout, so only one that has asked for a report is told. */
static void explain_absence(const char *cause)
{
    const struct fab_settings *settings = &mca_btl_fabric.settings;

    if (settings->stall_report > 0 || settings->report_file[0] != '\0') {
        mca_btl_fabric_warning("lookout", "the job's reports will lack the ranks on %s: %s",
                               mca_btl_fabric.host_name, cause);
    } else {
        fab_log(&mca_btl_fabric.host, FAB_LOG_CHOICES, "btl-fabric-doctor --job is hindered: %s",
                cause);
    }
}

static bool open_lookout(struct fab_transport *transport)
{
    const struct fab_host *host = &mca_btl_fabric.host;
    struct fab_ip addresses[FAB_CONTACT_ADDRESSES];
    bool spans_hosts = job_size > host->local_size;
    bool spawned = getenv("OMPI_PARENT_PORT") != NULL;
    struct fab_descriptors *descriptors = &fab_context_of(transport)->descriptors;
    size_t address_count = spans_hosts || spawned
                               ? fab_list_addresses(transport, addresses, FAB_CONTACT_ADDRESSES)
                               : 0;
    const struct fab_subject subject = {
        .host = host,
        .descriptors = descriptors,
        .site = {.settings = &mca_btl_fabric.settings,
                 .addresses = addresses,
                 .address_count = address_count,
                 .local_rank = host->local_rank,
                 .local_size = host->local_size},
        .network = fab_own_network(transport),
        .job_size = job_size,
        .program = program_invocation_short_name,
        .spawned = spawned,
        .context = transport,
        .take_pulse = take_pulse,
        .describe = describe,
        .list_silent = list_silent,
        .hold = hold,
        .look_up = look_up,
    };
    int status = fab_lookout_open(&subject, &lookout);

    /* Without these ports a stopped rank would pass for a dead one, so they come first. */
    descriptors->optional += (unsigned) address_count;
    if (status != 0) {
        explain_absence(strerror(-status));
    } else if (spans_hosts && fab_lookout_contact(lookout)->address_count == 0) {
        explain_absence("they have no port to answer on; widen the port range by one for each CPU");
    }
    return status == 0;
}

/* Even a rank without a lookout publishes a contact, so that nobody waits for one. */
bool mca_btl_fabric_lookout_open(void)
{
    static const struct fab_contact none;
    const bool *in_libmpi = host_variable("async_mpi_finalize");

    mpi_state = in_libmpi != NULL ? host_find_symbol(in_libmpi, "ompi_mpi_state") : NULL;
    atomic_store(&started, false);
    job_size = host_job_size();
    fab_begin_pulses(mca_btl_fabric.transport);
    if (job_size > FAB_JOB_SIZE_MAX) {
        explain_absence("the job has more than 65,536 ranks");
    } else if (job_size > 0 && open_lookout(mca_btl_fabric.transport)) {
        return mca_btl_fabric_publish_extra("contact", fab_lookout_contact(lookout), sizeof(none));
    }
    return mca_btl_fabric_publish_extra("contact", &none, sizeof(none));
}

/* Within MPI_Init, and unless the modex is lazy, this host already has every rank's data. */
static bool roster_is_cheap(void)
{
    return job_size <= SMALL_JOB && is_in_state(HOST_INITIALIZING)
           && !is_set("pmix_base_async_modex", false) && is_set("pmix_base_collect_data", true);
}

void mca_btl_fabric_lookout_start(void)
{
    atomic_store(&started, true);
    if (lookout != NULL) {
        fab_lookout_start(lookout, mca_btl_fabric.host.local_rank == 0 && roster_is_cheap());
    }
}

void mca_btl_fabric_lookout_finish(void)
{
    if (lookout != NULL) {
        fab_lookout_finish(lookout);
    }
}

void mca_btl_fabric_lookout_close(void)
{
    if (lookout != NULL) {
        fab_lookout_close(lookout);
        lookout = NULL;
    }
}
