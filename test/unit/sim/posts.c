/* SPDX-License-Identifier: BSD-3-Clause */
/* Simulated sends, receives, reads and writes: checks each, and turns it into a parcel. */
#include <string.h>

#include "test/unit/sim/objects.h"

static int refusal(const struct endpoint *endpoint)
{
    int status = sim_fault();

    SIM_REQUIRE(endpoint->state != ENDPOINT_CLOSED);
    if (status != 0) {
        return status;
    }
    return sim_chance(network.busy_percent) ? -FI_EAGAIN : 0;
}

static int admit(const struct endpoint *endpoint, size_t length)
{
    SIM_REQUIRE(length <= endpoint->provider->message_limit);
    SIM_REQUIRE(endpoint->state >= ENDPOINT_UP);
    if (network.refused_from > 0 && length >= network.refused_from) {
        return -FI_EAGAIN;
    }
    return endpoint->state == ENDPOINT_BROKEN ? -FI_ENOTCONN : refusal(endpoint);
}

static void post(struct endpoint *endpoint, fi_addr_t address, struct parcel *parcel, void *context)
{
    struct endpoint *to = endpoint->far_end;

    if (!endpoint->provider->connected) {
        SIM_REQUIRE(address < endpoint->vector->count);
        to = endpoint->vector->entries[address];
    }
    SIM_REQUIRE(to != NULL);
    parcel->origin = endpoint;
    if (context != NULL) {
        claim_context(context);
        parcel->context = context;
        parcel->departed = false;
        fab_list_append(&endpoint->posts, &parcel->on_origin);
        endpoint->post_count++;
        SIM_REQUIRE(endpoint->post_count <= endpoint->provider->queue_size);
    }
    dispatch(endpoint, to, parcel);
}

static ssize_t post_scatter(struct fid_ep *ep, const struct iovec *parts, void **descriptors,
                            size_t count, fi_addr_t source, void *context)
{
    struct endpoint *endpoint = (struct endpoint *) ep;
    struct receive receive = {.context = context};
    int status = refusal(endpoint);

    if (status != 0) {
        return status;
    }
    SIM_REQUIRE(count <= FAB_COUNT(receive.parts) && endpoint->receiver == endpoint);
    for (size_t i = 0; i < count; i++) {
        check_local(endpoint->domain, &parts[i], descriptors != NULL ? descriptors[i] : NULL,
                    FI_RECV);
        receive.parts[i] = parts[i];
    }
    claim_context(context);
    SIM_REQUIRE(endpoint->receive_count < RECEIVES_MAX);
    endpoint->receives[(endpoint->first_receive + endpoint->receive_count++) % RECEIVES_MAX] =
        receive;
    return 0;
}

static ssize_t post_receive(struct fid_ep *ep, void *bytes, size_t length, void *descriptor,
                            fi_addr_t source, void *context)
{
    return post_scatter(ep, &(struct iovec){bytes, length}, &descriptor, 1, source, context);
}

static struct receive take_receive(struct endpoint *receiver)
{
    SIM_REQUIRE(receiver->receive_count > 0);
    receiver->receive_count--;
    return receiver->receives[receiver->first_receive++ % RECEIVES_MAX];
}

void fill_receive(struct endpoint *receiver, struct queue *completions, const void *bytes,
                  size_t length)
{
    struct receive receive = take_receive(receiver);
    size_t taken = 0;

    for (size_t i = 0; i < FAB_COUNT(receive.parts) && receive.parts[i].iov_len > 0; i++) {
        uint8_t *start = receive.parts[i].iov_base;
        size_t part = fab_min(length - taken, receive.parts[i].iov_len);

        sim_unfence(start, part);
        memcpy(start, (const uint8_t *) bytes + taken, part);
        sim_fence(start + part, receive.parts[i].iov_len - part);
        taken += part;
    }
    SIM_REQUIRE(taken == length);
    add_completion(completions, receive.context, length, 0);
}

void cancel_receives(struct endpoint *endpoint, int error)
{
    while (is_stream(endpoint) && endpoint->receive_count > 0) {
        add_completion(endpoint->completions, take_receive(endpoint).context, 0, error);
    }
}

