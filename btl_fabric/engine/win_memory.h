/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory of an allocated window, which the ranks of a host map from each other. No lock. */
#ifndef FAB_WIN_MEMORY_H
#define FAB_WIN_MEMORY_H

#include "btl_fabric/win/win.h"

/* Says in the card how to map it, if it is `shared` and the system allows. NULL for want of it. */
void *fab_win_allocate(struct fab_win_use *use, const struct fab_win_plan *plan, bool shared,
                       struct fab_win_card *card);

/* Once the neighbours have mapped it. */
void fab_win_close_file(struct fab_win_use *use);

/* NULL if it cannot be done. */
uint8_t *fab_win_map(const struct fab_win_card *card);

/* Lets go of our own allocation, and of the neighbours'. */
void fab_win_unmap_all(struct fab_win *win);

#endif
