/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The operating system, as the simulated transport sees it: a virtual clock, seeded randomness,
 * and memory that is counted and can run out. The linker's --wrap puts it in place.
 */
#ifndef SIM_SYSTEM_H
#define SIM_SYSTEM_H

#include "btl_fabric/util/text.h"
#include "test/unit/dice.h"

struct sim_system {
    uint64_t seed;
    struct dice dice;
    fab_time now;
    bool tracing;
    uint64_t calls;       /* into the provider, the allocator and the clock */
    uint64_t fallible;    /* calls so far that could have failed */
    uint64_t first_fault; /* the first fallible call that does fail, counting from 1 */
    uint64_t fault_count;
    int fault_status;
    size_t memory; /* the transport's, in bytes */
    size_t peak_memory;
    unsigned printed; /* warnings and errors for the user */
    struct fab_text last_printed;
};

extern struct sim_system sim;

/* SIM_TRACE=1 in the environment prints what happens. */
void sim_system_reset(uint64_t seed);
void sim_trace(const char *format, ...) FAB_PRINTF(1, 2);

/* Aborts, naming the seed: a failure may lie deep inside the transport, under its lock. */
_Noreturn void sim_fail(const char *format, ...) FAB_PRINTF(1, 2);

#define SIM_REQUIRE(condition) \
    ((condition) ? (void) 0 : sim_fail("%s:%d: %s", __FILE__, __LINE__, #condition))

/*
 * Every simulated call that can fail calls sim_fault first, and returns its result unless it is 0.
 */
int sim_fault(void);

/* The simulation's own memory: zeroed, not counted, and never refused. */
void *sim_allocate(size_t size);
void sim_free(void *memory);

/* Under AddressSanitizer, any access between these two calls is an error. */
void sim_fence(void *memory, size_t size);
void sim_unfence(void *memory, size_t size);

static inline uint64_t sim_below(uint64_t limit)
{
    return dice_below(&sim.dice, limit);
}

static inline bool sim_chance(unsigned percent)
{
    return dice_chance(&sim.dice, percent);
}

#endif
