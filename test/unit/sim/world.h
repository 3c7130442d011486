/* SPDX-License-Identifier: BSD-3-Clause */
/* A job of simulated ranks. Each runs the real transport, one step at a time. */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "btl_fabric/engine/state.h"
#include "test/unit/sim/network.h"

enum {
    SIM_RANKS_MAX = SIM_HOSTS_MAX
};

enum sim_activity {
    SIM_POLLING,
    SIM_COMPUTING, /* only its ticker runs */
    SIM_STOPPED,
    SIM_FINALIZING,
    SIM_ENDED,
};

struct sim_rank {
    unsigned index;
    enum sim_activity activity;
    struct fab_transport *transport;
    struct fab_peer *peers[SIM_RANKS_MAX];
    bool lost[SIM_RANKS_MAX]; /* the peers that were reported to this rank as lost */
    struct fab_text failure;  /* the latest failure, or why the rank could not start */
    struct sim_drain *drain;
};

struct sim_plan {
    const struct sim_provider *provider; /* with sim_shm, all share one host */
    unsigned rank_count;                 /* this and the next two default to 2, 1 and 1 */
    unsigned ranks_per_host;
    unsigned nic_count;
    const char *settings[4][2];
};

struct sim_world {
    struct sim_plan plan;
    struct sim_rank ranks[SIM_RANKS_MAX];
    unsigned losses;
    bool losses_allowed;
    fab_time stride; /* the clock's step, which grows while nothing happens */
};

extern struct sim_world world;

#define SIM_EACH_RANK(rank)                                                                    \
    for (struct sim_rank * (rank) = world.ranks; (rank) < world.ranks + world.plan.rank_count; \
         (rank)++)

/*
 * Call this after sim_system_reset. Returns false if a rank could not start, or cannot reach
 * another.
 */
bool sim_open(struct sim_plan plan);

/* Closes what is open, and checks that nothing has leaked. */
void sim_close(void);

/* Moves the clock, the network and the ranks. */
void sim_step(void);
void sim_run_for(fab_time length);

/*
 * Runs until `obstacle` returns NULL. If that takes too long, fails with the text that it returned.
 */
void sim_run_until(const char *(*obstacle)(void) );

/* Runs until all work is done, and every credit, packet and buffer is back. */
void sim_settle(void);

/* The rank drains and closes its transport, in the steps that follow. */
void sim_start_finalizing(struct sim_rank *rank);
void sim_finalize_all(void);

/* Ends the rank abruptly, as if its process had been killed. */
void sim_end(struct sim_rank *rank);

uint64_t sim_count(const struct sim_rank *rank, enum fab_event event);

/*
 * The first seed, and the number of seeds to run. SIM_SEED and SIM_SEEDS in the environment
 * override them.
 */
uint64_t sim_first_seed(void);
uint64_t sim_seed_count(uint64_t usual);

#endif
