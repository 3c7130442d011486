/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries parcels from one simulated endpoint to another, with the delays that `network` sets. */
#include <string.h>

#include "btl_fabric/provider/sockets.h"
#include "test/unit/sim/objects.h"

/* How much the two kernels buffer of a stream that is not being read. */
#define SOCKET_BUFFERS (2 * FAB_MIB)
#define LONGEST_STALL (500 * FAB_MILLISECOND)

/* A channel exists only while it holds parcels. */
struct channel {
    struct fab_list on_network;
    struct endpoint *from;
    struct endpoint *to;
    struct fab_list parcels;
};

struct sim_network network;

static struct fab_list channels = {&channels, &channels};

static struct channel *channel_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct channel, on_network);
}

static struct parcel *parcel_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct parcel, on_channel);
}

struct parcel *new_parcel(enum parcel_kind kind, const void *bytes, size_t length)
{
    struct parcel *parcel = sim_allocate(sizeof(*parcel) + length);

    parcel->kind = kind;
    parcel->length = length;
    parcel->departed = true;
    fab_list_init(&parcel->on_origin);
    if (bytes != NULL) {
        memcpy(parcel->bytes, bytes, length);
    }
    return parcel;
}

static void free_if_unused(struct parcel *parcel)
{
    if (fab_list_empty(&parcel->on_channel) && fab_list_empty(&parcel->on_origin)) {
        sim_free(parcel);
    }
}

static void take_off(struct parcel *parcel)
{
    fab_list_remove(&parcel->on_channel);
    free_if_unused(parcel);
}

static bool is_awaited(const struct parcel *parcel)
{
    return !fab_list_empty(&parcel->on_origin);
}

static void complete(struct parcel *parcel, int error)
{
    add_completion(parcel->origin->completions, parcel->context, 0, error);
    fab_list_remove(&parcel->on_origin);
    parcel->origin->post_count--;
}

static fab_time random_delay(void)
{
    return network.distance
           + (fab_time) sim_below(sim_chance(network.stall_percent) ? LONGEST_STALL
                                                                    : network.delay);
}

static struct channel *channel_between(struct endpoint *from, struct endpoint *to)
{
    struct channel *channel;

    FAB_LIST_EACH (entry, &channels) {
        if (channel_at(entry)->from == from && channel_at(entry)->to == to) {
            return channel_at(entry);
        }
    }
    channel = sim_allocate(sizeof(*channel));
    channel->from = from;
    channel->to = to;
    fab_list_init(&channel->parcels);
    fab_list_append(&channels, &channel->on_network);
    return channel;
}

void dispatch(struct endpoint *from, struct endpoint *to, struct parcel *parcel)
{
    parcel->due =
        sim.now + random_delay() + (from->provider == &sim_udp ? network.datagram_delay : 0);
    fab_list_append(&channel_between(from, to)->parcels, &parcel->on_channel);
}

const struct parcel *first_parcel_for(const struct endpoint *to)
{
    FAB_LIST_EACH (entry, &channels) {
        if (channel_at(entry)->to == to) {
            return parcel_at(channel_at(entry)->parcels.next);
        }
    }
    return NULL;
}

void cancel_posts(struct endpoint *endpoint, int error)
{
    FAB_LIST_EACH (entry, &channels) {
        bool cut = false;

        if (channel_at(entry)->from != endpoint) {
            continue;
        }
        /* An orderly close still delivers the parcels that have already departed. */
        FAB_LIST_EACH (node, &channel_at(entry)->parcels) {
            cut = cut || !parcel_at(node)->departed || (error != FI_ECANCELED && sim_chance(30));
            if (cut) {
                take_off(parcel_at(node));
            }
        }
    }
    FAB_LIST_EACH (entry, &endpoint->posts) {
        struct parcel *parcel = FAB_CONTAINER(entry, struct parcel, on_origin);

        complete(parcel, error);
        free_if_unused(parcel);
    }
}

static bool is_reused(const struct iovec *part)
{
    const uint8_t *bytes = part->iov_base;

    return part->iov_len > sizeof(uint64_t) && bytes[0] == SIM_REUSED
           && memcmp(bytes, bytes + 1, part->iov_len - 1) == 0;
}

static void depart(struct parcel *parcel)
{
    uint8_t *end = parcel->bytes;

    for (size_t i = 0; parcel->kind != PARCEL_READ && i < FAB_COUNT(parcel->local); i++) {
        /* Never read memory that has gone back to the application, which may have unmapped it. */
        SIM_REQUIRE(!is_reused(&parcel->local[i]));
        if (parcel->local[i].iov_len > 0) {
            end = mempcpy(end, parcel->local[i].iov_base, parcel->local[i].iov_len);
        }
    }
    parcel->departed = true;
    parcel->due = sim.now + random_delay();
    if (parcel->completes_on_departure) {
        complete(parcel, 0);
    }
}

/* Returns false at the first range that the target does not allow. */
static bool copy_ranges(const struct endpoint *to, struct parcel *parcel)
{
    uint8_t *bytes = parcel->bytes;

    for (size_t i = 0; i < parcel->range_count; bytes += parcel->remote[i++].len) {
        uint8_t *memory = resolve_remote(to->domain, &parcel->remote[i], parcel->access);

        if (memory == NULL) {
            return false;
        }
        if (parcel->kind == PARCEL_WRITE) {
            memcpy(memory, bytes, parcel->remote[i].len);
        } else {
            memcpy(bytes, memory, parcel->remote[i].len);
        }
    }
    return true;
}

