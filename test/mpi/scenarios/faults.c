/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts a job into the states in which a fault can strike it. The last rank is the one that is lost,
 * or seems to be.
 */
#include <sys/resource.h>
#include <unistd.h>

#include "test/mpi/scenarios/window.h"
#include "test/mpi/support/cues.h"

/* The cases set peer_timeout to half of the absence. */
enum {
    ABSENCE_SECONDS = 4,
    BACKLOG = 200
};

static int last_rank(void)
{
    return job.size - 1;
}

JOB_SCENARIO(paused, TWO_SIDED)
{
    pause_for_script();
}

JOB_SCENARIO(lost_while_connecting, TWO_SIDED)
{
    pause_for_script();
    if (job.rank == 0) {
        MPI_Ssend(NULL, 0, MPI_BYTE, last_rank(), 0, MPI_COMM_WORLD);
        CHECK(false, "a send that nobody received has returned");
    }
}

JOB_SCENARIO(lost_while_receiving, TWO_SIDED)
{
    exchange_with_all(8);
    pause_for_script();
    if (job.rank == 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, last_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(false, "a receive that nobody sent to has returned");
    }
}

JOB_SCENARIO(lost_in_a_collective, TWO_SIDED)
{
    int sum = 1;

    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == job.size, "the sum is %d", sum);
    check_counter(job.route[OTHER_HOST], "coll_allreduce", 1, UNLIMITED);
    pause_for_script();
    if (job.rank != last_rank()) {
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        CHECK(false, "an allreduce has returned without the last rank");
    }
}

/* osc/rdma does not look at the status of a get, so a failed one would seem to succeed. */
JOB_SCENARIO(lost_while_getting, ONE_SIDED)
{
    struct window window = window_new(CREATED, KIB, false);
    struct buffer in = buffer_blank(KIB);

    pattern_fill(window.memory.data, KIB, 0);
    MPI_Win_lock_all(0, window.handle);
    meet();
    MPI_Get(in.data, KIB, MPI_BYTE, rank_after(1), 0, KIB, MPI_BYTE, window.handle);
    MPI_Win_flush_all(window.handle);
    pattern_check(in.data, KIB, 0);
    pause_for_script();
    if (job.rank == 0) {
        MPI_Get(in.data, KIB, MPI_BYTE, last_rank(), 0, KIB, MPI_BYTE, window.handle);
        MPI_Win_flush_all(window.handle);
        CHECK(false, "a get from a lost rank has completed");
    }
}

JOB_SCENARIO(lost_in_finalize, FINAL)
{
    exchange_with_all(8);
    pause_for_script();
    if (job.rank == 0) {
        MPI_Send(NULL, 0, MPI_BYTE, last_rank(), 0, MPI_COMM_WORLD);
    }
}

JOB_SCENARIO(aborted, TWO_SIDED)
{
    exchange_with_all(8);
    pause_for_script();
    if (job.rank == last_rank()) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static size_t size_in_backlog(int tag)
{
    return tag == 0 ? MIB : 32 * KIB;
}

/*
 * The others send the last rank more than the send window and its buffers hold, while it is outside
 * MPI.
 */
JOB_SCENARIO(absent_receiver, TWO_SIDED)
{
    struct message messages[BACKLOG];

    if (job.rank != last_rank()) {
        for (int tag = 0; tag < BACKLOG; tag++) {
            messages[tag] = start_send(MPI_Isend, last_rank(), tag, size_in_backlog(tag));
        }
        finish_all(messages, BACKLOG);
        return;
    }
    sleep(ABSENCE_SECONDS);
    for (int peer = 0; peer < last_rank(); peer++) {
        for (int tag = 0; tag < BACKLOG; tag++) {
            messages[tag] = start_receive(peer, tag, size_in_backlog(tag));
        }
        finish_all(messages, BACKLOG);
    }
}

/* All ranks leave MPI for a while. None may count that time as silence of its peers. */
JOB_SCENARIO(all_absent, TWO_SIDED)
{
    exchange_with_all(8);
    sleep(ABSENCE_SECONDS);
    exchange_with_all(200 * KIB);
}

/* The last rank stays for longer than peer_timeout after the others have said goodbye. */
JOB_SCENARIO(late_finalize, FINAL)
{
    exchange_with_all(8);
    for (double start = MPI_Wtime();
         job.rank == last_rank() && MPI_Wtime() - start < ABSENCE_SECONDS;) {
        idle();
    }
}

/* Lowers the descriptor limit of one rank to what it has, before rank 0 calls the last. */
static void call_without_descriptors(int starved)
{
    if (job.rank == starved) {
        /*
         * Open MPI already holds the descriptors below this limit, so not even one that the plugin
         * closes can be used again.
         */
        const struct rlimit limit = {8, 8};

        CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot lower the descriptor limit");
    }
    meet();
    if (job.rank == 0) {
        MPI_Ssend(NULL, 0, MPI_BYTE, last_rank(), 0, MPI_COMM_WORLD);
    } else if (job.rank == last_rank()) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

JOB_SCENARIO(caller_without_descriptors, TWO_SIDED)
{
    call_without_descriptors(0);
}

JOB_SCENARIO(listener_without_descriptors, TWO_SIDED)
{
    call_without_descriptors(last_rank());
}
