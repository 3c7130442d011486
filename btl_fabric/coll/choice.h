/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses a call's algorithm, and the number of its segments. */
#ifndef FAB_COLL_CHOICE_H
#define FAB_COLL_CHOICE_H

#include "btl_fabric/coll/plan.h"

/* The call must be one that fab_coll_improves accepts. Also sets `start` in the call's blocks. */
struct fab_plan fab_make_plan(const struct fab_coll_call *call);

#endif