static void land_access(struct endpoint *to, struct parcel *parcel)
{
    bool allowed = to->state == ENDPOINT_UP && copy_ranges(to, parcel);

    if (!allowed && to->provider->connected) {
        break_connection(to, FI_EACCES);
        take_off(parcel);
        return;
    }
    if (!allowed) {
        parcel->error = FI_EACCES;
    }
    parcel->kind = PARCEL_RESULT;
    fab_list_remove(&parcel->on_channel);
    dispatch(to, parcel->origin, parcel);
}

static void land_result(struct parcel *parcel)
{
    if (!is_awaited(parcel)) {
        return;
    }
    if (parcel->access == FI_REMOTE_READ && parcel->error == 0) {
        const uint8_t *bytes = parcel->bytes;

        for (size_t i = 0; i < parcel->range_count; bytes += parcel->local[i++].iov_len) {
            memcpy(parcel->local[i].iov_base, bytes, parcel->local[i].iov_len);
        }
    }
    complete(parcel, parcel->error);
}

static bool can_receive(const struct endpoint *endpoint)
{
    return endpoint->receiver != NULL && endpoint->receiver->receive_count > 0;
}

/* Returns false if the parcel has to wait. */
static bool land(struct endpoint *to, struct parcel *parcel)
{
    bool gone = to->state >= ENDPOINT_BROKEN;

    if (to->state == ENDPOINT_CALLED
        || (!gone && parcel->kind == PARCEL_SEND && !can_receive(to))) {
        return false;
    }
    if (parcel->kind == PARCEL_WRITE || parcel->kind == PARCEL_READ) {
        land_access(to, parcel);
        return true;
    }
    if (parcel->kind == PARCEL_RESULT) {
        land_result(parcel);
    } else if (!gone && parcel->kind == PARCEL_SEND) {
        fill_receive(to->receiver, to->completions, parcel->bytes, parcel->length);
    } else if (!gone) {
        hear_signal(to, parcel);
    }
    take_off(parcel);
    return true;
}

static bool is_cut_off(const struct endpoint *endpoint)
{
    return endpoint->provider != &sim_shm && network.dead[endpoint->host][endpoint->nic];
}

static bool run_channel(struct channel *channel)
{
    bool reorders = channel->from->provider->reorders;
    bool may_land = !is_cut_off(channel->from) && !is_cut_off(channel->to);
    bool moved = false;
    size_t buffered = 0;

    may_land = may_land && !(network.streams_are_dead && is_stream(channel->from));
    FAB_LIST_EACH (entry, &channel->parcels) {
        struct parcel *parcel = parcel_at(entry);
        bool due = parcel->due <= sim.now;

        buffered += parcel->length;
        if (!parcel->departed && is_stream(channel->from) && buffered > SOCKET_BUFFERS
            && !(entry == channel->parcels.next && can_receive(channel->to))) {
            break;
        }
        if (!parcel->departed && due) {
            depart(parcel);
            moved = true;
            may_land = may_land && reorders;
        } else if (!parcel->departed && !reorders) {
            break;
        } else if (due && may_land && land(channel->to, parcel)) {
            moved = true;
        } else {
            may_land = may_land && reorders;
        }
    }
    return moved;
}

bool sim_network_run(void)
{
    bool moved = false;

    FAB_LIST_EACH (entry, &channels) {
        moved |= run_channel(channel_at(entry));
    }
    FAB_LIST_EACH (entry, &channels) {
        if (fab_list_empty(&channel_at(entry)->parcels)) {
            fab_list_remove(entry);
            sim_free(channel_at(entry));
        }
    }
    return moved;
}

/* The descriptor is one that cannot be open, so that the calls that are not simulated fail. */
WRAP(int, fab_find_socket, (struct fid * owner, enum fab_socket_kind kind, int guess))
{
    return INT32_MAX;
}

WRAP(bool, fab_read_socket, (int descriptor, struct fab_socket_report *report))
{
    *report = (struct fab_socket_report){
        .round_trip = 2 * network.distance,
        .rate = network.reported_rate,
        .retransmitted = network.retransmitted,
        .loses_packets = network.retransmitted > 0,
        .segment_size = network.segment_size > 0 ? network.segment_size : 1448};
    return true;
}

bool sim_network_is_empty(void)
{
    FAB_LIST_EACH (entry, &channels) {
        const struct channel *channel = channel_at(entry);
        bool is_parked = is_stream(channel->to) && !can_receive(channel->to)
                         && parcel_at(channel->parcels.next)->kind == PARCEL_SEND;

        if (!is_parked) {
            return false;
        }
    }
    return true;
}

void sim_network_clear(void)
{
    SIM_REQUIRE(network.open_objects == 0);
    FAB_LIST_EACH (entry, &channels) {
        FAB_LIST_EACH (node, &channel_at(entry)->parcels) {
            take_off(parcel_at(node));
        }
        sim_free(channel_at(entry));
    }
    fab_list_init(&channels);
    free_endpoints();
}
