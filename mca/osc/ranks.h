/* SPDX-License-Identifier: BSD-3-Clause */
/* What the modex says of the ranks of a window. Every rank reads the same there. */
#ifndef MCA_OSC_FABRIC_RANKS_H
#define MCA_OSC_FABRIC_RANKS_H

#include "mca/osc/module.h"

#pragma GCC visibility push(hidden)

/* Tells the other ranks that this one has osc/fabric. */
bool mca_osc_fabric_publish(void);

/*
 * Returns whether the rank runs both components, in our version. Sets `*peer`, which is NULL if the
 * rank is out of reach, and always while the BTL is on standby.
 */
bool mca_osc_fabric_look_up(struct abi_name name, struct fab_peer **peer);

void mca_osc_fabric_forget_ranks(void);

#pragma GCC visibility pop

#endif
