/* SPDX-License-Identifier: BSD-3-Clause */
/* Simulated endpoints and their connections. */
#include <string.h>

#include "test/unit/sim/objects.h"

static struct fab_list endpoints = {&endpoints, &endpoints};

static struct endpoint *endpoint_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct endpoint, on_network);
}

static struct endpoint *new_endpoint(const struct sim_provider *provider, unsigned host,
                                     unsigned nic)
{
    struct endpoint *endpoint = sim_allocate(sizeof(*endpoint));

    *endpoint = (struct endpoint){.provider = provider, .host = host, .nic = nic};
    fab_list_init(&endpoint->posts);
    fab_list_append(&endpoints, &endpoint->on_network);
    return endpoint;
}

struct endpoint *find_endpoint(const void *address, bool of_udp)
{
    FAB_LIST_EACH (entry, &endpoints) {
        const struct address *own = &endpoint_at(entry)->address;

        if ((endpoint_at(entry)->provider == &sim_udp) == of_udp && own->length > 0
            && memcmp(own->bytes, address, own->length) == 0) {
            return endpoint_at(entry);
        }
    }
    return NULL;
}

void free_endpoints(void)
{
    FAB_LIST_EACH (entry, &endpoints) {
        sim_free(endpoint_at(entry)->receives);
        sim_free(endpoint_at(entry));
    }
    fab_list_init(&endpoints);
}

/* Connections */

static void signal_far_end(struct endpoint *endpoint, enum parcel_kind kind, const void *data,
                           size_t length)
{
    dispatch(endpoint, endpoint->far_end, new_parcel(kind, data, length));
}

static bool is_connected(const struct endpoint *endpoint)
{
    return endpoint->far_end != NULL && endpoint->state < ENDPOINT_BROKEN;
}

void break_connection(struct endpoint *endpoint, int error)
{
    if (!is_connected(endpoint)) {
        return;
    }
    if (endpoint->state == ENDPOINT_UP) {
        add_event(endpoint, FI_SHUTDOWN, NULL, 0);
    } else if (endpoint->state == ENDPOINT_CALLING) {
        add_event(endpoint, 0, NULL, 0)->error = FI_ECONNRESET;
    }
    endpoint->state = ENDPOINT_BROKEN;
    cancel_posts(endpoint, error);
    cancel_receives(endpoint, error);
    signal_far_end(endpoint, PARCEL_HANG_UP, NULL, 0);
}

static void refuse(struct endpoint *endpoint, const void *data, size_t length)
{
    endpoint->state = ENDPOINT_BROKEN;
    signal_far_end(endpoint, PARCEL_REJECT, data, length);
}

static void hear_call(struct endpoint *endpoint, const struct parcel *parcel)
{
    struct endpoint *listener = endpoint->listener;
    struct entry *entry;

    if (listener->state != ENDPOINT_UP) {
        refuse(endpoint, NULL, 0);
        return;
    }
    endpoint->state = ENDPOINT_CALLED;
    entry = add_event(listener, FI_CONNREQ, parcel->bytes, parcel->length);
    entry->info = info_for(listener->provider, listener->host, listener->nic);
    entry->info->handle = &endpoint->ep.fid;
}

void hear_signal(struct endpoint *endpoint, const struct parcel *parcel)
{
    if (parcel->kind == PARCEL_CALL) {
        hear_call(endpoint, parcel);
    } else if (parcel->kind == PARCEL_ACCEPT) {
        endpoint->state = ENDPOINT_UP;
        add_event(endpoint, FI_CONNECTED, parcel->bytes, parcel->length);
    } else if (parcel->kind == PARCEL_REJECT) {
        endpoint->state = ENDPOINT_BROKEN;
        add_event(endpoint, 0, parcel->bytes, parcel->length)->error = FI_ECONNREFUSED;
    } else {
        break_connection(endpoint, FI_ECANCELED);
    }
}

static int call(struct fid_ep *ep, const void *address, const void *data, size_t length)
{
    struct endpoint *endpoint = (struct endpoint *) ep;
    struct endpoint *listener = find_endpoint(address, false);
    int status = listener != NULL ? sim_fault() : -FI_EHOSTUNREACH;

    if (status != 0) {
        return status;
    }
    endpoint->state = ENDPOINT_CALLING;
    endpoint->far_end = new_endpoint(listener->provider, listener->host, listener->nic);
    endpoint->far_end->far_end = endpoint;
    endpoint->far_end->listener = listener;
    signal_far_end(endpoint, PARCEL_CALL, data, length);
    return 0;
}

static int accept_call(struct fid_ep *ep, const void *data, size_t length)
{
    struct endpoint *endpoint = (struct endpoint *) ep;
    int status = sim_fault();

    SIM_REQUIRE(endpoint->state == ENDPOINT_CALLED);
    if (status == 0) {
        endpoint->state = ENDPOINT_UP;
        add_event(endpoint, FI_CONNECTED, NULL, 0);
        signal_far_end(endpoint, PARCEL_ACCEPT, data, length);
    }
    return status;
}

static int reject_call(struct fid_pep *pep, fid_t handle, const void *data, size_t length)
{
    struct endpoint *endpoint = (struct endpoint *) handle;

    SIM_REQUIRE(endpoint->state == ENDPOINT_CALLED && endpoint->domain == NULL);
    refuse(endpoint, data, length);
    return 0;
}

static int shut_down(struct fid_ep *ep, uint64_t flags)
{
    break_connection((struct endpoint *) ep, FI_ECANCELED);
    return 0;
}

static bool can_be_reset(const struct endpoint *endpoint)
{
    return is_connected(endpoint)
           && (endpoint->state == ENDPOINT_UP || endpoint->state == ENDPOINT_CALLING);
}

