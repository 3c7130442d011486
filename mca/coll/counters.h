/* SPDX-License-Identifier: BSD-3-Clause */
/* How many calls of each kind coll/fabric has served, for MPI_T and btl_fabric_report. */
#ifndef MCA_COLL_FABRIC_COUNTERS_H
#define MCA_COLL_FABRIC_COUNTERS_H

#include <stdatomic.h>

#include "btl_fabric/coll/coll.h"

#pragma GCC visibility push(hidden)

enum {
    MCA_COLL_FABRIC_COUNTERS = 2 * FAB_COLL_KIND_COUNT
};

extern _Atomic uint64_t mca_coll_fabric_calls[MCA_COLL_FABRIC_COUNTERS];
extern const char *const mca_coll_fabric_counter_names[MCA_COLL_FABRIC_COUNTERS];

static inline void mca_coll_fabric_count(enum fab_coll_kind kind, bool is_nonblocking)
{
    atomic_fetch_add_explicit(&mca_coll_fabric_calls[2 * kind + is_nonblocking], 1,
                              memory_order_relaxed);
}

#pragma GCC visibility pop

#endif
