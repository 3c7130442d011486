/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides whether osc/rdma may build windows on this BTL. */
#include "mca/btl_fabric.h"

#include "btl_fabric/common/log.h"
#include "mca/abi/mpi.h"

static bool is_open(const char *component)
{
    return abi_osc_component(component) != NULL;
}

/*
 * Returns NULL if osc/rdma may use this BTL. A job that did not name fabric keeps the osc component
 * that it would have had without the plugin.
 */
static const char *reason_to_withhold(void)
{
    if (mca_btl_fabric_osc_rdma_is_faulty()) {
        return "this release of osc/rdma gives wrong results";
    }
    if (!ABI_LETS_BTL_DECIDE_OSC || mca_btl_fabric.requested) {
        return NULL;
    }
    if (is_open("ucx")) {
        return "osc/ucx serves them";
    }
    return is_open("pt2pt") && !mca_btl_fabric.thread_multiple ? "osc/pt2pt serves them" : NULL;
}

void mca_btl_fabric_guard_against_osc_rdma(void)
{
    const char *reason = reason_to_withhold();

    if (reason == NULL) {
        return;
    }
    /* osc/rdma skips a BTL that has no atomic add, and ob1 ignores these flags. */
    mca_btl_fabric.super.atomic_flags = 0;
    fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "not offered to osc/rdma: %s", reason);
    if (abi_lists("osc", "rdma", false) && !is_open("fabric") && !is_open("pt2pt")
        && !is_open("ucx")) {
        mca_btl_fabric_warning("osc",
                               "this job cannot make windows over fabric: it has --mca osc rdma, "
                               "and osc/rdma of Open MPI %d.%d.%d would give wrong results; drop "
                               "that flag, and osc/fabric serves them",
                               ABI_MAJOR, ABI_MINOR, mca_btl_fabric.ompi_release);
    }
}
