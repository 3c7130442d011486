/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a rank says of itself, and a job as the sum of its ranks. docs/report-file.md describes each
 * field. Times are in milliseconds, unless their names say otherwise.
 */
#ifndef FAB_STATUS_H
#define FAB_STATUS_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

enum {
    FAB_JOB_SIZE_MAX = 1 << 16,
    FAB_NAME_SIZE = 96,
    FAB_BLOCKS_MAX = 128, /* traffic is counted for so many blocks of consecutive ranks */
    FAB_SIZE_CLASSES = 32,
    FAB_LINKS_TOLD = 8,
    FAB_RAILS_TOLD = 8,
    FAB_MOMENTS_MAX = 512,
};

/* What came of asking a rank. */
enum fab_reply {
    FAB_REPLY_UNASKED, /* its address is not known, or there was no time */
    FAB_REPLY_ANSWERED,
    FAB_REPLY_STOPPED, /* its host took the question, and the process did not */
    FAB_REPLY_DEAD,    /* its host says that nothing listens */
    FAB_REPLY_UNREACHABLE,
    FAB_REPLY_COUNT
};

/* All the links to one peer. */
struct fab_link_status {
    uint64_t peer;
    uint64_t bytes;
    uint64_t round_trip_us;
    uint64_t timed_bytes; /* of large transfers, which took `timed_us` */
    uint64_t timed_us;
    uint64_t congested;
    uint64_t segments;
    uint64_t retransmitted;

    /* The present */
    uint64_t silent_for;
    uint64_t stuck_for;
    uint64_t congested_for;
    uint64_t rate;     /* bytes a second, while congested */
    uint64_t delay_us; /* the round trip with its queues, likewise */
    uint64_t loss_permille;
};

struct fab_rail_status {
    char name[FAB_NAME_SIZE];
    uint64_t bytes;
};

struct fab_status {
    uint64_t rank;
    enum fab_reply reply; /* if it is no answer, the rest is from the last one, if any */
    char host[FAB_NAME_SIZE];
    char provider[FAB_NAME_SIZE];
    uint64_t pid;
    uint64_t crowding;
    uint64_t spins;
    uint64_t fixed_window;
    uint64_t unseen_peers;

    uint64_t elapsed;
    uint64_t inside;
    uint64_t away_for;
    uint64_t waiting_for;
    uint64_t quiet_for;
    uint64_t in_flight;
    uint64_t starting;
    uint64_t finalizing;
    uint64_t ending;
    uint64_t stall_reported;

    uint64_t messages;
    uint64_t bytes;
    uint64_t packets;
    uint64_t resent;
    uint64_t links_lost;
    uint64_t credit_stalls;
    uint64_t segments;
    uint64_t retransmitted;
    uint64_t message_sizes[FAB_SIZE_CLASSES];
    uint64_t transfer_sizes[FAB_SIZE_CLASSES];
    uint64_t sent[FAB_BLOCKS_MAX];
    uint64_t read[FAB_BLOCKS_MAX];

    size_t link_count;
    struct fab_link_status links[FAB_LINKS_TOLD];
    size_t rail_count;
    struct fab_rail_status rails[FAB_RAILS_TOLD];
};

/* Sums over the ranks, from their start to the time `at`. */
struct fab_moment {
    uint64_t at;
    uint64_t elapsed;
    uint64_t inside;
    uint64_t bytes;
    uint64_t resent; /* packets and segments */
};

struct fab_job {
    uint64_t id;
    uint64_t size;
    char program[FAB_NAME_SIZE];
    uint64_t started; /* in seconds since 1970 */
    uint64_t ended;   /* 1 once it has reached MPI_Finalize */
    bool cut_short;   /* the file that it was read from */
    size_t moment_count;
    struct fab_moment moments[FAB_MOMENTS_MAX];
    struct fab_status ranks[];
};

/* Returns memory to free, or NULL. */
struct fab_job *fab_job_create(size_t size);

static inline size_t fab_block_size(size_t job_size)
{
    return (job_size + FAB_BLOCKS_MAX - 1) / FAB_BLOCKS_MAX;
}

/* Class N has the lengths from 2^(N-1) to just below 2^N, and the last one all that are longer. */
static inline size_t fab_size_class(uint64_t length)
{
    return length == 0 ? 0 : fab_min(64 - (size_t) __builtin_clzll(length), FAB_SIZE_CLASSES - 1);
}

static inline uint64_t fab_milliseconds(fab_time time)
{
    return time > 0 ? (uint64_t) (time / FAB_MILLISECOND) : 0;
}

#endif
