/* SPDX-License-Identifier: BSD-3-Clause */
/* For cmocka cases that run on several simulated providers. */
#ifndef SIM_CASES_H
#define SIM_CASES_H

#include "test/unit/sim/workload.h"
#include "test/unit/unit.h"

#define PROVIDER ((const struct sim_provider *) *state)

/* clang-format off */
#define ON(provider, test) {#test ":" #provider, test, NULL, NULL, (void *) &sim_##provider}
/* clang-format on */
#define ON_CONNECTED(test) ON(tcp, test), ON(verbs, test)
#define ON_NETWORKS(test) ON_CONNECTED(test), ON(rxm, test), ON(efa, test)
#define ON_ALL(test) ON_NETWORKS(test), ON(shm, test)

#define EACH_SEED(seed, count)                                                                \
    for (uint64_t seed = sim_first_seed(); (seed) < sim_first_seed() + sim_seed_count(count); \
         (seed)++)

static inline void start(uint64_t seed, struct sim_plan plan)
{
    sim_system_reset(seed);
    SIM_REQUIRE(sim_open(plan));
}

/* With a link up between the first two ranks, and nothing on its way. */
static inline void start_linked(uint64_t seed, struct sim_plan plan)
{
    start(seed, plan);
    sim_send(0, 1, 1, 0);
    sim_settle();
}

#endif
