/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Connects the diagnosis agent, which answers the doctor and writes the job's reports, to Open MPI,
 * to the launcher, and to the transport if one is open.
 */
#include "mca/btl_fabric.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/client.h"
#include "btl_fabric/common/log.h"
#include "btl_fabric/diagnosis/agent.h"
#include "mca/abi/mpi.h"
#include "mca/queues.h"

enum {
    /*
     * In a job of at most this many ranks, the first rank of each host looks up every rank's
     * contact at the start. The doctor can then read that list (the roster) even if the rank is
     * stopped, by a debugger for example. In a larger job, the doctor has to ask a running rank to
     * build the list.
     */
    SMALL_JOB = 64
};

static struct fab_agent *agent;
static uint32_t job_size;
static unsigned interfaces;
static atomic_bool started;
/*
 * True if the agent was opened without a transport. Open MPI then never calls
 * mca_btl_fabric_del_procs, which is how the agent learns that PMIx is about to be shut down. A
 * later look-up would be unsafe, so contacts are looked up only in mca_btl_fabric_agent_start.
 */
static bool has_no_transport;
static struct fab_descriptors own_descriptors;
/* The transport's last known status, which is reported while its lock cannot be taken. */
static struct fab_transport_status snapshot;
static const volatile int32_t *mpi_state; /* may be NULL */

struct fab_sampler mca_btl_fabric_sampler = {
    .mpi_libraries = (const char *const[]){"mca_", "libmca_", "libmpi.", "libmpi_", "libopen-",
                                           "libopen_mpi.", "libevent", "libpmix", NULL}};

/*
 * Sizes are counted only when there is a report file. The module's receive, put and get functions
 * are then replaced with wrappers that count.
 */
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
    static int name(struct abi_btl *btl, struct abi_endpoint *endpoint, void *local,            \
                    uint64_t remote, struct abi_handle *local_handle,                           \
                    struct abi_handle *remote_handle, size_t size, int flags, int order,        \
                    abi_accessed *callback, void *context, void *data)                          \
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
        mca_btl_fabric.process.receive = count_and_receive;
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
    return !atomic_load(&started) || is_in_state(ABI_INITIALIZING);
}

/*
 * The load is atomic because, in a job on one host, the program's first window may open the
 * transport at any time.
 */
static struct fab_transport *transport_if_open(void)
{
    return __atomic_load_n(&mca_btl_fabric.transport, __ATOMIC_ACQUIRE);
}

static struct fab_traffic_check check_traffic(fab_time step)
{
    struct fab_transport *transport = transport_if_open();
    struct fab_traffic_check check =
        transport != NULL ? fab_check_traffic(transport, step) : (struct fab_traffic_check){0};

    /*
     * Claim that there is traffic during MPI_Init, so that the agent does not count the time spent
     * there as waiting for a message.
     */
    check.has_moved |= is_starting();
    check.has_sent |= is_starting();
    return check;
}

static void describe(struct fab_status *status)
{
    const struct fab_process *process = &mca_btl_fabric.process;
    struct fab_transport *transport = transport_if_open();

    if (transport != NULL) {
        fab_describe_transport(transport, job_size, &snapshot);
    }
    status->fabric = snapshot;
    status->unseen_peers = has_no_transport     ? job_size - 1
                           : process->needs_shm ? 0
                                                : process->local_size - 1;
    status->interfaces = interfaces;
    status->starting = is_starting();
    status->finalizing = is_in_state(ABI_FINALIZING);
    for (size_t i = 0; i < FAB_SIZE_CLASSES; i++) {
        status->message_sizes[i] = FAB_PEEK(message_sizes[i]);
        status->transfer_sizes[i] = FAB_PEEK(transfer_sizes[i]);
    }
}

bool mca_btl_fabric_look_up_contact(struct fab_name name, struct fab_contact *contact)
{
    size_t size = 0;
    void *found = has_no_transport && atomic_load(&started)
                      ? NULL
                      : mca_btl_fabric_look_up_extra("contact",
                                                     (struct abi_name){name.job, name.rank}, &size);
    bool fits = found != NULL && size == sizeof(*contact);

    if (fits) {
        memcpy(contact, found, size);
    }
    free(found);
    return fits;
}

bool mca_btl_fabric_wants_reports(void)
{
    return mca_btl_fabric.settings.stall_report > 0
           || mca_btl_fabric.settings.report_file[0] != '\0';
}

/*
 * Counts the interfaces that are running, except loopback. Interfaces that the settings exclude
 * count too, because the report may advise the user to allow another.
 */
static unsigned count_interfaces(void)
{
    struct ifaddrs *list = NULL;
    unsigned count = 0;

    (void) getifaddrs(&list);
    for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
        count += entry->ifa_addr != NULL && entry->ifa_addr->sa_family == AF_PACKET
                 && (entry->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
    }
    freeifaddrs(list);
    return count;
}

