/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a rank's ticker and its drain step by step, only when the test asks for it. */
#ifndef SIM_THREADS_H
#define SIM_THREADS_H

#include "test/unit/sim/world.h"

/* Runs the ticker's loop up to its next sleep. */
void sim_tick(struct sim_rank *rank);

/* Runs fab_drain up to its next pause. Returns true once fab_drain has returned. */
bool sim_continue_drain(struct sim_rank *rank);

#endif
