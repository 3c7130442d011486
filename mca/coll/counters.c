/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The counters of served calls, and their names. The counter of each blocking call is followed by
 * that of its nonblocking form.
 */
#include "mca/coll/counters.h"

_Atomic uint64_t mca_coll_fabric_calls[MCA_COLL_FABRIC_COUNTERS];

const char *const mca_coll_fabric_counter_names[MCA_COLL_FABRIC_COUNTERS] = {
    [2 * FAB_BARRIER] = "coll_barrier",
    "coll_ibarrier",
    [2 * FAB_BCAST] = "coll_bcast",
    "coll_ibcast",
    [2 * FAB_REDUCE] = "coll_reduce",
    "coll_ireduce",
    [2 * FAB_ALLREDUCE] = "coll_allreduce",
    "coll_iallreduce",
    [2 * FAB_REDUCE_SCATTER] = "coll_reduce_scatter",
    "coll_ireduce_scatter",
    [2 * FAB_REDUCE_SCATTER_BLOCK] = "coll_reduce_scatter_block",
    "coll_ireduce_scatter_block",
    [2 * FAB_ALLGATHER] = "coll_allgather",
    "coll_iallgather",
    [2 * FAB_ALLGATHERV] = "coll_allgatherv",
    "coll_iallgatherv",
    [2 * FAB_ALLTOALL] = "coll_alltoall",
    "coll_ialltoall",
};
