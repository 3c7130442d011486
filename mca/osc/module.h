/* SPDX-License-Identifier: BSD-3-Clause */
/* The osc module, of which Open MPI has one for each window. */
#ifndef MCA_OSC_FABRIC_MODULE_H
#define MCA_OSC_FABRIC_MODULE_H

#include "btl_fabric/win/win.h"
#include "mca/btl_fabric.h"
#include "mca/abi/mpi.h"

#pragma GCC visibility push(hidden)

struct mca_osc_fabric_module {
    struct abi_osc super;
    struct fab_win *win;
    int flavor;
};

static inline struct mca_osc_fabric_module *mca_osc_fabric_module(const struct abi_window *window)
{
    return (struct mca_osc_fabric_module *) window->osc;
}

static inline struct fab_win *mca_osc_fabric_win(const struct abi_window *window)
{
    return mca_osc_fabric_module(window)->win;
}

static inline int mca_osc_fabric_error_class(enum fab_win_status status)
{
    static const int classes[FAB_WIN_STATUS_COUNT] = {
        [FAB_WIN_OK] = ABI_SUCCESS,
        [FAB_WIN_OUT_OF_EPOCH] = ABI_ERR_RMA_SYNC,
        [FAB_WIN_OUT_OF_RANGE] = ABI_ERR_RMA_RANGE,
        [FAB_WIN_BAD_REGION] = ABI_ERR_RMA_ATTACH,
        [FAB_WIN_NO_MEMORY] = ABI_ERR_NO_MEM,
        [FAB_WIN_RANK_LOST] = ABI_ERR_LOST_RANK,
    };

    return classes[status];
}

/* These fill in the module's functions, from access.c and synchronize.c respectively. */
void mca_osc_fabric_offer_access(struct abi_osc *osc);
void mca_osc_fabric_offer_synchronization(struct abi_osc *osc);

/* Works around a fault in a module of osc/sm; see sm.c. Every rank of the window must call it. */
void mca_osc_fabric_mend_sm(struct abi_osc *osc);

#pragma GCC visibility pop

#endif