bool sim_reset_a_connection(void)
{
    struct endpoint *victim = NULL;
    unsigned seen = 0;

    FAB_LIST_EACH (entry, &endpoints) {
        if (can_be_reset(endpoint_at(entry)) && sim_below(++seen) == 0) {
            victim = endpoint_at(entry);
        }
    }
    if (victim != NULL) {
        sim_trace("reset on host %u, NIC %u", victim->host, victim->nic);
        break_connection(victim, FI_ECONNRESET);
    }
    return victim != NULL;
}

void sim_reset_nic(unsigned host, unsigned nic)
{
    FAB_LIST_EACH (entry, &endpoints) {
        struct endpoint *endpoint = endpoint_at(entry);

        if (can_be_reset(endpoint) && endpoint->host == host && endpoint->nic == nic) {
            break_connection(endpoint, FI_EIO);
        }
    }
}

/* Opening and closing */

static int get_name(fid_t fid, void *bytes, size_t *length)
{
    const struct address *address = &((struct endpoint *) fid)->address;

    *length = address->length;
    memcpy(bytes, address->bytes, address->length);
    return sim_fault();
}

static int set_name(fid_t fid, void *bytes, size_t length)
{
    return sim_fault();
}

static int enable(struct fid *fid, int command, void *argument)
{
    struct endpoint *endpoint = (struct endpoint *) fid;
    int status = sim_fault();

    if (status == 0 && endpoint->address.length > 0) {
        endpoint->state = ENDPOINT_UP;
    }
    return status;
}

static int start_listening(struct fid_pep *pep)
{
    return enable(&pep->fid, FI_ENABLE, NULL);
}

static int bind_object(struct fid *fid, struct fid *object, uint64_t flags)
{
    struct endpoint *endpoint = (struct endpoint *) fid;
    int status = sim_fault();

    if (status != 0) {
        return status;
    }
    if (object->fclass == FI_CLASS_CQ) {
        endpoint->completions = (struct queue *) object;
    } else if (object->fclass == FI_CLASS_EQ) {
        endpoint->events = (struct queue *) object;
    } else if (object->fclass == FI_CLASS_AV) {
        endpoint->vector = (struct address_vector *) object;
    } else {
        endpoint->receiver = (struct endpoint *) object;
    }
    return 0;
}

static int close_endpoint(struct fid *fid)
{
    struct endpoint *endpoint = (struct endpoint *) fid;

    SIM_REQUIRE(endpoint->state != ENDPOINT_CLOSED);
    if (endpoint->far_end != NULL) {
        break_connection(endpoint, FI_ECANCELED);
        cancel_receives(endpoint, FI_ECANCELED);
    } else {
        cancel_posts(endpoint, FI_ECANCELED);
    }
    if (endpoint->events != NULL) {
        forget_events(endpoint);
    }
    endpoint->state = ENDPOINT_CLOSED;
    network.open_objects--;
    return 0;
}

static struct fi_ops_cm connection_ops = {.setname = set_name,
                                          .getname = get_name,
                                          .getpeer = name_far_end,
                                          .connect = call,
                                          .listen = start_listening,
                                          .accept = accept_call,
                                          .reject = reject_call,
                                          .shutdown = shut_down};

static void hand_out(struct endpoint *endpoint, size_t class, void *context)
{
    static struct fi_ops ops = {.close = close_endpoint, .bind = bind_object, .control = enable};

    endpoint->ep = (struct fid_ep){.fid = {.fclass = class, .context = context, .ops = &ops},
                                   .cm = &connection_ops,
                                   .msg = &message_ops,
                                   .rma = &rma_ops};
    network.open_objects++;
}

static struct endpoint *endpoint_for(const struct fi_info *public)
{
    const struct info *info = (const struct info *) public;

    return public->handle != NULL ? (struct endpoint *) public->handle
                                  : new_endpoint(info->provider, info->host, info->nic);
}

static void add_receives(struct endpoint *endpoint)
{
    endpoint->receiver = endpoint;
    endpoint->receives = sim_allocate(RECEIVES_MAX * sizeof(*endpoint->receives));
}

int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
                  void *context)
{
    struct endpoint *endpoint;

    if (sim_fault() != 0) {
        return sim.fault_status;
    }
    endpoint = endpoint_for(info);
    endpoint->domain = (struct domain *) domain;
    if (!endpoint->provider->connected) {
        name_endpoint(endpoint);
    }
    if (!endpoint->provider->connected || info->ep_attr->rx_ctx_cnt != FI_SHARED_CONTEXT) {
        add_receives(endpoint);
    }
    if (endpoint->provider == &sim_udp) {
        endpoint->address = ((struct info *) info)->source;
    }
    hand_out(endpoint, FI_CLASS_EP, context);
    *ep = &endpoint->ep;
    return 0;
}

int open_receiver(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **ep,
                  void *context)
{
    struct endpoint *endpoint;

    if (sim_fault() != 0) {
        return sim.fault_status;
    }
    endpoint = new_endpoint(((struct domain *) domain)->provider, 0, 0);
    endpoint->domain = (struct domain *) domain;
    add_receives(endpoint);
    hand_out(endpoint, FI_CLASS_SRX_CTX, context);
    *ep = &endpoint->ep;
    return 0;
}

int open_listener(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **pep,
                  void *context)
{
    struct endpoint *endpoint;

    if (sim_fault() != 0) {
        return sim.fault_status;
    }
    endpoint = endpoint_for(info);
    name_endpoint(endpoint);
    hand_out(endpoint, FI_CLASS_PEP, context);
    endpoint->pep.cm = &connection_ops;
    *pep = &endpoint->pep;
    return 0;
}
