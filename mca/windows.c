/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether osc/rdma may build windows on this BTL. */
#include "mca/btl_fabric.h"

#include "btl_fabric/common/log.h"
#include "mca/host/mpi.h"

/* Why a job that did not name fabric should get its windows as it would without, or NULL. */
static const char *reason_to_withhold(void)
{
    if (!HOST_LETS_BTL_DECIDE_OSC) {
        return NULL;
    }
    if (host_osc_component("ucx") != NULL) {
        return "osc/ucx serves them";
    }
    if (host_osc_component("pt2pt") != NULL && !mca_btl_fabric.thread_multiple) {
        return "osc/pt2pt serves them";
    }
    if (mca_btl_fabric_osc_rdma_is_beyond_help() && !host_lists("osc", "rdma", false)) {
        return "this release of osc/rdma accumulates derived datatypes wrongly";
    }
    return NULL;
}

void mca_btl_fabric_offer_windows(void)
{
    const char *reason = mca_btl_fabric.requested ? NULL : reason_to_withhold();

    if (reason != NULL) {
        /* osc/rdma passes over a BTL that cannot add atomically. ob1 does not look. */
        mca_btl_fabric.super.atomic_flags = 0;
        fab_log(&mca_btl_fabric.host, FAB_LOG_CHOICES, "not offered to osc/rdma: %s", reason);
    } else {
        mca_btl_fabric_guard_osc_rdma();
    }
}
