/* SPDX-License-Identifier: BSD-3-Clause */
/* For cmocka cases that run on several simulated providers. */
#ifndef SIM_PROVIDERS_H
#define SIM_PROVIDERS_H

#include "test/unit/sim/network.h"
#include "test/unit/unit.h"

#define PROVIDER ((const struct sim_provider *) *state)

/* clang-format off */
#define ON(provider, test) {#test ":" #provider, test, NULL, NULL, (void *) &sim_##provider}
/* clang-format on */
#define ON_CONNECTED(test) ON(tcp, test), ON(verbs, test)
#define ON_NETWORKS(test) ON_CONNECTED(test), ON(rxm, test), ON(efa, test)
#define ON_ALL(test) ON_NETWORKS(test), ON(shm, test)

#endif
