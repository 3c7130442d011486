/* SPDX-License-Identifier: BSD-3-Clause */
/* Timing, checking and reporting, for all measures. */
#include "test/bench/bench.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    SLICES = 10,
    FEWEST_SLICES = 3
};

int rank, peer;

void fail(const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "bench: %s\n", text);
    _Exit(EXIT_FAILURE);
}

/* Unlike MPI_Wtime, this clock has the same zero on every test host. */
double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double) time.tv_sec + (double) time.tv_nsec * 1e-9;
}

int rank_count(void)
{
    int ranks = 0;

    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return ranks;
}

int window_within(size_t budget, size_t bytes)
{
    size_t fitting = budget / bytes;

    return fitting >= WINDOW ? WINDOW : fitting > 0 ? (int) fitting : 1;
}

double link_statistic(const char *name)
{
    char text[64];
    FILE *file;

    (void) snprintf(text, sizeof(text), "/sys/class/net/eth0/statistics/%s", name);
    file = fopen(text, "r");
    if (!file || !fgets(text, sizeof(text), file)) {
        fail("cannot read eth0's %s", name);
    }
    fclose(file);
    return strtod(text, NULL);
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *) left;
    double b = *(const double *) right;

    return (a > b) - (a < b);
}

double percentile(double *samples, size_t count, int percent)
{
    qsort(samples, count, sizeof(*samples), ascending);
    return samples[count * (size_t) percent / 100];
}

static char pattern(int owner, size_t offset)
{
    return (char) (1 + (offset + (size_t) owner) % 127);
}

void fill_pattern(char *buffer, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        buffer[i] = pattern(rank, i);
    }
}

void check_pattern(const char *buffer, size_t offset, size_t bytes)
{
    for (size_t i = offset; i < offset + bytes; i++) {
        if (buffer[i] != pattern(peer, i)) {
            fail("wrong data");
        }
    }
}

void report(const struct trial *trial, const char *figure, double value)
{
    if (rank == 0) {
        printf("figure %s %s %.15g\n", trial->name, figure, value);
    }
}

/* Both ranks get rank 0's time, so that they take the same decisions. */
static double time_slice(struct trial *trial, void (*repeat)(struct trial *, long), long times)
{
    MPI_Barrier(trial->timers);
    double start = now();

    repeat(trial, times);
    double elapsed = now() - start;

    MPI_Bcast(&elapsed, 1, MPI_DOUBLE, 0, trial->timers);
    return elapsed;
}

/*
 * Returns the median over several slices of time. A slice is long enough to include a transport's
 * periodic work, and the median leaves out the moments when another process had the core.
 */
double time_repetitions(struct trial *trial, void (*repeat)(struct trial *, long))
{
    double slice = trial->seconds / SLICES;
    double samples[2 * SLICES];
    size_t count = 0;
    long times = 1;

    /* The first repetition pays for connections and page faults. */
    time_slice(trial, repeat, 1);
    for (double spent = 0; count < COUNT_OF(samples);) {
        double elapsed = time_slice(trial, repeat, times);

        if (elapsed < slice / 2) {
            times = elapsed < slice / 8 ? 4 * times : (long) ((double) times * slice / elapsed);
            continue;
        }
        samples[count++] = elapsed / (double) times;
        spent += elapsed;
        if (count >= FEWEST_SLICES && spent >= trial->seconds) {
            break;
        }
    }
    return percentile(samples, count, 50);
}

/*
 * Calls progress and pauses before SIGSTOP, because the transport of a stopped rank cannot send a
 * message that it still holds, or one whose datagram was lost.
 */
void stop_until_next_turn(void)
{
    int found = 0;

    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    alarm(0);
    /* A resend takes a tick, and ticks are longer where ranks share a core. */
    usleep(15000 + 3000 * (useconds_t) rank_count());
    raise(SIGSTOP);
}
