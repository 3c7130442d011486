/* SPDX-License-Identifier: BSD-3-Clause */
/* Sizes the send window by the path's rate and round trip. */
#include "btl_fabric/channel/send_window.h"

/* On a short path, a send window above LEAST would only push packets out of the CPU's cache. */
#define LEAST FAB_MIB
#define MOST (32 * FAB_MIB)

/* While the send window is what limits the rate, it grows by this factor in each round trip. */
enum {
    GAIN = 4
};

void fab_send_window_init(struct fab_send_window *window, size_t setting)
{
    *window = (struct fab_send_window){.size = (uint32_t) (setting != 0 ? setting : LEAST)};
}

FAB_OUT_OF_LINE void fab_send_window_start_timing(struct fab_send_window *window, uint32_t sequence)
{
    window->timed_sequence = sequence;
    window->timed_at = fab_now();
}

/*
 * The send window shrinks by at most an eighth at a time, because a low rate may only mean that the
 * sender paused.
 */
FAB_OUT_OF_LINE void fab_send_window_adjust(struct fab_send_window *window, size_t in_flight)
{
    size_t took =
        fab_min(1 + (size_t) ((fab_now() - window->timed_at) / FAB_MICROSECOND), UINT32_MAX);
    size_t wanted;

    if (window->round_trip == 0 || took < window->round_trip) {
        window->round_trip = (uint32_t) took;
    }
    wanted = GAIN * in_flight * window->round_trip / took;
    wanted = fab_max(wanted, window->size - window->size / 8);
    window->size = (uint32_t) fab_min(fab_max(wanted, LEAST), MOST);
    window->timed_at = 0;
}
