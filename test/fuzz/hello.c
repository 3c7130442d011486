/* SPDX-License-Identifier: BSD-3-Clause */
/* Fuzzes the handshake: requests to a listener, and the answer to a rank's own request. */
#include "test/fuzz/fuzz.h"
#include "test/unit/sim/forge.h"
#include "test/unit/sim/workload.h"

enum {
    CALLS_MAX = 6
};

static void call(struct input *input)
{
    const struct fab_wire_hello honest = sim_honest_request(0, 1);
    struct fab_wire_hello hello = honest;
    enum fab_verdict verdict;

    distort(&hello, sizeof(hello), input);
    verdict = sim_forge_request(1, &hello, take_length(input, sizeof(hello)));
    if (memcmp(hello.token, honest.token, sizeof(hello.token)) != 0) {
        SIM_REQUIRE(verdict == FAB_REQUEST || verdict == FAB_WRONG_PROCESS);
    }
}

static void answer(struct input *input)
{
    struct fab_peer *peer = world.ranks[0].peers[1];
    struct fab_link *link = fab_bundle_first(&peer->channel.bundle);
    struct fab_wire_hello hello = link->hello;
    size_t length = take_length(input, sizeof(hello));
    void *bytes = sim_allocate(length);
    struct fab_link_event event = {.type = FAB_LINK_ANSWERED, .link = link};

    hello.verdict = take_byte(input) % (FAB_VERDICT_COUNT + 1);
    hello.from = link->hello.to;
    hello.to = link->hello.from;
    hello.peer_session = link->hello.session;
    distort(&hello, sizeof(hello), input);
    fab_link_event_set_hello(&event, memcpy(bytes, &hello, length), length);
    fab_lock(world.ranks[0].transport);
    fab_peers_on_answer(&event);
    fab_unlock(world.ranks[0].transport);
    SIM_REQUIRE(link->state != FAB_LINK_UP
                || memcmp(hello.token, link->hello.token, sizeof(hello.token)) == 0);
    sim_free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    uint8_t scene = take_byte(&input) % 4;

    open_world(&input);
    workload.takes_anything = true;
    if (scene > 0) {
        sim_send(scene == 3, scene != 3, 1, 0);
    }
    if (scene == 1) {
        answer(&input);
    }
    if (scene == 2) {
        sim_run_for(FAB_MILLISECOND);
    }
    world.ranks[0].activity = SIM_STOPPED;
    for (unsigned count = 0; count < CALLS_MAX && input.size > 0; count++) {
        call(&input);
    }
    sim_close();
    return 0;
}
