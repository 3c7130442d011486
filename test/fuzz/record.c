/* SPDX-License-Identifier: BSD-3-Clause */
/* Fuzzes a modex record: parses it, searches it for routes, and connects to its addresses. */
#include "test/fuzz/fuzz.h"

static void add_and_call(const void *record, size_t size, struct fab_name name, struct fab_op *op)
{
    struct fab_text error = {0};
    struct fab_peer *peer = fab_add_peer(world.ranks[0].transport, name, record, size, &error);

    SIM_REQUIRE(peer != NULL || error.length > 0);
    if (peer != NULL) {
        *op = (struct fab_op){.kind = FAB_OP_SEND, .complete = ignore_completion};
        SIM_REQUIRE(fab_submit(peer, op) == FAB_PENDING);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    struct fab_op ops[2];
    const void *honest;
    uint8_t *record;
    size_t length;

    open_world(&input);
    add_and_call(input.bytes, input.size, (struct fab_name){.job = 2}, &ops[0]);

    honest = fab_own_record(world.ranks[1].transport, &length);
    record = memcpy(sim_allocate(length), honest, length);
    distort(record, length, &input);
    add_and_call(record, length, (struct fab_name){.job = 3}, &ops[1]);
    sim_free(record);

    sim_run_for(FAB_SECOND / 2);
    sim_close();
    return 0;
}
