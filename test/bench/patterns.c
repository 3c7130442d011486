/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures of the ways in which programs mix messages with computing. Each figure is the time of
 * one step. The work is a fixed number of instructions, not a fixed time, so any processor time
 * that the transport takes lengthens the step.
 */
#include "test/bench/bench.h"

enum {
    /* A link is one multiplication and addition in compute(). It takes four cycles at 3.2 GHz. */
    ITERATIONS_PER_MICROSECOND = 800,
    HEADER = 16,
    LONGEST_BURST = 12,
    STEPS = 8, /* in one repetition, which uses each amount of work once */
    MORE = 0,
    LAST = 1
};

/* The rate, in bytes a microsecond, of the network link that the halo's work is sized for. */
static const double link_rate = 2500.0 / 8;

static uint64_t next_random(uint64_t state)
{
    return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

/* Computes for between 3/4 and 5/4 of `microseconds`, depending on `step`. */
static void compute(double microseconds, long step)
{
    double factor = 0.75 + 0.5 * (double) (step * 5 % STEPS) / (STEPS - 1);
    uint64_t state = (uint64_t) step;

    for (long i = (long) (microseconds * factor * ITERATIONS_PER_MICROSECOND); i > 0; i--) {
        state = next_random(state);
        __asm__ volatile("" : "+r"(state));
    }
}

static void start_send(struct trial *trial, size_t offset, size_t bytes, MPI_Request *request)
{
    MPI_Isend(trial->out + offset, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request);
    trial->payload += bytes;
}

static void start_receive(struct trial *trial, size_t offset, size_t bytes, MPI_Request *request)
{
    MPI_Irecv(trial->in + offset, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request);
}

static void send_part(struct trial *trial, size_t offset, size_t bytes)
{
    MPI_Send(trial->out + offset, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
    trial->payload += bytes;
}

static void receive_part(struct trial *trial, size_t offset, size_t bytes)
{
    MPI_Recv(trial->in + offset, (int) bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void measure_steps(struct trial *trial, void (*repeat)(struct trial *, long), size_t checked)
{
    report(trial, "value", time_repetitions(trial, repeat) / STEPS * MEGA);
    check_pattern(trial->in, 0, checked);
}

static void start_faces(struct trial *trial, MPI_Request requests[4])
{
    for (size_t face = 0; face < 2; face++) {
        start_receive(trial, face * trial->bytes, trial->bytes, &requests[face]);
    }
    for (size_t face = 0; face < 2; face++) {
        start_send(trial, face * trial->bytes, trial->bytes, &requests[2 + face]);
    }
}

static void sum_over_ranks(long step)
{
    double sum = (double) (step + rank);

    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (sum != (double) (2 * step + 1)) {
        fail("wrong data");
    }
}

static void solve(struct trial *trial, long times)
{
    MPI_Request requests[4];

    for (long step = 0; step < times * STEPS; step++) {
        start_faces(trial, requests);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        sum_over_ranks(step);
        compute(5, step);
        sum_over_ranks(step);
    }
}

void measure_solver(struct trial *trial)
{
    measure_steps(trial, solve, 2 * trial->bytes);
}

static size_t header_of(const struct trial *trial)
{
    return trial->bytes < HEADER ? trial->bytes : HEADER;
}

static void ask(struct trial *trial, long times)
{
    void (*ask_with)(struct trial *, size_t, size_t) = rank == 0 ? send_part : receive_part;
    void (*answer_with)(struct trial *, size_t, size_t) = rank == 0 ? receive_part : send_part;
    size_t header = header_of(trial);

    for (long step = 0; step < times * STEPS; step++) {
        ask_with(trial, 0, header);
        /* The body's length varies, which is why programs send a header. */
        ask_with(trial, header, trial->bytes - (size_t) step % STEPS * trial->bytes / (2 * STEPS));
        answer_with(trial, 0, header);
    }
}

void measure_request(struct trial *trial)
{
    measure_steps(trial, ask, header_of(trial) + (rank == 0 ? 0 : trial->bytes));
}

/* The first rank sends the pieces of a task, both compute, and the second sends its result. */
static void share_task(struct trial *trial, int pieces, long step)
{
    MPI_Request requests[LONGEST_BURST];

    for (int i = 0; i < pieces; i++) {
        if (rank == 0) {
            start_send(trial, 0, trial->bytes, &requests[i]);
        } else {
            receive_part(trial, 0, trial->bytes);
        }
    }
    compute(300, step);
    if (rank == 0) {
        MPI_Waitall(pieces, requests, MPI_STATUSES_IGNORE);
        receive_part(trial, 0, trial->bytes);
    } else {
        send_part(trial, 0, trial->bytes);
    }
}

static void hand_out(struct trial *trial, long times)
{
    for (long step = 0; step < times * STEPS; step++) {
        share_task(trial, 2, step);
    }
}

void measure_hand_out(struct trial *trial)
{
    measure_steps(trial, hand_out, trial->bytes);
}

/* Both ranks draw the same lengths, which never repeat as a sequence. */
static void burst_at_random(struct trial *trial, long times)
{
    static uint64_t state;

    for (long step = 0; step < times * STEPS; step++) {
        state = next_random(state);
        share_task(trial, 1 + (int) ((state >> 33) % LONGEST_BURST), step);
    }
}

void measure_bursts(struct trial *trial)
{
    measure_steps(trial, burst_at_random, trial->bytes);
}

/* The work takes about as long as sending the faces, which is when overlap gains the most. */
static void exchange_halo(struct trial *trial, long times)
{
    MPI_Request requests[4];

    for (long step = 0; step < times * STEPS; step++) {
        start_faces(trial, requests);
        compute(2 * (double) trial->bytes / link_rate, step);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
}

void measure_halo(struct trial *trial)
{
    measure_steps(trial, exchange_halo, 2 * trial->bytes);
}

/*
 * Reports the mean. Rare long waits dominate a mean, so this measure runs thirty times as long as
 * the others.
 */
void measure_mean_round_trip(struct trial *trial)
{
    double start = now();
    MPI_Status status = {.MPI_TAG = MORE};
    long count = 0;

    for (; status.MPI_TAG == MORE; count++) {
        if (rank == 0) {
            MPI_Send(trial->out, (int) trial->bytes, MPI_BYTE, peer,
                     now() - start < 30 * trial->seconds ? MORE : LAST, MPI_COMM_WORLD);
        }
        MPI_Recv(trial->in, (int) trial->bytes, MPI_BYTE, peer, MPI_ANY_TAG, MPI_COMM_WORLD,
                 &status);
        if (rank == 1) {
            MPI_Send(trial->out, (int) trial->bytes, MPI_BYTE, peer, status.MPI_TAG,
                     MPI_COMM_WORLD);
        }
        trial->payload += trial->bytes;
    }
    report(trial, "value", (now() - start) / (double) count * MEGA);
    check_pattern(trial->in, 0, trial->bytes);
}
