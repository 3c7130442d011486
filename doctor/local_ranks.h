/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the ranks on this host by their cards; see btl_fabric/diagnosis/rank_info.h. */
#ifndef DOCTOR_LOCAL_RANKS_H
#define DOCTOR_LOCAL_RANKS_H

#include "btl_fabric/diagnosis/rank_info.h"

struct local_rank {
    struct fab_rank_info rank_info;
    int file; /* the card, with its roster */
    long pid;
};

struct local_ranks {
    struct local_rank *list; /* in the order of job and rank */
    size_t count;
    bool other_release; /* some rank's card cannot be read */
};

/* Those that the user may look into. */
struct local_ranks find_local_ranks(void);
void free_local_ranks(struct local_ranks *ranks);

/* The ranks from `first` on that are of its job. The result is a part of `ranks`. */
struct local_ranks ranks_of_job(const struct local_ranks *ranks, size_t first);

/* Adds what the cards of one job hold to `contacts`. True if one has the whole roster. */
bool read_rosters(const struct local_ranks *job, struct fab_contact *contacts);

#endif
