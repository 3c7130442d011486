/* SPDX-License-Identifier: BSD-3-Clause */
/* What freeing a window needs of its active epochs. */
#ifndef FAB_ACTIVE_H
#define FAB_ACTIVE_H

#include "btl_fabric/win/wait.h"

/* Waits until all ranks have called it, or are lost. */
enum fab_win_status fab_win_barrier(struct fab_win *win);

/* The work of MPI_Win_complete. */
enum fab_win_status fab_win_end_access_epoch(struct fab_win *win);

#endif
