/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of active-target synchronisation that freeing a window also needs. */
#ifndef FAB_ACTIVE_H
#define FAB_ACTIVE_H

#include "btl_fabric/win/wait.h"

/* Waits until every rank of the window has called this function, or is lost. */
enum fab_win_status fab_win_barrier(struct fab_win *win);

/* The work of MPI_Win_complete. */
enum fab_win_status fab_win_end_access_epoch(struct fab_win *win);

#endif
