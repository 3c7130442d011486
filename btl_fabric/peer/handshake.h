/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the peer layer: the hello with which a link is requested. */
#ifndef FAB_HANDSHAKE_H
#define FAB_HANDSHAKE_H

#include "btl_fabric/peer/peer.h"

/* Fills in link->hello. */
void fab_write_request(struct fab_link *link);

#endif
