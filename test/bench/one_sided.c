/* SPDX-License-Identifier: BSD-3-Clause */
/* One-sided measures. Rank 0 holds a lock on rank 1's window, while rank 1 waits inside MPI. */
#include "test/bench/bench.h"

#include <string.h>

static MPI_Win window;
static int64_t additions;

/* Times `repeat`, and leaves what the first slot of rank 1's window then holds in trial->in. */
static double time_in_window(struct trial *trial, void (*repeat)(struct trial *, long))
{
    size_t size = WINDOW * trial->bytes;
    char *base = NULL;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Win_allocate((MPI_Aint) size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window)
        != MPI_SUCCESS) {
        fail("no windows");
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    memset(base, 0, size);
    MPI_Barrier(MPI_COMM_WORLD);

    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
    }
    double seconds = time_repetitions(trial, repeat);

    if (rank == 0) {
        MPI_Win_unlock(peer, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
        memcpy(trial->in, base, trial->bytes);
        MPI_Win_unlock(rank, window);
    }
    MPI_Win_free(&window);
    return seconds;
}

static void put_and_flush(struct trial *trial, long times, int puts)
{
    int bytes = (int) trial->bytes;

    for (long i = 0; rank == 0 && i < times; i++) {
        for (MPI_Aint slot = 0; slot < puts; slot++) {
            MPI_Put(trial->out, bytes, MPI_BYTE, peer, slot * bytes, bytes, MPI_BYTE, window);
        }
        MPI_Win_flush(peer, window);
        trial->payload += puts * trial->bytes;
    }
}

static void put_singly(struct trial *trial, long times)
{
    put_and_flush(trial, times, 1);
}

static void put_windows(struct trial *trial, long times)
{
    put_and_flush(trial, times, WINDOW);
}

static double time_puts(struct trial *trial, void (*repeat)(struct trial *, long))
{
    double seconds = time_in_window(trial, repeat);

    if (rank == 1) {
        check_pattern(trial->in, 0, trial->bytes);
    }
    return seconds;
}

void measure_put_flush(struct trial *trial)
{
    report(trial, "value", time_puts(trial, put_singly) * MEGA);
}

void measure_put_rate(struct trial *trial)
{
    report(trial, "value", WINDOW / time_puts(trial, put_windows) / MEGA);
}

static void fetch_and_add(struct trial *trial, long times)
{
    const int64_t one = 1;

    for (long i = 0; rank == 0 && i < times; i++) {
        int64_t fetched = -1;

        MPI_Fetch_and_op(&one, &fetched, MPI_INT64_T, peer, 0, MPI_SUM, window);
        MPI_Win_flush(peer, window);
        if (fetched != additions++) {
            fail("wrong data");
        }
        trial->payload += sizeof(one);
    }
}

void measure_fetch_add(struct trial *trial)
{
    if (trial->bytes != sizeof(additions)) {
        fail("%s: the size must be %zu", trial->name, sizeof(additions));
    }
    additions = 0;
    report(trial, "value", time_in_window(trial, fetch_and_add) * MEGA);
}
