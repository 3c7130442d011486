/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How much may be on its way to a peer: a few times what the path moves in its shortest round trip.
 * One packet at a time is timed to find that.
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

/* `setting` is btl_fabric_window, or 0. */
void fab_send_window_init(struct fab_send_window *window, size_t setting);

/* For a packet whose acknowledgement will not be delayed, if none is being timed. */
void fab_send_window_start_timing(struct fab_send_window *window, uint32_t sequence);

/* The timed packet has been acknowledged, with that many bytes on their way. */
void fab_send_window_adjust(struct fab_send_window *window, size_t in_flight);

#endif
