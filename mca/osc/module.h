/* SPDX-License-Identifier: BSD-3-Clause */
/* The module of one window. */
#ifndef MCA_OSC_FABRIC_MODULE_H
#define MCA_OSC_FABRIC_MODULE_H

#include "btl_fabric/win/win.h"
#include "mca/btl_fabric.h"
#include "mca/host/mpi.h"

#pragma GCC visibility push(hidden)

struct mca_osc_fabric_module {
    struct host_osc super;
    struct fab_win *win;
    int flavor;
};

static inline struct mca_osc_fabric_module *mca_osc_fabric_module(const struct host_window *window)
{
    return (struct mca_osc_fabric_module *) window->osc;
}

static inline struct fab_win *mca_osc_fabric_win(const struct host_window *window)
{
    return mca_osc_fabric_module(window)->win;
}

static inline int mca_osc_fabric_error_class(enum fab_win_status status)
{
    static const int classes[FAB_WIN_STATUS_COUNT] = {
        [FAB_WIN_OK] = HOST_SUCCESS,
        [FAB_WIN_OUT_OF_EPOCH] = HOST_ERR_RMA_SYNC,
        [FAB_WIN_OUT_OF_RANGE] = HOST_ERR_RMA_RANGE,
        [FAB_WIN_BAD_REGION] = HOST_ERR_RMA_ATTACH,
        [FAB_WIN_NO_MEMORY] = HOST_ERR_NO_MEM,
        [FAB_WIN_RANK_LOST] = HOST_ERR_LOST_RANK,
    };

    return classes[status];
}

/* These fill in the module's functions: access.c, and then synchronize.c. */
void mca_osc_fabric_offer_access(struct host_osc *osc);
void mca_osc_fabric_offer_synchronization(struct host_osc *osc);

/* For a module that osc/sm has made. Every rank of the window has to call it. */
void mca_osc_fabric_mend_sm(struct host_osc *osc);

#pragma GCC visibility pop

#endif
