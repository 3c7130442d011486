/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A preloaded library that stands in for two traits of Open MPI 6. Its internals are in a library
 * named libopen_mpi. Its PMPI functions are in a separate library, which may have the standard ABI,
 * or be out of a plugin's reach.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

int opal_progress(void);
int PMPI_Allgather(void);

static int (*real_progress)(void);
static atomic_bool has_spoken;

__attribute__((constructor)) static void find_progress(void)
{
    real_progress = dlsym(RTLD_NEXT, "opal_progress");
}

/* The work after the call keeps this library on the stack of a rank that waits. */
int opal_progress(void)
{
    int events = real_progress();

    if (!atomic_exchange(&has_spoken, true)) {
        (void) fputs("test: progress passes through libopen_mpi\n", stderr);
    }
    return events;
}

int PMPI_Allgather(void)
{
    (void) fputs("FAILED on a call of PMPI_Allgather with Open MPI's internal handles\n", stderr);
    return 1;
}
