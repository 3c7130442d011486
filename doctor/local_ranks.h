/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the ranks on this host by their rank info; see btl_fabric/diagnosis/rank_info.h. */
#ifndef DOCTOR_LOCAL_RANKS_H
#define DOCTOR_LOCAL_RANKS_H

#include "btl_fabric/diagnosis/rank_info.h"

struct local_rank {
    struct fab_rank_info rank_info;
    int file; /* the rank info file, which may also hold the roster */
    long pid;
};

struct local_ranks {
    struct local_rank *list; /* in the order of job and rank */
    size_t count;
    bool other_release; /* some rank's info has another version, and cannot be read */
};

/* Finds the ranks whose descriptors the user is allowed to inspect. */
struct local_ranks find_local_ranks(void);
void free_local_ranks(struct local_ranks *ranks);

/* The ranks from index `first` on that belong to the same job. The result points into `ranks`. */
struct local_ranks ranks_of_job(const struct local_ranks *ranks, size_t first);

/*
 * Copies the contacts in the rank info files of `job` to `contacts`. Returns true if they cover the
 * whole job.
 */
bool read_rosters(const struct local_ranks *job, struct fab_contact *contacts);

#endif
