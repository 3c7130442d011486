/* SPDX-License-Identifier: BSD-3-Clause */
/* Transfers whose path is restricted, or cut, while the job runs. */
#include <unistd.h>

#include "test/mpi/scenarios/window.h"
#include "test/mpi/support/confine.h"
#include "test/mpi/support/cues.h"

static void send_after_pause(int count, size_t size)
{
    exchange_with_all(8);
    pause_for_script();
    for (int tag = 0; tag < count; tag++) {
        struct message message =
            job.rank == 0 ? start_send(MPI_Isend, 1, tag, size) : start_receive(0, tag, size);

        finish(&message);
    }
    meet();
}

JOB_SCENARIO(large_message, TWO_SIDED)
{
    send_after_pause(1, 4 * MIB);
}

JOB_SCENARIO(eager_message, TWO_SIDED)
{
    send_after_pause(6, 60 * KIB);
}

JOB_SCENARIO(large_put, ONE_SIDED)
{
    struct window window = window_new(CREATED, job.rank == 1 ? 4 * MIB : 8, false);
    struct buffer source = buffer_filled(4 * MIB, 1);

    pause_for_script();
    if (job.rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.handle);
        MPI_Put(source.data, (int) source.size, MPI_BYTE, 1, 0, (int) source.size, MPI_BYTE,
                window.handle);
        MPI_Win_unlock(1, window.handle);
        window_claim(&window, 1, PUT_BYTES, source.size);
    }
    meet();
    if (job.rank == 1) {
        pattern_check(window.memory.data, source.size, 1);
    }
    buffer_free(source);
    window_free(&window);
}

/* Rank 1's bursts keep using up rank 0's receives, while rank 2 is cut off. */
JOB_SCENARIO(bursts_and_a_loss, FINAL)
{
    enum {
        BURST = 200,
        ROUNDS = 1000
    };

    if (job.rank != 1) {
        swap(MPI_COMM_WORLD, 2 - job.rank, 8, 0);
    }
    pause_for_script();
    for (int round = 0; round < ROUNDS && job.rank < 2; round++) {
        swap(MPI_COMM_WORLD, 1 - job.rank, 8, 0);
        usleep(job.rank == 0 ? 30000 : 0);
        for (int tag = 1; tag <= BURST; tag++) {
            struct message message =
                job.rank == 1 ? start_send(MPI_Isend, 0, tag, 64) : start_receive(1, tag, 64);

            finish(&message);
        }
    }
    CHECK(job.rank != 0, "the lost rank was never reported");
    meet_outside_mpi();
}

/*
 * The exchange comes first, so that the provider has already found that it may copy between the
 * processes when that is denied.
 */
JOB_SCENARIO(copies_denied_from_now, TWO_SIDED)
{
    exchange_with_all(MIB);
    deny_cross_process_copies();
    meet();
}
