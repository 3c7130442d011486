/* SPDX-License-Identifier: BSD-3-Clause */
/* Adds up a rank's time in MPI by call site. */
#ifndef FAB_PROFILE_H
#define FAB_PROFILE_H

#include "btl_fabric/diagnosis/status.h"

enum {
    FAB_PROFILE_SITES = 512
};

struct fab_timed_site {
    uintptr_t call;
    uintptr_t caller; /* 0 for the sum of a call's sites that have no entry of their own */
    fab_time time;
};

/* A zeroed profile is empty. */
struct fab_profile {
    size_t count;
    struct fab_timed_site sites[FAB_PROFILE_SITES];
};

void fab_profile_add(struct fab_profile *profile, struct fab_timed_site site);

/*
 * Fills in `status->sites`. The sites with the most time are listed individually, and the rest are
 * summed by MPI function.
 */
void fab_profile_describe(struct fab_profile *profile, struct fab_status *status);

#endif
