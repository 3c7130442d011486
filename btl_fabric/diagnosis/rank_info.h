/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A rank's card is how the doctor finds it: a file in memory, which only the rank's owner can open,
 * through /proc/PID/fd. It can be read while the rank is stopped, and goes with the process.
 */
#ifndef FAB_RANK_INFO_H
#define FAB_RANK_INFO_H

#include "btl_fabric/common/contact.h"
#include "btl_fabric/diagnosis/status.h"

#define FAB_RANK_INFO_NAME "btl-fabric-card"

/* The roster may follow: a contact for each rank, in order. It grows as the rank looks them up. */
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
