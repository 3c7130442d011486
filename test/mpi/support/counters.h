/* SPDX-License-Identifier: BSD-3-Clause */
/* The plugin's MPI_T variables, and the proof from them that it carried a scenario's traffic. */
#ifndef TEST_COUNTERS_H
#define TEST_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#include "test/mpi/support/job.h"

#define UNLIMITED UINT64_MAX

/* What a scenario can claim to have moved. All count bytes, except that atomics count calls. */
enum cargo {
    ANY_BYTES,
    PUT_BYTES,
    GET_BYTES,
    ATOMICS,
    CARGOES
};

/* Finds every counter and checks its type and class. */
void counters_open(void);
void counters_close(void);

/* A numeric MCA parameter of the BTL under test, named without its prefix. */
size_t btl_parameter(const char *name);

/* Starts counting afresh on this rank, and forgets its claims. */
void counters_restart(void);

/* The sum of all counters since the plugin was loaded. */
uint64_t counters_total(void);

/* How many links this rank has had since the plugin was loaded. */
uint64_t links_so_far(void);
bool has_pushed_since_restart(void);

/*
 * These check how far a counter of this rank has risen since counters_restart(): a path's counter,
 * such as "get_bytes", or a general one, such as "rdma_posts". On OTHER_BTL there is nothing to
 * check here; check_unused() shows that the plugin did not carry that traffic.
 */
void check_path_counter(enum path path, const char *name, uint64_t least, uint64_t most);
void check_counter(enum path path, const char *name, uint64_t least, uint64_t most);

/* Records traffic that the plugin must have carried. One end claims it; any thread may. */
void claim(enum path path, enum cargo cargo, size_t amount);

/*
 * Checks that the job's counters cover the job's claims. Collective, because either end may move
 * the data.
 */
void check_claims(void);

/*
 * Checks that this rank sent nothing on the path and, unless `but_for_rma`, started no RMA on it.
 */
void check_unused(enum path path, bool but_for_rma);

#endif
