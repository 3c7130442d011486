/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI can be told to let a rank exit without MPI_Finalize. Its completed sends must arrive. */
#include "mca/btl_fabric.h"

#include <stdlib.h>
#include <unistd.h>

static pid_t owner;

/* A forked child shares our sockets. A rank that fails must not keep its job from ending. */
static void flush_at_exit(int status, void *unused)
{
    (void) unused;
    if (mca_btl_fabric.transport != NULL && getpid() == owner) {
        fab_prepare_to_exit(mca_btl_fabric.transport, status == 0);
    }
}

/* From Open MPI 5 on, the setting is the launcher's alone, and a rank cannot know of it. */
static bool may_exit_without_finalize(void)
{
    const bool *allowed = abi_variable("orte_allowed_exit_without_sync");

    return allowed != NULL && *allowed;
}

void mca_btl_fabric_prepare_for_exit(void)
{
    /* _exit runs no handler. It loses nothing only if each completed send is with the kernel. */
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
