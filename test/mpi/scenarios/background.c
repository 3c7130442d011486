/* SPDX-License-Identifier: BSD-3-Clause */
/* Work that finishes while a rank stays outside MPI. Needs btl_fabric_progress_thread=1. */
#include <unistd.h>

#include "test/mpi/scenarios/window.h"

enum {
    PAUSE_MICROSECONDS = 1000
};

#define LARGE (64 * MIB)

/* Exempt from ThreadSanitizer: this deliberately reads bytes while the plugin writes them. */
__attribute__((no_sanitize("thread"))) static void await_bytes(const volatile uint8_t *data,
                                                               struct buffer expected)
{
    for (size_t i = 0; i < expected.size; i++) {
        while (data[i] != expected.data[i]) {
            usleep(PAUSE_MICROSECONDS);
        }
    }
}

/* Neither end calls MPI between starting the transfer and the arrival of its last byte. */
PAIR_SCENARIO(background_transfer, TWO_SIDED)
{
    struct message out = {0};
    struct message in = {0};

    if (pair->receives) {
        in = start_receive(pair->from, 0, LARGE);
    }
    meet_outside_mpi();
    if (pair->sends) {
        out = start_send(MPI_Isend, pair->to, 0, LARGE);
    }
    if (pair->receives) {
        struct buffer expected = buffer_filled(LARGE, in.seed);

        await_bytes(in.buffer.data, expected);
        buffer_free(expected);
    }
    meet_outside_mpi();
    finish(&out);
    finish(&in);
}

static void put_and_add(const struct window *window, int target, size_t size, uint64_t addend)
{
    struct buffer out = buffer_filled(size, size);
    uint64_t before = 0;

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window->handle);
    MPI_Put(out.data, (int) size, MPI_BYTE, target, window_at(window, target, 0), (int) size,
            MPI_BYTE, window->handle);
    MPI_Fetch_and_op(&addend, &before, MPI_UINT64_T, target, window_at(window, target, size),
                     MPI_SUM, window->handle);
    MPI_Win_unlock(target, window->handle);
    blank_check(&before, sizeof(before));
    window_claim(window, target, PUT_BYTES, size);
    buffer_free(out);
}

/* The target is outside MPI from before the lock until after the unlock. */
PAIR_SCENARIO(background_passive_target, ONE_SIDED)
{
    const size_t size = 256 * KIB;
    const uint64_t addend = 7;

    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = window_new(kind, size + sizeof(addend), false);
        uint64_t sum = 0;

        meet();
        meet_outside_mpi();
        if (pair->sends) {
            put_and_add(&window, pair->to, size, addend);
        }
        meet_outside_mpi();
        if (pair->receives) {
            memset(&sum, BLANK, sizeof(sum));
            sum += addend;
            MPI_Win_lock(MPI_LOCK_SHARED, job.rank, 0, window.handle);
            pattern_check(window.memory.data, size, size);
            same_check(window.memory.data + size, &sum, sizeof(sum));
            MPI_Win_unlock(job.rank, window.handle);
        }
        window_free(&window);
    }
}
