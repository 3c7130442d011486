/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One-sided measures. Rank 0 accesses the window of rank 1, which waits inside MPI, or computes.
 * Any further rank exists only to make the window span hosts, and sleeps.
 */
#include "test/bench/bench.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    STRIDED_BLOCK = 64,
    SAMPLES = 101,
    LONGEST_PAUSE_MICROSECONDS = 5000,
    BYSTANDER_PAUSE_MICROSECONDS = 20000,
};

static MPI_Win window;
static char *base;
static int64_t additions;
static bool locks_each_time;

/* A barrier in which the ranks above 1 sleep, to leave the cores to ranks 0 and 1. */
static void await_pair(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;

    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        if (rank > 1) {
            usleep(BYSTANDER_PAUSE_MICROSECONDS);
        }
    }
}

static void open_window(enum flavor flavor, size_t size)
{
    int status;

    base = flavor == CREATED ? malloc(size) : NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    status =
        flavor == CREATED
            ? MPI_Win_create(base, (MPI_Aint) size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window)
            : MPI_Win_allocate((MPI_Aint) size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    if (status != MPI_SUCCESS || base == NULL) {
        fail("no windows");
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    memset(base, 0, size);
}

/* Times `repeat`, then copies the first two slots of rank 1's window to trial->in. */
static double time_in_window(struct trial *trial, void (*repeat)(struct trial *, long))
{
    size_t size = WINDOW * trial->bytes;

    open_window(trial->flavor, size);
    fill_pattern(base + size - trial->bytes, trial->bytes);
    additions = 0;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 1, rank, &trial->timers);
    MPI_Barrier(MPI_COMM_WORLD);

    if (rank == 0 && !locks_each_time) {
        MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
    }
    double seconds = rank <= 1 ? time_repetitions(trial, repeat) : 0;

    if (rank == 0 && !locks_each_time) {
        MPI_Win_unlock(peer, window);
    }
    await_pair();
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
        memcpy(trial->in, base, 2 * trial->bytes);
        MPI_Win_unlock(rank, window);
    }
    MPI_Comm_free(&trial->timers);
    MPI_Win_free(&window);
    if (trial->flavor == CREATED) {
        free(base);
    }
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

static double time_on_word(struct trial *trial, void (*repeat)(struct trial *, long))
{
    if (trial->bytes != sizeof(additions)) {
        fail("%s: the size must be %zu", trial->name, sizeof(additions));
    }
    return time_in_window(trial, repeat);
}

static void fetch_and_add_words(struct trial *trial, long times)
{
    const int64_t *fetched = (const void *) trial->in;
    int count = (int) (trial->bytes / sizeof(int64_t));

    for (long i = 0; rank == 0 && i < times; i++, additions++) {
        MPI_Get_accumulate(trial->out, count, MPI_INT64_T, trial->in, count, MPI_INT64_T, peer, 0,
                           count, MPI_INT64_T, MPI_SUM, window);
        MPI_Win_flush(peer, window);
        if (fetched[0] != additions || fetched[count - 1] != additions) {
            fail("wrong data");
        }
        trial->payload += trial->bytes;
    }
}

void measure_fetch_add(struct trial *trial)
{
    if (trial->bytes <= sizeof(int64_t)) {
        report(trial, "value", time_on_word(trial, fetch_and_add) * MEGA);
        return;
    }
    for (size_t i = 0; i < trial->bytes / sizeof(int64_t); i++) {
        ((int64_t *) (void *) trial->out)[i] = 1;
    }
    report(trial, "value", time_in_window(trial, fetch_and_add_words) * MEGA);
}

static void compare_and_swap(struct trial *trial, long times)
{
    for (long i = 0; rank == 0 && i < times; i++) {
        int64_t next = additions + 1;
        int64_t fetched = -1;

        MPI_Compare_and_swap(&next, &additions, &fetched, MPI_INT64_T, peer, 0, window);
        MPI_Win_flush(peer, window);
        if (fetched != additions++) {
            fail("wrong data");
        }
        trial->payload += sizeof(next);
    }
}

void measure_compare_swap(struct trial *trial)
{
    report(trial, "value", time_on_word(trial, compare_and_swap) * MEGA);
}

/* Reads the window's last slot, which holds the target's pattern. */
static void get_and_flush(struct trial *trial, long times)
{
    int bytes = (int) trial->bytes;

    for (long i = 0; rank == 0 && i < times; i++) {
        trial->in[0] = 0;
        MPI_Get(trial->in, bytes, MPI_BYTE, peer, (MPI_Aint) (WINDOW - 1) * bytes, bytes, MPI_BYTE,
                window);
        MPI_Win_flush(peer, window);
        check_pattern(trial->in, 0, 1);
        trial->payload += trial->bytes;
    }
}

void measure_get_flush(struct trial *trial)
{
    report(trial, "value", time_in_window(trial, get_and_flush) * MEGA);
    if (rank == 0) {
        check_pattern(trial->in, 0, trial->bytes);
    }
}

static void lock_put_unlock(struct trial *trial, long times)
{
    int bytes = (int) trial->bytes;

    for (long i = 0; rank == 0 && i < times; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
        MPI_Put(trial->out, bytes, MPI_BYTE, peer, 0, bytes, MPI_BYTE, window);
        MPI_Win_unlock(peer, window);
        trial->payload += trial->bytes;
    }
}

void measure_lock_put(struct trial *trial)
{
    locks_each_time = true;
    report(trial, "value", time_puts(trial, lock_put_unlock) * MEGA);
    locks_each_time = false;
}

/* Accumulates */

struct sums {
    int *ones;
    int count;
    MPI_Datatype there;
    int count_there;
};

static void accumulate(struct trial *trial, long times)
{
    const struct sums *sums = trial->state;

    for (long i = 0; rank == 0 && i < times; i++) {
        MPI_Accumulate(sums->ones, sums->count, MPI_INT, peer, 0, sums->count_there, sums->there,
                       MPI_SUM, window);
        MPI_Win_flush(peer, window);
        trial->payload += trial->bytes;
    }
    additions += times;
}

/* At the target, each block of integers is followed by a gap of the same length. */
static void time_accumulates(struct trial *trial, size_t block_bytes)
{
    int count = (int) (trial->bytes / sizeof(int));
    int block = (int) (block_bytes / sizeof(int));
    struct sums sums = {calloc(trial->bytes, 1), count, MPI_INT, count};

    if (sums.ones == NULL || block == 0 || trial->bytes % (block * sizeof(int)) != 0) {
        fail("%s: the size must be whole blocks of integers", trial->name);
    }
    for (int i = 0; i < count; i++) {
        sums.ones[i] = 1;
    }
    if (block < count) {
        MPI_Type_vector(count / block, block, 2 * block, MPI_INT, &sums.there);
        MPI_Type_commit(&sums.there);
        sums.count_there = 1;
    }
    trial->state = &sums;
    report(trial, "value", time_in_window(trial, accumulate) * MEGA);
    trial->state = NULL;
    for (int i = 0; rank == 1 && i < 2 * count; i++) {
        if (((const int *) (void *) trial->in)[i] != (i / block % 2 == 0 ? additions : 0)) {
            fail("wrong data");
        }
    }
    if (block < count) {
        MPI_Type_free(&sums.there);
    }
    free(sums.ones);
}

void measure_accumulate(struct trial *trial)
{
    time_accumulates(trial, trial->bytes);
}

void measure_accumulate_strided(struct trial *trial)
{
    time_accumulates(trial, trial->bytes / 2 < STRIDED_BLOCK ? trial->bytes / 2 : STRIDED_BLOCK);
}

/*
 * Opens the window for the measures whose target computes. It uses MPI_Win_create, because osc/sm
 * does not serve such windows.
 */

static void open_counter(volatile int64_t *counter)
{
    additions = 0;
    MPI_Win_create((void *) counter, sizeof(*counter), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
}

static void close_counter(void)
{
    MPI_Win_unlock_all(window);
    await_pair();
    MPI_Win_free(&window);
}

/* The pauses vary, so that the additions do not fall into step with a timer. */
void measure_computing_target(struct trial *trial)
{
    const double patience = 5;
    volatile int64_t counter = 0;
    double samples[SAMPLES] = {0};

    open_counter(&counter);
    for (double end = now() + patience; rank == 1 && counter < SAMPLES && now() < end;) {
    }
    for (unsigned i = 0; rank == 0 && i < SAMPLES; i++) {
        usleep(i * 1237 % LONGEST_PAUSE_MICROSECONDS);
        double start = now();

        fetch_and_add(trial, 1);
        samples[i] = now() - start;
    }
    close_counter();
    report(trial, "value", percentile(samples, SAMPLES, 50) * MEGA);
}

static double time_of_other_threads(void)
{
    struct timespec all;
    struct timespec own;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return (double) (all.tv_sec - own.tv_sec) + (double) (all.tv_nsec - own.tv_nsec) / 1e9;
}

/*
 * Only the second period of computing is reported. The first lets the transport settle after the
 * single operation.
 */
void measure_computing_loss(struct trial *trial)
{
    const double spell = 1.1;
    volatile int64_t counter = 0;
    double share = 0;

    open_counter(&counter);
    fetch_and_add(trial, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 2; i++) {
        double before = time_of_other_threads();

        for (double end = now() + spell; now() < end;) {
        }
        share = (time_of_other_threads() - before) / spell;
    }
    close_counter();
    report(trial, "value", 100 * share);
}
