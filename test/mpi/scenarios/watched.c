/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Jobs for the diagnosis to inspect. Each gives a cue of its own name, and stays in its state until
 * the cue "NAME-over".
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/cues.h"

enum {
    PHASE_LIMIT_SECONDS = 300,
    NAP_MICROSECONDS = 2000
};

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

/* Uses the thread's processor time, because real work stops while another process has the core. */
static void compute(double duration)
{
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + duration;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
}

static void nap(void)
{
    usleep(NAP_MICROSECONDS);
}

static void compute_and_probe(void)
{
    int found = 0;

    compute(0.002);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

static void begin(const char *name)
{
    introduce_rank();
    meet();
    if (job.rank == 0) {
        give_cue(name);
    }
}

/* A rank with no `pastime` waits in MPI for the others. */
static void run_phase(const char *name, void (*pastime)(void))
{
    double deadline = seconds_on(CLOCK_MONOTONIC) + PHASE_LIMIT_SECONDS;
    char over[32];

    (void) snprintf(over, sizeof(over), "%s-over", name);
    begin(name);
    while (pastime != NULL && !has_cue(over)) {
        CHECK(seconds_on(CLOCK_MONOTONIC) < deadline, "the cue %s never came", over);
        pastime();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    exchange_with_all(100);
}

JOB_SCENARIO(last_is_away, TWO_SIDED)
{
    run_phase("last_is_away", job.rank == job.size - 1 ? nap : NULL);
}

JOB_SCENARIO(last_computes, TWO_SIDED)
{
    run_phase("last_computes", job.rank == job.size - 1 ? compute_and_probe : NULL);
}

JOB_SCENARIO(all_are_away, TWO_SIDED)
{
    run_phase("all_are_away", nap);
}

JOB_SCENARIO(all_compute_and_probe, TWO_SIDED)
{
    run_phase("all_compute_and_probe", compute_and_probe);
}

JOB_SCENARIO(master_waits, TWO_SIDED)
{
    run_phase("master_waits", job.rank > 0 ? nap : NULL);
}

/* The last rank waits in MPI_Finalize, and the others for a message. The job has to be killed. */
JOB_SCENARIO(deadlock, FINAL)
{
    begin("deadlock");
    if (job.rank < job.size - 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, job.size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(false, "a message came that nobody sent");
    }
}

/*
 * Rank R is outside MPI for R + 1 units in each round, and sends 1 MiB and 1 KiB to the next rank.
 * The buffers are filled and checked only once, since on a busy machine that adds to the time
 * outside MPI.
 */
JOB_SCENARIO(uneven_ring, TWO_SIDED)
{
    const int sizes[] = {MIB, KIB};
    struct buffer out = buffer_filled(MIB, (uint64_t) job.rank);
    struct buffer in = buffer_blank(MIB);

    for (int round = 0; round < 20; round++) {
        usleep(50000 * (unsigned) (job.rank + 1));
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            MPI_Sendrecv(out.data, sizes[i], MPI_BYTE, rank_after(1), round, in.data, sizes[i],
                         MPI_BYTE, rank_after(-1), round, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            claim(path_to(rank_after(1)), ANY_BYTES, (size_t) sizes[i]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    buffer_free(out);
    buffer_consume(in, (uint64_t) rank_after(-1));
}
