/* SPDX-License-Identifier: BSD-3-Clause */
/* libFuzzer's entry point, and a way to take its input apart. */
#ifndef FAB_FUZZ_H
#define FAB_FUZZ_H

#include <string.h>

#include "test/unit/sim/world.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The fuzzer's input. Reading past its end gives zeroes. */
struct input {
    const uint8_t *bytes;
    size_t size;
};

static inline uint8_t take_byte(struct input *input)
{
    if (input->size == 0) {
        return 0;
    }
    input->size--;
    return *input->bytes++;
}

/* Usually returns `whole`, and sometimes a shorter length. */
static inline size_t take_length(struct input *input, size_t whole)
{
    return take_byte(input) < 240 ? whole : fab_min(take_byte(input), whole);
}

/*
 * Changes a few bytes of a valid structure, as the input directs. Starting from a valid structure
 * saves the fuzzer from guessing tokens and keys.
 */
static inline void distort(void *structure, size_t size, struct input *input)
{
    for (unsigned changes = take_byte(input) % 8; changes > 0 && size > 0; changes--) {
        size_t offset = take_byte(input) % size;

        ((uint8_t *) structure)[offset] ^= take_byte(input);
    }
}

/* Starts two simulated ranks, which are allowed to lose each other and to receive any message. */
static inline void open_world(struct input *input)
{
    static const struct sim_provider *const providers[] = {&sim_tcp, &sim_rxm, &sim_verbs,
                                                           &sim_efa};

    sim_system_reset(0);
    SIM_REQUIRE(sim_open((struct sim_plan){
        .provider = providers[take_byte(input) % FAB_COUNT(providers)], .nic_count = 2}));
    world.losses_allowed = true;
}

static inline void ignore_completion(struct fab_op *op, int status)
{
    (void) op;
    (void) status;
}

#endif
