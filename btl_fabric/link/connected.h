/* SPDX-License-Identifier: BSD-3-Clause */
/* Links on connected endpoints. The handshake travels as the connection's private data. */
#ifndef FAB_CONNECTED_H
#define FAB_CONNECTED_H

#include "btl_fabric/link/link.h"

int fab_connected_call(struct fab_link *link, const void *address, size_t length);

/* Reads the domain's event queue, and returns the number of events. */
int fab_connected_poll(struct fab_domain *domain);

#endif
