/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The job as the runner describes it, and ways for ranks to cooperate without sending a message.
 *
 * Test hosts share a kernel, so ranks meet through a mapped file. That leaves the plugin's
 * counters and links exactly as the scenario made them, and works outside MPI.
 */
#ifndef TEST_JOB_H
#define TEST_JOB_H

#include <stdbool.h>
#include <stdint.h>

/* Where a peer is. */
enum distance {
    SAME_PROCESS,
    SAME_HOST,
    OTHER_HOST,
    DISTANCES
};

/* The plugin's paths, as its counters name them. OTHER_BTL: the traffic is not the plugin's. */
enum path {
    PATH_SELF,
    PATH_SHM,
    PATH_NETWORK,
    PATHS,
    OTHER_BTL = PATHS
};

struct job {
    int rank;
    int size;
    int ranks_per_host;
    enum path route[DISTANCES];
    /* False in a baseline job, which shows what Open MPI does over btl/tcp. */
    bool has_plugin;
    char *program;
};

extern struct job job;
extern const char *const path_names[PATHS + 1];

void job_join(char *program);

enum distance distance_to(int peer);
enum path path_to(int peer);

/* The rank `steps` further round the ring; steps may be negative. */
int rank_after(int steps);

/* A barrier that keeps MPI progressing. It makes no MPI call once the last rank has arrived. */
void meet(void);

/* A barrier that makes no MPI call. */
void meet_outside_mpi(void);

/* Collective: the sum of every rank's value. */
uint64_t job_sum(uint64_t value);

/* Lets MPI progress, then sleeps for a moment. */
void idle(void);

#endif
