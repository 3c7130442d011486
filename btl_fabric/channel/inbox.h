/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the channel layer: what the inbox offers beyond channel.h. */
#ifndef FAB_INBOX_H
#define FAB_INBOX_H

#include "btl_fabric/channel/channel.h"

void fab_inbox_reset(struct fab_channel *channel);

#endif
