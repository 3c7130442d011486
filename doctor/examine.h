/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the checks on this host, or under mpirun or srun on every host and every pair of them. */
#ifndef DOCTOR_EXAMINE_H
#define DOCTOR_EXAMINE_H

#include "doctor/report.h"

struct options {
    bool json;
    bool verbose;
    unsigned timeout; /* seconds of silence after which a link is dead */
};

/* Rank 0 prints the report. Returns the exit status. */
int examine(const struct options *options);

#endif
