/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes a series of packets and datagrams from a peer with an open link, through all layers up to
 * the application.
 */
#include <stdalign.h>

#include "test/fuzz/fuzz.h"
#include "test/unit/sim/forge.h"
#include "test/unit/sim/workload.h"

enum {
    PACKETS_MAX = 8,
    FRAMES_MAX = 4,
    WINDOW_SIZE = 256,
    BODY_MAX = 96
};

union body {
    uint8_t bytes[BODY_MAX];
    struct fab_wire_fragment fragment;
    struct fab_wire_target target;
    struct fab_wire_get get;
    struct fab_wire_atomic atomic;
    struct fab_wire_link link;
    struct fab_wire_push push;
};

static struct fab_region window;

/* Returns the length that a valid body would have. */
static size_t write_body(union body *body, enum fab_frame_type type, struct input *input)
{
    struct fab_wire_target target = {.address = window.handle.base + take_byte(input),
                                     .secret = window.handle.secret,
                                     .region = window.handle.region};
    uint8_t number = take_byte(input);

    switch (type) {
    case FAB_FRAME_FRAGMENT:
        body->fragment = (struct fab_wire_fragment){.total = 32, .offset = number % 2 * 16};
        return sizeof(body->fragment) + 16;
    case FAB_FRAME_PUT:
        body->target = target;
        return sizeof(target) + number % (BODY_MAX - sizeof(target));
    case FAB_FRAME_GET:
    case FAB_FRAME_CHECK_MEMORY:
        body->get = (struct fab_wire_get){.target = target, .length = number};
        return sizeof(body->get);
    case FAB_FRAME_ATOMIC:
        body->atomic = (struct fab_wire_atomic){
            .target = target, .operation = number / 2 % 16, .width = 4U << number % 2};
        return sizeof(body->atomic);
    case FAB_FRAME_PUSH:
        body->push = (struct fab_wire_push){
            .stream = world.ranks[0].peers[1]->channel.bundle.primary->remote,
            .secret = number % 2,
            .length = 8U << number / 2 % 3};
        return sizeof(body->push);
    case FAB_FRAME_RETIRE:
        body->link = world.ranks[0].peers[1]->channel.bundle.primary->remote;
        return sizeof(body->link);
    default:
        return type == FAB_FRAME_GOODBYE ? 0 : number % BODY_MAX;
    }
}

static void send_packet(struct fab_wire_packet header, struct input *input)
{
    alignas(uint64_t) uint8_t packet[FRAMES_MAX * (BODY_MAX + FAB_FRAME_OVERHEAD)] = {0};
    size_t length = sizeof(header);

    header.flags |= take_byte(input) & FAB_PACKET_ACK_NOW;
    for (unsigned frames = 1 + take_byte(input) % FRAMES_MAX; frames > 0; frames--) {
        enum fab_frame_type type = take_byte(input) % (FAB_FRAME_FIRST_OF_CLIENT + 1);
        union body body = {0};
        size_t body_length = write_body(&body, type, input);

        memcpy(fab_frame_start(packet, length, type, 0, body_length), &body, body_length);
        length = fab_frame_end(length, body_length);
        header.flags |= type <= FAB_FRAME_FRAGMENT ? FAB_PACKET_MESSAGES : FAB_PACKET_REQUESTS;
    }
    memcpy(packet, &header, sizeof(header));
    distort(packet, length, input);
    if (world.ranks[1].transport->providers.datagrams != NULL && take_byte(input) % 4 != 0) {
        sim_forge_datagram(1, packet, take_length(input, length));
    } else {
        sim_forge_packet(1, packet, take_length(input, length));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    uint8_t *exposed = sim_allocate(WINDOW_SIZE);
    struct fab_op get = {.kind = FAB_OP_GET,
                         .complete = ignore_completion,
                         .access = {.local = sim_allocate(16), .length = 16, .handle.length = 16}};
    struct fab_wire_packet header;

    open_world(&input);
    /* A long dialogue opens the port for datagrams. */
    sim_dialogue(0, 1, world.plan.provider == &sim_tcp && take_byte(&input) % 2 == 0 ? 80 : 1);
    sim_run_until(sim_unfinished_work);
    workload.takes_anything = true;
    world.ranks[0].activity = SIM_STOPPED;
    SIM_REQUIRE(
        fab_register(world.ranks[1].transport, NULL, exposed, WINDOW_SIZE,
                     FAB_ACCESS_REMOTE_READ | FAB_ACCESS_REMOTE_WRITE | FAB_ACCESS_REMOTE_ATOMIC,
                     &window)
        == 0);
    /* Leave a get outstanding, so that a forged reply has an operation to match. */
    SIM_REQUIRE(fab_submit(world.ranks[1].peers[0], &get) == FAB_PENDING);

    header = sim_honest_header(0, 1, FAB_PACKET_DATA);
    for (unsigned count = 0; count < PACKETS_MAX && input.size > 0; count++, header.sequence++) {
        send_packet(header, &input);
        if (take_byte(&input) % 2 == 0) {
            sim_step();
        }
    }
    sim_run_for(FAB_MILLISECOND);
    sim_close();
    sim_free(get.access.local);
    sim_free(exposed);
    return 0;
}
