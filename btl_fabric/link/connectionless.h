/* SPDX-License-Identifier: BSD-3-Clause */
/* Links on a domain's connectionless endpoint. The handshake travels in packets. */
#ifndef FAB_CONNECTIONLESS_H
#define FAB_CONNECTIONLESS_H

#include "btl_fabric/link/link.h"

/* Gives the link its destination, and sends link->hello there, now or from fab_retry_hellos. */
int fab_connectionless_greet(struct fab_link *link, const void *address, size_t length);
void fab_retry_hellos(struct fab_transport *transport);

/* Takes a packet with FAB_PACKET_HELLO, from anyone. */
void fab_connectionless_hear(struct fab_domain *domain, const uint8_t *packet, size_t length);

#endif
