/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A channel over a bare software provider of libfabric, on the kind of endpoint that the plugin
 * uses there: connectionless on shm, connected on the others. MPI only passes the addresses.
 */
#include "test/bench/bench.h"

#include <netdb.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <string.h>
#include <unistd.h>

#define MUST(call) must(call, #call)

enum {
    ADDRESS_SIZE = 256,
    MOST_OBJECTS = 8
};

static struct fid_fabric *fabric;
static struct fid_domain *domain;
static struct fid_cq *completions;
static struct fid_ep *endpoint;
static fi_addr_t destination = FI_ADDR_UNSPEC;
static size_t inject_size;
static long pending;

/* The libfabric objects, in the order in which they were opened. */
static struct fid *objects[MOST_OBJECTS];
static size_t object_count;

static ssize_t must(ssize_t result, const char *call)
{
    if (result < 0) {
        fail("%.*s: %s", (int) strcspn(call, "("), call, fi_strerror((int) -result));
    }
    return result;
}

static void poll_completions(void)
{
    struct fi_cq_entry entries[WINDOW];
    ssize_t count = fi_cq_read(completions, entries, WINDOW);

    if (count != -FI_EAGAIN) {
        pending -= must(count, "fi_cq_read");
    }
}

static bool is_posted(ssize_t result, const char *call)
{
    if (result == -FI_EAGAIN) {
        poll_completions();
        return false;
    }
    must(result, call);
    return true;
}

static void wait_for(int count)
{
    for (pending += count; pending > 0;) {
        poll_completions();
    }
}

static void send_messages(const void *buffer, size_t bytes, int count)
{
    bool inject = bytes <= inject_size;

    for (int sent = 0; sent < count;) {
        sent += inject ? is_posted(fi_inject(endpoint, buffer, bytes, destination), "fi_inject")
                       : is_posted(fi_send(endpoint, buffer, bytes, NULL, destination, NULL),
                                   "fi_send");
    }
    wait_for(inject ? 0 : count);
}

static void receive_messages(void *buffer, size_t bytes, int count)
{
    for (int posted = 0; posted < count;) {
        posted +=
            is_posted(fi_recv(endpoint, buffer, bytes, NULL, FI_ADDR_UNSPEC, NULL), "fi_recv");
    }
    wait_for(count);
}

static void close_objects(void)
{
    while (object_count > 0) {
        MUST(fi_close(objects[--object_count]));
    }
}

static struct fi_info *find_provider(const char *provider, bool connected)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info = NULL;
    char host[NI_MAXHOST];

    if (!hints || gethostname(host, sizeof(host)) != 0) {
        fail("cannot ask for a provider");
    }
    hints->caps = FI_MSG;
    hints->ep_attr->type = connected ? FI_EP_MSG : FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = strdup(provider);
    MUST(fi_getinfo(FI_VERSION(1, 17), connected ? host : NULL, NULL, connected ? FI_SOURCE : 0,
                    hints, &info));
    fi_freeinfo(hints);
    return info;
}

/* `directory` is an event queue or an address vector. */
static void open_endpoint(struct fi_info *info, struct fid *directory)
{
    MUST(fi_endpoint(domain, info, &endpoint, NULL));
    objects[object_count++] = &endpoint->fid;
    MUST(fi_ep_bind(endpoint, directory, 0));
    MUST(fi_ep_bind(endpoint, &completions->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_enable(endpoint));
}

static struct fi_info *await_event(struct fid_eq *events, uint32_t wanted)
{
    union {
        struct fi_eq_cm_entry entry;
        char with_private_data[1024];
    } buffer;
    uint32_t event = 0;
    ssize_t result = -FI_EAGAIN;

    while (result == -FI_EAGAIN) {
        result = fi_eq_read(events, &event, &buffer, sizeof(buffer), 0);
    }
    must(result, "fi_eq_read");
    if (event != wanted) {
        fail("unexpected connection event %u", event);
    }
    return buffer.entry.info;
}

static void open_connected(struct fi_info *info)
{
    struct fi_eq_attr attributes = {.wait_obj = FI_WAIT_NONE};
    struct fid_eq *events = NULL;
    struct fid_pep *listener = NULL;
    char address[ADDRESS_SIZE] = {0};
    size_t length = sizeof(address);

    MUST(fi_eq_open(fabric, &attributes, &events, NULL));
    objects[object_count++] = &events->fid;
    if (rank == 0) {
        MUST(fi_passive_ep(fabric, info, &listener, NULL));
        objects[object_count++] = &listener->fid;
        MUST(fi_pep_bind(listener, &events->fid, 0));
        MUST(fi_listen(listener));
        MUST(fi_getname(&listener->fid, address, &length));
    }
    MPI_Bcast(address, sizeof(address), MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        struct fi_info *request = await_event(events, FI_CONNREQ);

        open_endpoint(request, &events->fid);
        MUST(fi_accept(endpoint, NULL, 0));
        fi_freeinfo(request);
    } else {
        open_endpoint(info, &events->fid);
        MUST(fi_connect(endpoint, address, NULL, 0));
    }
    await_event(events, FI_CONNECTED);
}

static void open_connectionless(struct fi_info *info)
{
    struct fi_av_attr attributes = {.type = FI_AV_TABLE};
    struct fid_av *addresses = NULL;
    char address[ADDRESS_SIZE] = {0};
    size_t length = sizeof(address);

    MUST(fi_av_open(domain, &attributes, &addresses, NULL));
    objects[object_count++] = &addresses->fid;
    open_endpoint(info, &addresses->fid);
    MUST(fi_getname(&endpoint->fid, address, &length));
    MPI_Sendrecv_replace(address, sizeof(address), MPI_BYTE, peer, 0, peer, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MUST(fi_av_insert(addresses, address, 1, &destination, 0, NULL));
}

const struct channel *provider_channel(const char *provider)
{
    static const struct channel channel = {send_messages, receive_messages, close_objects};
    struct fi_cq_attr attributes = {.format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_NONE};
    bool connected = strcmp(provider, "shm") != 0;
    struct fi_info *info = find_provider(provider, connected);

    inject_size = info->tx_attr->inject_size;
    MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
    objects[object_count++] = &fabric->fid;
    MUST(fi_domain(fabric, info, &domain, NULL));
    objects[object_count++] = &domain->fid;
    MUST(fi_cq_open(domain, &attributes, &completions, NULL));
    objects[object_count++] = &completions->fid;
    if (connected) {
        open_connected(info);
    } else {
        open_connectionless(info);
    }
    fi_freeinfo(info);
    return &channel;
}
