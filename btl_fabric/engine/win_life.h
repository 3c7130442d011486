/* SPDX-License-Identifier: BSD-3-Clause */
/* The end of the windows that outlast their use. */
#ifndef FAB_WIN_LIFE_H
#define FAB_WIN_LIFE_H

#include "btl_fabric/engine/state.h"

/* Without the lock, once the providers have closed. */
void fab_free_windows(struct fab_transport *transport);

#endif
