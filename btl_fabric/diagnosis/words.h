/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts times, sizes and sets of ranks into words. */
#ifndef FAB_WORDS_H
#define FAB_WORDS_H

#include "btl_fabric/diagnosis/status.h"
#include "btl_fabric/util/text.h"

/* A set of a job's ranks. Initialise it with only `job` set. */
struct fab_ranks {
    const struct fab_job *job;
    size_t count;
    uint64_t bits[FAB_JOB_SIZE_MAX / 64];
};

static inline bool fab_ranks_have(const struct fab_ranks *ranks, uint64_t rank)
{
    return rank < ranks->job->size && (ranks->bits[rank / 64] >> rank % 64 & 1) != 0;
}

/* Ignores a number that is not a rank of the job. */
static inline void fab_ranks_put(struct fab_ranks *ranks, uint64_t rank)
{
    if (rank < ranks->job->size && !fab_ranks_have(ranks, rank)) {
        ranks->bits[rank / 64] |= UINT64_C(1) << rank % 64;
        ranks->count++;
    }
}

/* These two functions add "ranks 0-3 and 7" and "h1 and h2". Both shorten a long list. */
void fab_add_ranks(struct fab_text *text, const struct fab_ranks *ranks);
void fab_add_hosts(struct fab_text *text, const struct fab_ranks *ranks);

/* Adds "rank 2 on h3". */
void fab_add_rank(struct fab_text *text, const struct fab_job *job, uint64_t rank);

/* Adds "MPI_Recv (heat.c:35)". */
void fab_add_call_site(struct fab_text *text, const struct fab_call_site *site);

/* These two functions add a duration such as "41 s" or "2 h 5 min", and a size such as "1.5 MB". */
void fab_add_duration(struct fab_text *text, uint64_t milliseconds);
void fab_add_bytes(struct fab_text *text, double bytes);

#endif
