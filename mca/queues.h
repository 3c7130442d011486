/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows the agent which receives and messages ob1 has not matched. */
#ifndef MCA_QUEUES_H
#define MCA_QUEUES_H

#include "btl_fabric/diagnosis/agent_config.h"

#pragma GCC visibility push(hidden)

/* Call this from the program's thread, once ob1 is known to be the PML. */
void mca_btl_fabric_find_queues(void);

/* Any thread may call this after mca_btl_fabric_find_queues. `queues` must be zeroed. */
struct fab_sequences mca_btl_fabric_read_queues(struct fab_queues *queues);

#pragma GCC visibility pop

#endif
