/* SPDX-License-Identifier: BSD-3-Clause */
/* The algorithms, among which choice.c chooses. Each is explained in the file that defines it. */
#ifndef FAB_COLL_ALGORITHMS_H
#define FAB_COLL_ALGORITHMS_H

#include "btl_fabric/coll/plan.h"

/* rooted.c */
fab_algorithm fab_bcast_by_wide_tree;
fab_algorithm fab_bcast_by_pipeline;
fab_algorithm fab_reduce_by_wide_tree;
fab_algorithm fab_reduce_by_pipeline;

/* allreduce.c. fab_allreduce_by_doubling also serves as the barrier. */
fab_algorithm fab_allreduce_by_doubling;
fab_algorithm fab_allreduce_by_halving;
fab_algorithm fab_allreduce_by_ring;
fab_algorithm fab_reduce_scatter_by_doubling;

/* reduce_scatter.c */
fab_algorithm fab_reduce_scatter_by_ring;

/* allgather.c */
fab_algorithm fab_allgather_by_doubling;
fab_algorithm fab_allgather_by_ring;

/* alltoall.c */
fab_algorithm fab_alltoall_by_leaders;

#endif
