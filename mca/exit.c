/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes sure that a rank's completed sends arrive if it exits without MPI_Finalize, which Open MPI
 * can be told to allow.
 */
#include "mca/btl_fabric.h"

#include <stdlib.h>
#include <unistd.h>

static pid_t owner;

/*
 * Does nothing in a forked child, which shares its parent's sockets. Waits for the peers only if
 * the exit status is 0, because a failed rank must not keep its job from ending.
 */
static void flush_at_exit(int status, void *unused)
{
    (void) unused;
    if (mca_btl_fabric.transport != NULL && getpid() == owner) {
        fab_prepare_to_exit(mca_btl_fabric.transport, status == 0);
    }
}

/* From Open MPI 5 on, only the launcher has this setting, so a rank cannot tell if it is on. */
static bool may_exit_without_finalize(void)
{
    const bool *allowed = abi_variable("orte_allowed_exit_without_sync");

    return allowed != NULL && *allowed;
}

void mca_btl_fabric_prepare_for_exit(void)
{
    /*
     * _exit runs no exit handler, so every completed send must already be in the kernel. Turn off
     * batching and datagrams, unless the user has set their parameters.
     */
    if (may_exit_without_finalize()) {
        mca_btl_fabric.settings.batch &= abi_variable_if_set("btl_fabric_batch") != NULL;
        mca_btl_fabric.settings.datagrams &= abi_variable_if_set("btl_fabric_datagrams") != NULL;
    }
    /* The library is never unloaded, so one handler serves all MPI sessions. */
    if (owner == 0) {
        (void) on_exit(flush_at_exit, NULL);
    }
    owner = getpid();
}
