/* SPDX-License-Identifier: BSD-3-Clause */
/* What the modex says of the ranks of a window. Every rank reads the same there. */
#ifndef MCA_OSC_FABRIC_RANKS_H
#define MCA_OSC_FABRIC_RANKS_H

#include "mca/osc/module.h"

#pragma GCC visibility push(hidden)

/* Tells the other ranks that this one has osc/fabric. */
bool mca_osc_fabric_publish(void);

/*
 * Returns whether the rank runs both the fabric BTL and osc/fabric, with the same FAB_WIRE_VERSION
 * and the same `mca_btl_fabric.on_standby` as this rank. Sets `*peer`, to NULL if the rank is out
 * of reach. `*peer` is always NULL while the BTL is on standby, as it is in a job on one host whose
 * messages Open MPI's shared memory carries.
 */
bool mca_osc_fabric_look_up(struct abi_name name, struct fab_peer **peer);

void mca_osc_fabric_forget_ranks(void);

#pragma GCC visibility pop

#endif
