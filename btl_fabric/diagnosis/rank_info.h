/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The doctor finds a rank by its rank info. This is a file in memory, which only the rank's owner
 * can open, through /proc/PID/fd. The file can be read while the rank is stopped, and disappears
 * with the process.
 */
#ifndef FAB_RANK_INFO_H
#define FAB_RANK_INFO_H

#include "btl_fabric/common/contact.h"
#include "btl_fabric/diagnosis/status.h"

#define FAB_RANK_INFO_NAME "btl-fabric-card"

/*
 * The start of the file. The roster may follow: one contact for each rank of the job, in rank
 * order. The file grows as the rank looks the contacts up.
 */
struct fab_rank_info {
    uint32_t version;
    uint32_t job;
    uint32_t rank;
    uint32_t size;
    uint64_t started; /* in seconds since 1970 */
    char program[FAB_NAME_SIZE];
    char scheduler_job[FAB_NAME_SIZE];
    struct fab_contact contact;
};

static inline size_t fab_roster_offset(size_t rank)
{
    return sizeof(struct fab_rank_info) + rank * sizeof(struct fab_contact);
}

#endif
