/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens shared memory and the best network provider that works, and writes the record. */
#ifndef FAB_SETUP_H
#define FAB_SETUP_H

#include "btl_fabric/transport.h"

int fab_providers_open(struct fab_transport *transport, struct fab_text *error);

/* All links must be gone. Also follows a failed open. */
void fab_providers_close(struct fab_transport *transport);

#endif
