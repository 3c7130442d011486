/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A workaround for windows that are handed to osc/sm. That component resets its count of completed
 * origins only in a post without MPI_MODE_NOCHECK, so a second epoch with that assertion never
 * ends. A post and its matching start always agree on the assertion, so it is safe to remove it
 * from both.
 */
#include "mca/osc/module.h"

/* osc/sm's own functions, which are the same for every window. */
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
