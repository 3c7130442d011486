/* SPDX-License-Identifier: BSD-3-Clause */
/* For cmocka cases that run whole transports. */
#ifndef SIM_CASES_H
#define SIM_CASES_H

#include "test/unit/sim/workload.h"
#include "test/unit/sim/providers.h"

#define EACH_SEED(seed, count)                                                                \
    for (uint64_t seed = sim_first_seed(); (seed) < sim_first_seed() + sim_seed_count(count); \
         (seed)++)

static inline void start(uint64_t seed, struct sim_plan plan)
{
    sim_system_reset(seed);
    SIM_REQUIRE(sim_open(plan));
}

/* Starts the ranks with a link up between the first two, and nothing in flight. */
static inline void start_linked(uint64_t seed, struct sim_plan plan)
{
    start(seed, plan);
    sim_send(0, 1, 1, 0);
    sim_settle();
}

#endif
