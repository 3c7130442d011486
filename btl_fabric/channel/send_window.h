/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The send window: how many bytes may be in flight to a peer. It is a few times what the path moves
 * in its shortest round trip, which is measured by timing one packet at a time.
 */
#ifndef FAB_SEND_WINDOW_H
#define FAB_SEND_WINDOW_H

#include "btl_fabric/util/basics.h"

struct fab_send_window {
    uint32_t size;
    uint32_t round_trip; /* the shortest, in microseconds; 0 until one is known */
    uint32_t timed_sequence;
    fab_time timed_at; /* 0 while no packet is timed */
};

/* `setting` is the parameter btl_fabric_window, or 0 for a size that adapts to the path. */
void fab_send_window_init(struct fab_send_window *window, size_t setting);

/*
 * Starts timing packet `sequence`. The packet must ask for an immediate acknowledgement, and no
 * other packet may be being timed.
 */
void fab_send_window_start_timing(struct fab_send_window *window, uint32_t sequence);

/*
 * Call this when the timed packet is acknowledged. `in_flight` is the unacknowledged bytes.
 * `network_round_trip` leaves out the peer's own delay, and is 0 if it is not known.
 */
void fab_send_window_adjust(struct fab_send_window *window, size_t in_flight,
                            fab_time network_round_trip);

#endif
