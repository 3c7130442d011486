/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds out where the program is, with no signal and no debugger. A thread that waits in MPI calls
 * progress over and over. So the agent opens a sample, and the next progress call takes it: it
 * notes the time, and unwinds its own stack as far as the program's call of MPI.
 */
#ifndef FAB_SAMPLER_H
#define FAB_SAMPLER_H

#include <sys/types.h>

#include "btl_fabric/diagnosis/status.h"

enum fab_sampler_state {
    FAB_SAMPLE_CLOSED,
    FAB_SAMPLE_OPEN,
    FAB_SAMPLE_BEING_TAKEN,
    FAB_SAMPLE_TAKEN
};

struct fab_sample {
    fab_time taken_at;
    bool was_in_progress; /* the thread was inside a progress call when the sample was opened */
    pid_t thread;
    clockid_t clock;    /* of that thread's processor time */
    fab_time processor; /* what that clock showed */
    long sleeps;        /* how often that thread has slept */
    uintptr_t call;     /* the start of the outermost function of MPI's on the stack */
    size_t depth;
    uintptr_t callers[FAB_FRAMES_TOLD]; /* return addresses, from that function's outwards */
};

/* It belongs to whoever makes the progress calls, and outlives the agent. */
struct fab_sampler {
    atomic_uint state;
    atomic_bool wants_stack; /* and not just the one caller */
    /* What the file names of MPI's own libraries start with. NULL ends the list. */
    const char *const *mpi_libraries;
    struct fab_sample sample; /* the agent's to read while the state is FAB_SAMPLE_TAKEN */
};

void fab_take_sample(struct fab_sampler *sampler, bool was_in_progress);

/* For the start of each progress call, and with `was_in_progress` for its end. Any thread. */
static inline void fab_offer_sample(struct fab_sampler *sampler, bool was_in_progress)
{
    if (FAB_UNLIKELY(FAB_PEEK(sampler->state) == FAB_SAMPLE_OPEN)) {
        fab_take_sample(sampler, was_in_progress);
    }
}

#endif
