/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Trials of MPI traffic between a job's two ranks, with every byte checked. Both ranks must call
 * each function.
 */
#ifndef DOCTOR_NIC_TRIALS_H
#define DOCTOR_NIC_TRIALS_H

#include "btl_fabric/util/text.h"

/* What one rank saw of a trial. */
struct tally {
    uint64_t moved; /* bytes that it sent, put or got */
    uint64_t wrong; /* bytes or values that were not as they should be */
};

struct trial {
    const char *check;
    const char *title;
    void (*run)(int rank, struct tally *tally);
};

extern const struct trial trials[];
extern const size_t trial_count;

/* Sets `text` to the latency, message rate and bandwidth, as rank 0 timed them. */
void measure_speed(int rank, struct fab_text *text);

#endif
