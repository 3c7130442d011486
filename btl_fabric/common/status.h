/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transport's statistics on its traffic and its links. docs/report-file.md describes each
 * field. Times are in milliseconds, unless their names say otherwise.
 */
#ifndef FAB_COMMON_STATUS_H
#define FAB_COMMON_STATUS_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

enum {
    FAB_NAME_SIZE = 96,
    FAB_BLOCKS_MAX = 128, /* traffic is counted for this many blocks of consecutive ranks */
    FAB_LINKS_REPORTED = 8,
    FAB_RAILS_REPORTED = 8,
};

/* What has happened since the previous call of fab_check_traffic. */
struct fab_traffic_check {
    bool has_moved; /* data has moved to or from some peer */
    bool has_sent;  /* the program has started an operation, so it has been in MPI */
    bool is_stuck;  /* the lock could not be taken, so the other two fields are unknown */
};

/* The statistics of all the links to one peer, taken together. */
struct fab_link_status {
    uint64_t peer;
    uint64_t bytes;
    uint64_t round_trip_us;
    uint64_t timed_bytes; /* of large transfers, which took `timed_us` */
    uint64_t timed_us;
    uint64_t congested;
    uint64_t segments;
    uint64_t retransmitted;

    /* The current state, as opposed to the totals above */
    uint64_t silent_for;
    uint64_t stuck_for;
    uint64_t congested_for;
    uint64_t rate;     /* bytes a second, while congested */
    uint64_t delay_us; /* the round trip including queueing, while congested */
    uint64_t loss_permille;
};

struct fab_rail_status {
    char name[FAB_NAME_SIZE];
    uint64_t bytes;
};

struct fab_transport_status {
    char provider[FAB_NAME_SIZE];
    uint64_t crowding;
    uint64_t spins;
    uint64_t fixed_window;
    uint64_t in_flight;

    uint64_t messages;
    uint64_t bytes;
    uint64_t packets;
    uint64_t resent;
    uint64_t links_lost;
    uint64_t credit_stalls;
    uint64_t segments;
    uint64_t retransmitted;
    uint64_t sent[FAB_BLOCKS_MAX];
    uint64_t read[FAB_BLOCKS_MAX];

    size_t link_count;
    struct fab_link_status links[FAB_LINKS_REPORTED];
    size_t rail_count;
    struct fab_rail_status rails[FAB_RAILS_REPORTED];
};

static inline size_t fab_block_size(size_t job_size)
{
    return (job_size + FAB_BLOCKS_MAX - 1) / FAB_BLOCKS_MAX;
}

#endif
