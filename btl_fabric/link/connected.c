/* SPDX-License-Identifier: BSD-3-Clause */
/* Links that are connections (FI_EP_MSG). The hellos travel as the connection's private data. */
#include <rdma/fi_cm.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/link/link.h"
#include "btl_fabric/provider/sockets.h"

/* More private data than any provider carries, since an unknown sender may use all there is. */
enum {
    PRIVATE_DATA_MAX = 512
};

static int open_endpoint(struct fab_link *link, struct fi_info *info)
{
    struct fab_domain *domain = link->domain;
    /*
     * A stream has a receive queue of its own, so that it can stall without holding up other links.
     */
    bool shares_receives = link->role != FAB_LINK_STREAM;
    struct fid_ep *endpoint = NULL;
    int status;

    info->ep_attr->rx_ctx_cnt = shares_receives ? FI_SHARED_CONTEXT : 1;
    status = fi_endpoint(domain->handle, info, &endpoint, link);
    if (status != 0) {
        return status;
    }
    link->endpoint = endpoint;
    status = fi_ep_bind(endpoint, &domain->events->fid, 0);
    if (status == 0 && shares_receives) {
        status = fi_ep_bind(endpoint, &domain->receiver->fid, 0);
    }
    if (status == 0) {
        status = fi_ep_bind(endpoint, &domain->completions->fid, FI_TRANSMIT | FI_RECV);
    }
    return status == 0 ? fi_enable(endpoint) : status;
}

static int connect_to(struct fab_link *link, const void *address, size_t length)
{
    struct fi_info *info = fi_dupinfo(link->rail->nic.info);
    int descriptor = fab_next_descriptor();
    int status = -FI_ENOMEM;

    if (info == NULL) {
        return status;
    }
    link->socket.descriptor = descriptor;
    /* verbs resolves the route when the endpoint opens, and ignores fi_connect's address. */
    free(info->dest_addr);
    info->dest_addr = calloc(1, FAB_ADDRESS_MAX);
    info->dest_addrlen = length;
    if (info->dest_addr != NULL) {
        memcpy(info->dest_addr, address, length);
        status = open_endpoint(link, info);
    }
    /* A socket that has once been connected with BBR stays paced, so choose before that. */
    if (status == 0 && link->role == FAB_LINK_STREAM
        && fab_is_socket_of(&link->endpoint->fid, descriptor)) {
        fab_link_choose_congestion_control(link);
    }
    if (status == 0) {
        status = fi_connect(link->endpoint, info->dest_addr, &link->hello, sizeof(link->hello));
    }
    fi_freeinfo(info);
    return status;
}

static void reject_request(struct fab_links *links, const struct fab_link_event *request,
                           const struct fab_wire_hello *answer)
{
    struct fi_info *info = request->requester;

    (void) links;
    (void) fi_reject(request->rail->listener, info->handle, answer, sizeof(*answer));
    fi_freeinfo(info);
}

static void accept_request(struct fab_link *link, const struct fab_link_event *request)
{
    int status = open_endpoint(link, request->requester);

    if (status == 0) {
        status = fi_accept(link->endpoint, &link->hello, sizeof(link->hello));
    }
    /* Once an endpoint has been opened for the request, closing the endpoint ends the request. */
    if (link->endpoint == NULL) {
        link->hello.verdict = FAB_BUSY;
        reject_request(link->all, request, &link->hello);
    } else {
        fi_freeinfo(request->requester);
    }
    if (status != 0) {
        fab_link_break(link, status);
    }
}

static void read_event(uint32_t type, struct fi_eq_cm_entry *entry, size_t data_length,
                       struct fab_link_event *event)
{
    fab_link_event_set_hello(event, entry->data, data_length);
    if (type == FI_CONNREQ) {
        event->type = FAB_LINK_REQUESTED;
        event->rail = entry->fid->context;
        event->requester = entry->info;
        return;
    }
    event->link = entry->fid->context;
    if (type == FI_SHUTDOWN) {
        event->type = FAB_LINK_HUNG_UP;
    } else if (type == FI_CONNECTED && event->link->state == FAB_LINK_CONNECTING) {
        event->type = FAB_LINK_ANSWERED;
    } else if (type == FI_CONNECTED && event->link->state == FAB_LINK_ACCEPTING) {
        fab_link_establish(event->link);
    }
}

/* A rejection comes as an error that carries the listener's answer. */
static void read_error(struct fab_domain *domain, struct fab_link_event *event)
{
    uint8_t data[PRIVATE_DATA_MAX];
    struct fi_eq_err_entry error = {.err_data = data, .err_data_size = sizeof(data)};

    if (fi_eq_readerr(domain->events, &error, 0) < 0 || error.fid == NULL
        || error.fid->fclass != FI_CLASS_EP) {
        return;
    }
    event->link = error.fid->context;
    fab_link_event_set_hello(event, error.err_data,
                             error.err_data != NULL ? error.err_data_size : 0);
    if (event->link->state == FAB_LINK_CONNECTING && error.err == FI_ECONNREFUSED
        && event->hello.verdict > FAB_ACCEPTED) {
        event->type = FAB_LINK_ANSWERED;
    } else {
        fab_link_break(event->link, error.err > 0 ? -error.err : -FI_ECONNABORTED);
    }
}

static bool poll_events(struct fab_domain *domain, struct fab_link_event *event)
{
    alignas(struct fi_eq_cm_entry) uint8_t bytes[sizeof(struct fi_eq_cm_entry) + PRIVATE_DATA_MAX];
    struct fi_eq_cm_entry *entry = (void *) bytes;
    uint32_t type = 0;
    ssize_t size = fi_eq_read(domain->events, &type, bytes, sizeof(bytes), 0);

    *event = (struct fab_link_event){.kind = &fab_connected_kind};
    if (size == -FI_EAVAIL) {
        read_error(domain, event);
    } else if (size >= (ssize_t) sizeof(*entry)) {
        read_event(type, entry, (size_t) size - sizeof(*entry), event);
    } else {
        return false;
    }
    return true;
}

static bool may_be_reading(struct fab_link *link)
{
    FAB_LIST_EACH (entry, &link->posts) {
        if (FAB_CONTAINER(entry, struct fab_post, on_poster)->kind == FAB_POST_RMA) {
            return link->role != FAB_LINK_STREAM;
        }
    }
    return false;
}

static void shut_down(struct fab_link *link)
{
    if (link->domain->traits->fragile_reads && link->socket.found && may_be_reading(link)) {
        fab_break_socket(link->socket.descriptor, link->domain->completions);
    }
    (void) fi_shutdown(link->endpoint, 0);
}

static void close_endpoint(struct fab_link *link)
{
    FAB_CLOSE(link->endpoint);
}

const struct fab_link_kind fab_connected_kind = {
    .endpoint_type = FI_EP_MSG,
    .replaceable = true,
    .ordered = true,
    .reports_close = true,
    .pushes_back = true,
    .rma_proves_peer = true,
    .connect = connect_to,
    .accept = accept_request,
    .reject = reject_request,
    .poll = poll_events,
    .shut_down = shut_down,
    .close_endpoint = close_endpoint,
};
