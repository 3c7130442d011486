/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a scenario is declared. After each one, the job checks that the plugin's counters cover what
 * the scenario claimed, and that no traffic took a wrong path.
 */
#ifndef TEST_SCENARIO_H
#define TEST_SCENARIO_H

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "test/mpi/support/buffer.h"
#include "test/mpi/support/check.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/job.h"
#include "test/mpi/support/traffic.h"

/*
 * The plugin picks its eager limit by the paths that a rank has, so the limit may differ between
 * the ranks of a job.
 */
enum {
    HEADER_ROOM = 128,
    EAGER_LIMIT_OF_SHM = 8 * 1024 + HEADER_ROOM,
    EAGER_LIMIT_OF_BOTH = 64 * 1024 + HEADER_ROOM,
};

enum trait {
    TWO_SIDED = 0,
    /* Makes windows: collectives use every route, and osc/rdma may use the plugin for any peer. */
    ONE_SIDED = 1,
    /* Needs MPI_THREAD_MULTIPLE. */
    THREADED = 2,
    /* MPI_Finalize follows at once, so the scenario checks the counters itself. */
    FINAL = 4,
};

struct scenario {
    const char *name;
    unsigned traits;
    void (*run_on_job)(void);
    void (*run_on_pair)(const struct pair *pair);
    struct scenario *next;
};

void scenario_register(struct scenario *scenario);

#define REGISTER_SCENARIO(id, flags, member)                                                \
    __attribute__((constructor)) static void register_##id(void)                            \
    {                                                                                       \
        static struct scenario scenario = {.name = #id, .traits = (flags), .member = (id)}; \
        scenario_register(&scenario);                                                       \
    }

/* Runs once, on every rank. */
#define JOB_SCENARIO(id, flags)              \
    static void id(void);                    \
    REGISTER_SCENARIO(id, flags, run_on_job) \
    static void id(void)

/* Runs on every rank, once for each distance in the layout, with a `pair` that far apart. */
#define PAIR_SCENARIO(id, flags)              \
    static void id(const struct pair *pair);  \
    REGISTER_SCENARIO(id, flags, run_on_pair) \
    static void id(const struct pair *pair)

/* The main function of a process that the spawn scenario started. */
void serve_parent(MPI_Comm parent);

#endif
