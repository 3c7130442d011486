/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the window layer: the test of every range that a peer names. */
#ifndef FAB_SPANS_H
#define FAB_SPANS_H

#include "btl_fabric/win/win.h"

/* Whether each block of the run lies in the window's memory. The run must not be empty. */
bool fab_win_holds(const struct fab_win *win, const struct fab_run *run);

#endif
