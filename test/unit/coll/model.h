/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes every rank's buffers for a call, and checks them against what MPI says of that call. */
#ifndef TEST_COLL_MODEL_H
#define TEST_COLL_MODEL_H

#include "test/unit/coll/cluster.h"

struct request {
    enum fab_coll_kind kind;
    const struct fab_placement *placement;
    size_t length; /* in units: of the message, or of one rank's block */
    /*
     * Used to draw the root, MPI_IN_PLACE, gaps, extents and uneven blocks. NULL for a plain call.
     */
    struct dice *dice;
};

struct buffer_model;

struct model {
    struct fab_coll_call *calls; /* by rank */
    struct buffer_model *inputs;
    struct buffer_model *outputs;
    struct fab_block *blocks; /* by rank */
};

struct model model_open(struct request request);

/* Checks that every output holds what it should, and that no other byte has changed. */
void model_check(const struct model *model);

/* A hash of a rank's whole output buffer. */
uint64_t model_digest(const struct model *model, uint32_t rank);

void model_close(struct model *model);

#endif
