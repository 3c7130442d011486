/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Windows that are handed to osc/sm. That component resets its count of completed origins only in
 * a post without MPI_MODE_NOCHECK, and so a second epoch with that assertion never ends. A post and
 * its start always agree on it, so both can do without.
 */
#include "mca/osc/module.h"

/* The same for every window. */
static abi_with_group *_Atomic sm_start;
static abi_with_group *_Atomic sm_post;

static int start(struct abi_group *group, int modes, struct abi_window *window)
{
    return sm_start(group, modes & ~ABI_NO_CHECK, window);
}

static int post(struct abi_group *group, int modes, struct abi_window *window)
{
    return sm_post(group, modes & ~ABI_NO_CHECK, window);
}

void mca_osc_fabric_mend_sm(struct abi_osc *osc)
{
    sm_start = osc->start;
    sm_post = osc->post;
    osc->start = start;
    osc->post = post;
}
