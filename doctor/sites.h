/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums the ranks' time in MPI by call, or by the call and its place in the program. */
#ifndef DOCTOR_SITES_H
#define DOCTOR_SITES_H

#include "btl_fabric/diagnosis/status.h"

struct site_sum {
    const char *call;
    /* Empty in a sum by call, and for sites that the ranks did not report individually. */
    const char *place;
    double milliseconds;
};

/* Returns the sums, the longest time first. The caller must free them. */
struct site_sum *sum_sites(const struct fab_job *job, bool by_place, size_t *count);

#endif