/* A job does not need the agent in order to run, so warn only if it has asked for a report. */
static void explain_absence(const char *cause)
{
    if (mca_btl_fabric_wants_reports()) {
        mca_btl_fabric_warning("agent", "the job's reports will lack the ranks on %s: %s",
                               mca_btl_fabric.host_name, cause);
    } else {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "btl-fabric-doctor --job is hindered: %s",
                cause);
    }
}

static bool open_agent(struct fab_transport *transport)
{
    const struct fab_process *process = &mca_btl_fabric.process;
    struct fab_ip addresses[FAB_CONTACT_ADDRESSES];
    bool spans_hosts = job_size > process->local_size;
    bool spawned = getenv("OMPI_PARENT_PORT") != NULL;
    struct fab_descriptors *descriptors =
        has_no_transport ? &own_descriptors : &fab_context_of(transport)->descriptors;
    size_t address_count = spans_hosts || (spawned && !has_no_transport)
                               ? fab_list_addresses(transport, &mca_btl_fabric.settings, addresses,
                                                    FAB_CONTACT_ADDRESSES)
                               : 0;
    const struct fab_agent_config config = {
        .process = process,
        .descriptors = descriptors,
        .sampler = &mca_btl_fabric_sampler,
        .site = {.settings = &mca_btl_fabric.settings,
                 .addresses = addresses,
                 .address_count = address_count,
                 .local_rank = process->local_rank,
                 .local_size = process->local_size},
        .network = fab_own_network(),
        .job_size = job_size,
        .program = program_invocation_short_name,
        .spawned = spawned,
        .thread_multiple = mca_btl_fabric.thread_multiple,
        .check_traffic = check_traffic,
        .read_queues = mca_btl_fabric_read_queues,
        .describe = describe,
    };
    int status = has_no_transport ? fab_descriptors_open(descriptors) : 0;

    if (status == 0) {
        status = fab_agent_open(&config, &agent);
    }
    /*
     * Charge the agent's ports to the budget of optional descriptors even if they exceed it,
     * because without them a stopped rank would be mistaken for a dead one.
     */
    descriptors->optional += (unsigned) address_count;
    if (status != 0) {
        explain_absence(strerror(-status));
    } else if (spans_hosts && fab_agent_contact(agent)->address_count == 0) {
        explain_absence("they have no port to answer on; widen the port range by one for each CPU");
    }
    return status == 0;
}

/* A rank without an agent publishes an empty contact, so that no other rank waits for the key. */
bool mca_btl_fabric_agent_open(void)
{
    static const struct fab_contact none;
    const bool *in_libmpi = abi_variable("async_mpi_finalize");

    mpi_state = in_libmpi != NULL ? abi_find_symbol(in_libmpi, "ompi_mpi_state") : NULL;
    atomic_store(&started, false);
    job_size = abi_job_size();
    has_no_transport = mca_btl_fabric.transport == NULL;
    own_descriptors.sentinel = -1;
    snapshot = (struct fab_transport_status){0};
    interfaces = mca_btl_fabric.settings.report_file[0] != '\0' ? count_interfaces() : 0;
    if (job_size > FAB_JOB_SIZE_MAX) {
        explain_absence("the job has more than 65,536 ranks");
    } else if (job_size > 0 && open_agent(mca_btl_fabric.transport)) {
        return mca_btl_fabric_publish_extra("contact", fab_agent_contact(agent), sizeof(none));
    }
    return mca_btl_fabric_publish_extra("contact", &none, sizeof(none));
}

/*
 * Whether looking up every rank's contact is cheap. It is for a small job during MPI_Init, when
 * this host already has every rank's modex data, unless the modex is fetched on demand.
 */
static bool roster_is_cheap(void)
{
    return job_size <= SMALL_JOB && is_in_state(ABI_INITIALIZING) && !abi_modex_lags()
           && abi_switch_is_on("pmix_base_collect_data");
}

void mca_btl_fabric_agent_start(void)
{
    if (agent == NULL || atomic_load(&started)) {
        return;
    }
    mca_btl_fabric_find_queues();
    /*
     * Open MPI polls a BTL without peers only in every eighth call of opal_progress, which is too
     * seldom for the reports to time waits.
     */
    if (mca_btl_fabric_wants_reports() && abi_bind_mpi()) {
        (void) abi_poll_always(mca_btl_fabric_component.super.progress);
    }
    fab_agent_start(agent, has_no_transport
                               ? mca_btl_fabric_wants_reports()
                               : mca_btl_fabric.process.local_rank == 0 && roster_is_cheap());
    atomic_store(&started, true);
}

void mca_btl_fabric_agent_finish(void)
{
    if (mca_btl_fabric.transport != NULL) {
        fab_stop_liveness_checks(mca_btl_fabric.transport);
    }
    if (agent != NULL) {
        fab_agent_finish(agent);
    }
}

void mca_btl_fabric_agent_close(void)
{
    if (agent != NULL) {
        fab_agent_close(agent);
        agent = NULL;
    }
    if (has_no_transport) {
        fab_descriptors_close(&own_descriptors);
    }
}
