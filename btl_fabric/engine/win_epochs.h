/* SPDX-License-Identifier: BSD-3-Clause */
/* What freeing a window needs of its epochs. */
#ifndef FAB_WIN_EPOCHS_H
#define FAB_WIN_EPOCHS_H

#include "btl_fabric/engine/win_wait.h"

/* Ends our epochs, and waits until all ranks have. False if one of them is lost. */
bool fab_win_end_epochs(struct fab_win *win);

#endif
