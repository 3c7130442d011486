/* SPDX-License-Identifier: BSD-3-Clause */
/* Connects, accepts, and hears of lost connections. */
#include "btl_fabric/link/connected.h"

#include <rdma/fi_cm.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/peer/handshake.h"
#include "btl_fabric/engine/completions.h"
#include "btl_fabric/provider/sockets.h"

enum {
    EVENTS_PER_POLL = 64,
    PRIVATE_DATA_MAX = 512, /* more than any provider carries, for a stranger may send it */
};

static int open_endpoint(struct fab_link *link, struct fi_info *info)
{
    struct fab_domain *domain = link->domain;
    struct fid_ep *endpoint = NULL;
    int status;

    info->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
    status = fi_endpoint(domain->handle, info, &endpoint, link);
    if (status != 0) {
        return status;
    }
    link->endpoint = endpoint;
    status = fi_ep_bind(endpoint, &domain->events->fid, 0);
    if (status == 0) {
        status = fi_ep_bind(endpoint, &domain->receiver->fid, 0);
    }
    if (status == 0) {
        status = fi_ep_bind(endpoint, &domain->completions->fid, FI_TRANSMIT | FI_RECV);
    }
    return status == 0 ? fi_enable(endpoint) : status;
}

int fab_connected_call(struct fab_link *link, const void *address, size_t length)
{
    struct fi_info *info = fi_dupinfo(link->rail->nic.info);
    int descriptor = fab_next_descriptor();
    int status = -FI_ENOMEM;

    if (info == NULL) {
        return status;
    }
    /* verbs resolves the route when the endpoint opens, and ignores fi_connect's address. */
    free(info->dest_addr);
    info->dest_addr = calloc(1, FAB_ADDRESS_MAX);
    info->dest_addrlen = length;
    if (info->dest_addr != NULL) {
        memcpy(info->dest_addr, address, length);
        status = open_endpoint(link, info);
    }
    if (status == 0 && !link->domain->transport->settings.system_congestion) {
        fab_avoid_pacing(&link->endpoint->fid, descriptor);
    }
    if (status == 0) {
        status = fi_connect(link->endpoint, info->dest_addr, &link->hello, sizeof(link->hello));
    }
    fi_freeinfo(info);
    return status;
}

static void answer_call(struct fi_eq_cm_entry *request, size_t length)
{
    struct fab_rail *rail = request->fid->context;
    struct fab_wire_hello answer;
    struct fab_link *link = fab_admit(rail, request->data, length, &answer);
    int status = 0;

    if (link != NULL) {
        status = open_endpoint(link, request->info);
        if (status == 0) {
            status = fi_accept(link->endpoint, &answer, sizeof(answer));
        }
        answer.verdict = FAB_BUSY;
    }
    if (link == NULL || link->endpoint == NULL) {
        (void) fi_reject(rail->listener, request->info->handle, &answer, sizeof(answer));
    }
    if (status != 0) {
        fab_link_break(link, status);
    }
    fi_freeinfo(request->info);
}

static void hear_event(struct fab_domain *domain, uint32_t event, struct fi_eq_cm_entry *entry,
                       size_t length)
{
    struct fab_link *link = entry->fid->context;

    if (event == FI_CONNREQ) {
        answer_call(entry, length);
    } else if (event == FI_SHUTDOWN) {
        /* A goodbye may be among the last packets. */
        fab_drain_completions(domain);
        fab_link_break(link, -FI_ECONNRESET);
    } else if (event == FI_CONNECTED && link->state == FAB_LINK_CONNECTING) {
        fab_hear_answer(link, entry->data, length);
    } else if (event == FI_CONNECTED && link->state == FAB_LINK_ACCEPTING) {
        fab_link_up(link);
    }
}

static void hear_error(struct fab_domain *domain)
{
    uint8_t data[PRIVATE_DATA_MAX];
    struct fi_eq_err_entry error = {.err_data = data, .err_data_size = sizeof(data)};
    struct fab_link *link;

    if (fi_eq_readerr(domain->events, &error, 0) < 0 || error.fid == NULL
        || error.fid->fclass != FI_CLASS_EP) {
        return;
    }
    link = error.fid->context;
    if (link->state == FAB_LINK_CONNECTING && error.err == FI_ECONNREFUSED && error.err_data != NULL
        && error.err_data_size >= sizeof(struct fab_wire_hello)
        && ((const struct fab_wire_hello *) error.err_data)->verdict != FAB_ACCEPTED) {
        fab_hear_answer(link, error.err_data, error.err_data_size);
    } else {
        fab_link_break(link, error.err > 0 ? -error.err : -FI_ECONNABORTED);
    }
}

int fab_connected_poll(struct fab_domain *domain)
{
    alignas(struct fi_eq_cm_entry) uint8_t bytes[sizeof(struct fi_eq_cm_entry) + PRIVATE_DATA_MAX];
    struct fi_eq_cm_entry *entry = (void *) bytes;
    int count = 0;

    for (; count < EVENTS_PER_POLL; count++) {
        uint32_t event = 0;
        ssize_t size = fi_eq_read(domain->events, &event, bytes, sizeof(bytes), 0);

        if (size == -FI_EAVAIL) {
            hear_error(domain);
        } else if (size >= (ssize_t) sizeof(*entry)) {
            hear_event(domain, event, entry, (size_t) size - sizeof(*entry));
        } else {
            break;
        }
    }
    return count;
}
