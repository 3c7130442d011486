/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two-sided measures. As in the OSU benchmarks, the messages of a window share one buffer, and
 * the receiver answers each window.
 */
#include "test/bench/bench.h"

#include <pthread.h>

enum {
    MOST_WINDOW_BYTES = 32 << 20,
    THREADS = 4,
    FINE_BLOCK = 64,
    COARSE_BLOCK = 4096
};

/* Large messages get a shorter window, so that a trial holds several. */
static int window_of(const struct trial *trial)
{
    return window_within(MOST_WINDOW_BYTES, trial->bytes);
}

static void ping_pong(struct trial *trial, long times)
{
    const struct channel *channel = trial->channel;

    for (long i = 0; i < times; i++) {
        if (rank == 0) {
            channel->send(trial->out, trial->bytes, 1);
            channel->receive(trial->in, trial->bytes, 1);
        } else {
            channel->receive(trial->in, trial->bytes, 1);
            channel->send(trial->out, trial->bytes, 1);
        }
    }
    trial->payload += times * trial->bytes;
}

void measure_latency(struct trial *trial)
{
    report(trial, "value", time_repetitions(trial, ping_pong) / 2 * MEGA);
    check_pattern(trial->in, 0, trial->bytes);
}

static void stream(struct trial *trial, long times)
{
    const struct channel *channel = trial->channel;
    int window = window_of(trial);
    char answer = 0;

    for (long i = 0; i < times; i++) {
        if (rank == 0) {
            channel->send(trial->out, trial->bytes, window);
            channel->receive(&answer, 1, 1);
            trial->payload += window * trial->bytes;
        } else {
            channel->receive(trial->in, trial->bytes, window);
            channel->send(&answer, 1, 1);
        }
    }
}

static double stream_rate(struct trial *trial)
{
    double rate = window_of(trial) / time_repetitions(trial, stream) / MEGA;

    if (rank == 1) {
        check_pattern(trial->in, 0, trial->bytes);
    }
    return rate;
}

void measure_rate(struct trial *trial)
{
    report(trial, "value", stream_rate(trial));
}

void measure_bandwidth(struct trial *trial)
{
    report(trial, "value", stream_rate(trial) * (double) trial->bytes);
}

/* Windows of messages in a form that only MPI can carry. */
struct flow {
    const struct trial *trial;
    char *in;
    MPI_Datatype type;
    int count;
    int tag;
    bool both_ways;
    long windows;
};

static struct flow plain_flow(const struct trial *trial)
{
    return (struct flow){
        .trial = trial, .in = trial->in, .type = MPI_BYTE, .count = (int) trial->bytes};
}

static void *run_flow(void *argument)
{
    const struct flow *flow = argument;
    int window = window_of(flow->trial);
    MPI_Request requests[2 * WINDOW];

    for (long i = 0; i < flow->windows; i++) {
        int posted = 0;

        for (int j = 0; j < window && (rank == 1 || flow->both_ways); j++) {
            MPI_Irecv(flow->in, flow->count, flow->type, peer, flow->tag, MPI_COMM_WORLD,
                      &requests[posted++]);
        }
        for (int j = 0; j < window && (rank == 0 || flow->both_ways); j++) {
            MPI_Isend(flow->trial->out, flow->count, flow->type, peer, flow->tag, MPI_COMM_WORLD,
                      &requests[posted++]);
        }
        MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
        if (flow->both_ways) {
            continue;
        }
        if (rank == 0) {
            MPI_Recv(NULL, 0, MPI_BYTE, peer, flow->tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Send(NULL, 0, MPI_BYTE, peer, flow->tag, MPI_COMM_WORLD);
        }
    }
    return NULL;
}

static void repeat_flow(struct trial *trial, long times)
{
    struct flow *flow = trial->state;

    flow->windows = times;
    run_flow(flow);
    if (rank == 0 || flow->both_ways) {
        trial->payload += times * window_of(trial) * trial->bytes;
    }
}

static double flow_bandwidth(struct trial *trial, struct flow *flow)
{
    trial->state = flow;
    double seconds = time_repetitions(trial, repeat_flow);

    trial->state = NULL;
    return (double) (window_of(trial) * trial->bytes) / seconds / MEGA;
}

void measure_both_ways(struct trial *trial)
{
    struct flow flow = plain_flow(trial);

    flow.both_ways = true;
    report(trial, "value", 2 * flow_bandwidth(trial, &flow));
    check_pattern(trial->in, 0, trial->bytes);
}

/* Transfers every other block of the buffer, at both the sender and the receiver. */
static void measure_strided(struct trial *trial, int block)
{
    struct flow flow = {.trial = trial, .in = trial->in, .count = 1};

    if (trial->bytes % block != 0) {
        fail("%s: the size is not a multiple of %d", trial->name, block);
    }
    MPI_Type_vector((int) trial->bytes / block, block, 2 * block, MPI_BYTE, &flow.type);
    MPI_Type_commit(&flow.type);
    report(trial, "value", flow_bandwidth(trial, &flow));
    MPI_Type_free(&flow.type);
    for (size_t offset = 0; rank == 1 && offset < trial->bytes; offset += block) {
        check_pattern(trial->in, 2 * offset, block);
    }
}

void measure_strided_fine(struct trial *trial)
{
    measure_strided(trial, FINE_BLOCK);
}

void measure_strided_coarse(struct trial *trial)
{
    measure_strided(trial, COARSE_BLOCK);
}

static void repeat_in_threads(struct trial *trial, long times)
{
    struct flow flows[THREADS];
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) {
        flows[i] = plain_flow(trial);
        flows[i].tag = i;
        flows[i].windows = times;
        if (pthread_create(&threads[i], NULL, run_flow, &flows[i]) != 0) {
            fail("cannot start a thread");
        }
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    if (rank == 0) {
        trial->payload += THREADS * times * window_of(trial) * trial->bytes;
    }
}

void measure_thread_rate(struct trial *trial)
{
    int level = 0;

    MPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE) {
        fail("no MPI_THREAD_MULTIPLE");
    }
    double seconds = time_repetitions(trial, repeat_in_threads);

    report(trial, "value", THREADS * window_of(trial) / seconds / MEGA);
    if (rank == 1) {
        check_pattern(trial->in, 0, trial->bytes);
    }
}
