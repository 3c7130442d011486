/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of a rank that would run by themselves, made to run only when they are told to. */
#ifndef SIM_THREADS_H
#define SIM_THREADS_H

#include "test/unit/sim/world.h"

/* Runs the ticker's loop up to its next sleep. */
void sim_tick(struct sim_rank *rank);

/* Runs fab_drain up to its next pause. True once it has returned. */
bool sim_continue_drain(struct sim_rank *rank);

#endif
