/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reports a fatal failure through ob1's error callback, or asks the launcher to end the job. The
 * launcher is needed if ob1 is not the PML, or if the failed operation has no way to return an
 * error to the program (see `fail` in rdma.c).
 */
#include "mca/btl_fabric.h"

#include "btl_fabric/common/log.h"

#define SUMMARY "btl/fabric has failed; its error message says why"

void mca_btl_fabric_end_job(void)
{
    if (!atomic_exchange(&mca_btl_fabric.ending, true) && !abi_abort_job(SUMMARY)) {
        fab_log(&mca_btl_fabric.process, FAB_LOG_ALWAYS,
                "error: the job cannot go on, and its launcher will not end it; end it by hand");
    }
}

void mca_btl_fabric_raise(struct abi_proc *lost)
{
    char summary[] = SUMMARY;

    if (mca_btl_fabric.error_callback != NULL) {
        mca_btl_fabric.error_callback(&mca_btl_fabric.super, ABI_FATAL, lost, summary);
    } else {
        mca_btl_fabric_end_job();
    }
}
