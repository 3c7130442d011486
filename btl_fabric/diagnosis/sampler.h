/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds out where the program is, without a signal or a debugger. A thread that waits in MPI calls
 * the plugin's progress function repeatedly. The agent asks for a sample by setting the sampler's
 * `state` to FAB_SAMPLE_OPEN, which is called opening the sample. The next progress call takes the
 * sample: it notes the time, and unwinds its own stack as far as the program's call of MPI.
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
    clockid_t clock;    /* measures the processor time of `thread` */
    fab_time processor; /* the reading of `clock` */
    long sleeps;        /* how often `thread` has slept */
    uintptr_t call;     /* the start of the outermost MPI function on the stack */
    size_t depth;
    uintptr_t callers[FAB_FRAMES_REPORTED]; /* return addresses, from `call` outwards */
};

/* The sampler belongs to the code that makes the progress calls, and outlives the agent. */
struct fab_sampler {
    atomic_uint state;
    atomic_bool wants_stack; /* record the whole stack, and not only the caller of MPI */
    /* The prefixes of the file names of MPI's own libraries. NULL ends the list. */
    const char *const *mpi_libraries;
    struct fab_sample sample; /* the agent may read it while `state` is FAB_SAMPLE_TAKEN */
};

void fab_take_sample(struct fab_sampler *sampler, bool was_in_progress);

/*
 * Call this at the start of each progress call, and again at its end with `was_in_progress` set.
 * Any thread may call it.
 */
static inline void fab_offer_sample(struct fab_sampler *sampler, bool was_in_progress)
{
    if (FAB_UNLIKELY(FAB_PEEK(sampler->state) == FAB_SAMPLE_OPEN)) {
        fab_take_sample(sampler, was_in_progress);
    }
}

#endif