static ssize_t post_gather(struct fid_ep *ep, const struct iovec *parts, void **descriptors,
                           size_t count, fi_addr_t address, void *context)
{
    struct endpoint *endpoint = (struct endpoint *) ep;
    size_t length = 0;
    struct parcel *parcel;
    int status;

    for (size_t i = 0; i < count; i++) {
        length += parts[i].iov_len;
    }
    status = admit(endpoint, length);
    if (status != 0) {
        return status;
    }
    parcel = new_parcel(PARCEL_SEND, NULL, length);
    SIM_REQUIRE(count <= fab_min(endpoint->provider->iov_limit, FAB_COUNT(parcel->local)));
    for (size_t i = 0; i < count; i++) {
        check_local(endpoint->domain, &parts[i], descriptors != NULL ? descriptors[i] : NULL,
                    FI_SEND);
        parcel->local[i] = parts[i];
    }
    parcel->completes_on_departure = true;
    post(endpoint, address, parcel, context);
    return 0;
}

static ssize_t post_send(struct fid_ep *ep, const void *bytes, size_t length, void *descriptor,
                         fi_addr_t address, void *context)
{
    return post_gather(ep, &(struct iovec){(void *) bytes, length}, &descriptor, 1, address,
                       context);
}

static unsigned copies_of(const struct endpoint *endpoint, size_t length)
{
    if (endpoint->provider != &sim_udp) {
        return 1;
    }
    network.longest_datagram = fab_max(network.longest_datagram, length);
    if (sim_chance(network.lost_percent)
        || (network.lost_from > 0 && length >= network.lost_from)) {
        return 0;
    }
    return 1 + sim_chance(network.doubled_percent);
}

static ssize_t post_inject(struct fid_ep *ep, const void *bytes, size_t length, fi_addr_t address)
{
    struct endpoint *endpoint = (struct endpoint *) ep;
    int status = admit(endpoint, length);

    SIM_REQUIRE(length <= endpoint->provider->inject_size);
    for (unsigned n = status == 0 ? copies_of(endpoint, length) : 0; n > 0; n--) {
        post(endpoint, address, new_parcel(PARCEL_SEND, bytes, length), NULL);
    }
    return status;
}

static ssize_t post_access(struct endpoint *endpoint, const struct fi_msg_rma *message,
                           enum parcel_kind kind, bool completes_on_departure)
{
    size_t length = 0;
    struct parcel *parcel;
    int status;

    SIM_REQUIRE(message->iov_count == message->rma_iov_count
                && message->iov_count <= endpoint->provider->iov_limit);
    for (size_t i = 0; i < message->iov_count; i++) {
        length += message->msg_iov[i].iov_len;
    }
    status = admit(endpoint, length);
    if (status != 0) {
        return status;
    }
    parcel = new_parcel(kind, NULL, length);
    parcel->range_count = message->iov_count;
    for (size_t i = 0; i < message->iov_count; i++) {
        SIM_REQUIRE(message->msg_iov[i].iov_len == message->rma_iov[i].len);
        check_local(endpoint->domain, &message->msg_iov[i], message->desc[i],
                    kind == PARCEL_READ ? FI_READ : FI_WRITE);
        parcel->local[i] = message->msg_iov[i];
        parcel->remote[i] = message->rma_iov[i];
    }
    parcel->access = kind == PARCEL_READ ? FI_REMOTE_READ : FI_REMOTE_WRITE;
    parcel->completes_on_departure = completes_on_departure;
    post(endpoint, message->addr, parcel, message->context);
    return 0;
}

static ssize_t post_read(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
    return post_access((struct endpoint *) ep, message, PARCEL_READ, false);
}

static ssize_t post_write(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
    struct endpoint *endpoint = (struct endpoint *) ep;
    bool waits =
        endpoint->provider == &sim_shm
        || ((flags & FI_DELIVERY_COMPLETE) != 0 && !endpoint->provider->completes_writes_early);

    return post_access(endpoint, message, PARCEL_WRITE, !waits);
}

struct fi_ops_msg message_ops = {.recv = post_receive,
                                 .recvv = post_scatter,
                                 .send = post_send,
                                 .sendv = post_gather,
                                 .inject = post_inject};
struct fi_ops_rma rma_ops = {.readmsg = post_read, .writemsg = post_write};
