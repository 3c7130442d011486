/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs one call on every rank of a simulated cluster, with the real schedules and executor. */
#ifndef TEST_COLL_CLUSTER_H
#define TEST_COLL_CLUSTER_H

#include "btl_fabric/coll/coll.h"
#include "test/unit/dice.h"

/* An item of a reduction holds one of these, at the unit's first_byte. */
typedef uint32_t word;

enum timing {
    /* Each message takes one round, and a send ends only with its receive. */
    IN_ROUNDS,
    /* Ranks and messages are late at random, and some sends end at once. */
    AT_RANDOM,
};

struct conditions {
    enum timing timing;
    struct dice *dice;
    /* Combines in a way that tells any two orders apart, instead of adding. */
    bool reveals_order;
};

struct link_load {
    uint64_t bytes_out;
    uint64_t bytes_in;
    uint64_t messages_out;
    const void *sender;      /* the rank of another host that sent to this one last */
    uint64_t sender_changes; /* 1 if a single rank sent all that came in */
};

struct outcome {
    unsigned rounds;
    unsigned synchronous_sends;
    uint64_t most_messages;  /* that one rank sent */
    size_t most_memory;      /* that one rank's executor held at a time */
    struct link_load *links; /* by host; the caller frees it */
};

/* `calls` has one entry for each rank. Fails the test on a deadlock, a mismatch or a leak. */
struct outcome run_on_cluster(const struct fab_coll_call *calls, struct conditions conditions);

/*
 * Runs one rank alone, with messages that end at once, and makes allocation number `failing` fail.
 * Returns false if the rank made fewer allocations. Fails the test unless the executor reports the
 * failure and leaks nothing.
 */
bool run_short_of_memory(const struct fab_coll_call *call, unsigned failing);

struct reuse {
    size_t kept;  /* the memory that the first call left to the second */
    size_t added; /* the most that the second held beyond that */
};

/* Runs one rank alone, twice with the same executor. */
struct reuse run_twice(const struct fab_coll_call *call);

#endif
