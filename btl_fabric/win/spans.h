/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the address ranges of a window, and checks against them every range that a peer names. */
#ifndef FAB_SPANS_H
#define FAB_SPANS_H

#include "btl_fabric/win/state.h"

/* Whether peers may read, or write, each block of the run. The run must not be empty. */
bool fab_win_holds(const struct fab_win *win, const struct fab_run *run, bool writes);

enum fab_win_status fab_win_add_span(struct fab_win *win, uint64_t start, uint64_t length);
enum fab_win_status fab_win_remove_span(struct fab_win *win, uint64_t start);

#endif
