/* SPDX-License-Identifier: BSD-3-Clause */
/* Sizes the send window by the path's rate and round trip. */
#include "btl_fabric/channel/send_window.h"

/* On a short path, a send window above LEAST would only push packets out of the CPU's cache. */
#define LEAST FAB_MIB
#define MOST (32 * FAB_MIB)

enum {
    /* While the send window is what limits the rate, it grows by this factor in each round trip. */
    GAIN = 4,
    /*
     * If the peer sends too, its acknowledgements queue behind its data, and the link idles for one
     * round trip of the network in each send window. This many more keep that share small.
     */
    NETWORK_ROUND_TRIPS = 12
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
FAB_OUT_OF_LINE void fab_send_window_adjust(struct fab_send_window *window, size_t in_flight,
                                            fab_time network_round_trip)
{
    size_t took =
        fab_min(1 + (size_t) ((fab_now() - window->timed_at) / FAB_MICROSECOND), UINT32_MAX);
    size_t network = (size_t) (network_round_trip / FAB_MICROSECOND);
    size_t wanted;

    if (window->round_trip == 0 || took < window->round_trip) {
        window->round_trip = (uint32_t) took;
    }
    wanted =
        in_flight * (GAIN * (size_t) window->round_trip + NETWORK_ROUND_TRIPS * network) / took;
    wanted = fab_max(wanted, window->size - window->size / 8);
    window->size = (uint32_t) fab_min(fab_max(wanted, LEAST), MOST);
    window->timed_at = 0;
}
