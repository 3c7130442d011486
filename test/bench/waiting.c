/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures what waiting costs, and how much data moves while a rank is outside MPI. Rank 0 is the
 * rank that waits.
 */
#include "test/bench/bench.h"

#include <time.h>

enum {
    FEWEST_WAKE_UPS = 3,
    MOST_WAKE_UPS = 1024,
    SAMPLE_STRIDE = 4096
};

/* These two constants are multiples of trial->seconds. */
static const double long_wait = 10;
static const double overlap_sleep = 2.5;

static const double silence_seconds = 0.02;
static const double compute_seconds = 5e-6;

static void sleep_for(double seconds)
{
    struct timespec left = {.tv_sec = (time_t) seconds};

    left.tv_nsec = (long) ((seconds - (double) left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0) {
    }
}

/* Returns the processor time of all threads together. */
static double processor_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double) time.tv_sec + (double) time.tv_nsec * 1e-9;
}

/*
 * Rank 1 waits for `silence` seconds, then sends. Returns the time of sending on rank 1, and the
 * time of arrival on rank 0. Further ranks only take part in the barrier.
 */
static double send_after(struct trial *trial, double silence)
{
    double time = 0;

    if (rank == 0) {
        trial->channel->receive(trial->in, trial->bytes, 1);
        time = now();
        check_pattern(trial->in, 0, trial->bytes);
    } else if (rank == 1) {
        sleep_for(silence);
        time = now();
        trial->channel->send(trial->out, trial->bytes, 1);
        trial->payload += trial->bytes;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return time;
}

/* Like send_after, but with a nonblocking broadcast. */
static double broadcast_after(struct trial *trial, double silence)
{
    MPI_Request request = MPI_REQUEST_NULL;
    double time = 0;

    if (rank == 1) {
        sleep_for(silence);
        time = now();
        trial->payload += trial->bytes;
    }
    MPI_Ibcast(rank == 1 ? trial->out : trial->in, (int) trial->bytes, MPI_BYTE, 1, MPI_COMM_WORLD,
               &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0) {
        time = now();
        check_pattern(trial->in, 0, trial->bytes);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return time;
}

static void measure_processor_share(struct trial *trial, bool in_mpi)
{
    send_after(trial, 0);
    double start = now();
    double used = processor_time();

    if (in_mpi) {
        send_after(trial, long_wait * trial->seconds);
    } else {
        sleep_for(long_wait * trial->seconds);
    }
    report(trial, "value", 100 * (processor_time() - used) / (now() - start));
}

void measure_blocked_cpu(struct trial *trial)
{
    measure_processor_share(trial, true);
}

void measure_idle_cpu(struct trial *trial)
{
    measure_processor_share(trial, false);
}

static void measure_delay(struct trial *trial, double (*deliver)(struct trial *, double silence))
{
    static double times[MOST_WAKE_UPS];
    static double delays[MOST_WAKE_UPS];
    size_t count = FEWEST_WAKE_UPS + (size_t) (2 * trial->seconds / silence_seconds);

    count = count < MOST_WAKE_UPS ? count : MOST_WAKE_UPS;
    for (size_t i = 0; i < count; i++) {
        /* The silence varies, so that it does not keep step with the receiver's sleeps. */
        double time = deliver(trial, silence_seconds + (double) (i * 37 % 100) * 4e-5);

        times[i] = rank == 0 ? time : -time;
    }
    MPI_Allreduce(times, delays, (int) count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    report(trial, "value", percentile(delays, count, 50) * MEGA);
}

void measure_wake_up(struct trial *trial)
{
    measure_delay(trial, send_after);
}

void measure_collective_wake_up(struct trial *trial)
{
    measure_delay(trial, broadcast_after);
}

/* Each rank looks for a message that the other sends only after its own loop. */
static void compute_and_look(struct trial *trial, long times)
{
    const bool *probes = trial->state;
    MPI_Request request = MPI_REQUEST_NULL;
    int found = 0;

    MPI_Irecv(trial->in, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
    for (long i = 0; i < times; i++) {
        for (double end = now() + compute_seconds; now() < end;) {
        }
        if (*probes) {
            MPI_Iprobe(peer, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        } else {
            MPI_Test(&request, &found, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    trial->channel->send(trial->out, trial->bytes, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    trial->payload += trial->bytes;
}

static void measure_loop(struct trial *trial, bool probes)
{
    trial->state = &probes;
    report(trial, "value", time_repetitions(trial, compute_and_look) * MEGA);
    trial->state = NULL;
    check_pattern(trial->in, 0, trial->bytes);
}

void measure_test_loop(struct trial *trial)
{
    measure_loop(trial, false);
}

void measure_iprobe_loop(struct trial *trial)
{
    measure_loop(trial, true);
}

/* Arrived bytes can be told from blank ones, because no byte of a pattern is zero. */
static double percent_arrived(const volatile char *buffer, size_t bytes)
{
    size_t samples = 0;
    size_t arrived = 0;

    for (size_t offset = 0; offset < bytes; offset += SAMPLE_STRIDE, samples++) {
        arrived += buffer[offset] != 0;
    }
    return samples > 0 ? 100 * (double) arrived / (double) samples : 0;
}

void measure_overlap(struct trial *trial)
{
    MPI_Request request = MPI_REQUEST_NULL;

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Irecv(trial->in, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
    } else {
        MPI_Isend(trial->out, (int) trial->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
        trial->payload += trial->bytes;
    }
    sleep_for(overlap_sleep * trial->seconds);
    report(trial, "value", percent_arrived(trial->in, trial->bytes));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0) {
        check_pattern(trial->in, 0, trial->bytes);
    }
}
