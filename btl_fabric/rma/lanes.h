/* SPDX-License-Identifier: BSD-3-Clause */
/* Which link takes the next piece of a transfer. */
#ifndef FAB_LANES_H
#define FAB_LANES_H

#include "btl_fabric/link/link.h"

/* How much of the `rest` of a transfer goes into its next piece. */
size_t fab_piece_length(const struct fab_peer *peer, size_t rest);

/* `rest` bytes follow the piece. NULL if it should wait for an earlier one to complete. */
struct fab_link *fab_choose_lane(const struct fab_peer *peer, size_t length, size_t rest);

void fab_pace_measure(struct fab_pace *pace, size_t length, fab_time posted_at);

#endif
