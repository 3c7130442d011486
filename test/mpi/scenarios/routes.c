/* SPDX-License-Identifier: BSD-3-Clause */
/* Plain traffic, for cases that look at which way it went and how soon it got there. */
#include <time.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

enum {
    LARGE_MESSAGES = 8,
    SMALL_MESSAGES = 500
};

static long process_start;

static long milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((constructor)) static void note_process_start(void)
{
    process_start = milliseconds();
}

/*
 * The measured time includes MPI_Init and the first large message, because an unreachable address
 * could delay those too.
 */
JOB_SCENARIO(first_contact, TWO_SIDED)
{
    exchange_with_all(8);
    exchange_with_all(2 * MIB);
    measure("milliseconds_to_contact", milliseconds() - process_start);
}

/* One message at a time, from the first rank to the last. */
static void stream(int count, size_t size)
{
    struct pair pair = {
        .to = job.size - 1, .sends = job.rank == 0, .receives = job.rank == job.size - 1};

    for (int i = 0; i < count; i++) {
        transfer(&pair, MPI_Issend, size);
    }
    measure("bytes_streamed", count * (long) size);
}

JOB_SCENARIO(large_stream, TWO_SIDED)
{
    stream(LARGE_MESSAGES, 8 * MIB);
}

JOB_SCENARIO(medium_stream, TWO_SIDED)
{
    stream(4 * LARGE_MESSAGES, 256 * KIB);
}

JOB_SCENARIO(small_stream, TWO_SIDED)
{
    stream(SMALL_MESSAGES, 4 * KIB);
}

JOB_SCENARIO(all_to_all, TWO_SIDED)
{
    exchange_with_all(8);
    exchange_with_all(100 * KIB);
}
