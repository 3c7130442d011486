/* SPDX-License-Identifier: BSD-3-Clause */
/* Bursts of small messages: batches, their timer, and the credit window. */
#include "test/mpi/scenarios/scenario.h"

enum {
    BURST = 64,
    SMALL = 8
};

/* The tags differ so that the patterns do. */
static void start_burst(const struct pair *pair, struct message *out, int count)
{
    for (int tag = 0; pair->sends && tag < count; tag++) {
        out[tag] = start_send(MPI_Isend, pair->to, tag, SMALL);
    }
}

/* MPI_ANY_TAG takes the messages in the order of their arrival, which must be that of sending. */
static void receive_in_order(const struct pair *pair, int count, size_t size)
{
    for (int tag = 0; pair->receives && tag < count; tag++) {
        struct message in = start_receive(pair->from, MPI_ANY_TAG, size);

        in.seed = message_seed(pair->from, job.rank, tag, size);
        finish(&in);
    }
}

static void run_burst(const struct pair *pair)
{
    struct message out[BURST] = {0};

    warm_up(pair);
    start_burst(pair, out, BURST);
    receive_in_order(pair, BURST, SMALL);
    finish_all(out, BURST);
}

static void check_all_immediate(const struct pair *pair)
{
    check_path_counter(pair->path, "immediate_messages", BURST, BURST);
    check_path_counter(pair->path, "batched_messages", 0, 0);
}

PAIR_SCENARIO(burst, TWO_SIDED)
{
    run_burst(pair);
    if (pair->sends && pair->distance == SAME_PROCESS) {
        check_all_immediate(pair);
    } else if (pair->sends) {
        /* A tick ends a burst, so the message after one leaves at once as well. */
        check_path_counter(pair->path, "immediate_messages", 1, BURST / 8);
        check_path_counter(pair->path, "batched_messages", BURST - BURST / 8, BURST - 1);
        check_counter(pair->path, "packets_sent", 1, BURST / 2);
    }
}

/* For btl_fabric_batch=0. */
PAIR_SCENARIO(burst_unbatched, TWO_SIDED)
{
    run_burst(pair);
    if (pair->sends) {
        check_all_immediate(pair);
    }
}

/* The sender stays outside MPI until the receiver has everything: only the timer can send it. */
PAIR_SCENARIO(timer, TWO_SIDED)
{
    enum {
        ROUNDS = 3
    };

    for (int round = 0; pair->distance != SAME_PROCESS && round < ROUNDS; round++) {
        struct message out[BURST] = {0};

        warm_up(pair);
        start_burst(pair, out, BURST);
        receive_in_order(pair, BURST, SMALL);
        meet_outside_mpi();
        if (pair->sends) {
            check_counter(pair->path, "timer_flushes", 1, UNLIMITED);
        }
        finish_all(out, BURST);
    }
}

/* A send that has returned needs no further call from the sender. */
PAIR_SCENARIO(blocking_burst, TWO_SIDED)
{
    warm_up(pair);
    for (int tag = 0; pair->sends && tag < BURST; tag++) {
        struct buffer out = buffer_filled(SMALL, message_seed(job.rank, pair->to, tag, SMALL));

        MPI_Send(out.data, SMALL, MPI_BYTE, pair->to, tag, MPI_COMM_WORLD);
        claim(pair->path, ANY_BYTES, SMALL);
        buffer_free(out);
    }
    receive_in_order(pair, BURST, SMALL);
    meet_outside_mpi();
}

/* More messages than ob1's 16-bit sequence numbers can tell apart, before the receiver looks. */
PAIR_SCENARIO(flood, TWO_SIDED)
{
    enum {
        MESSAGES = 70000,
        SIZE = 72
    };
    struct message *out = allocate(MESSAGES, sizeof(*out));

    warm_up(pair);
    for (int tag = 0; pair->sends && tag < MESSAGES; tag++) {
        out[tag] = start_send(MPI_Isend, pair->to, tag, SIZE);
    }
    meet_outside_mpi();
    receive_in_order(pair, MESSAGES, SIZE);
    finish_all(out, MESSAGES);
    if (pair->sends && pair->distance != SAME_PROCESS) {
        check_counter(pair->path, "credit_stalls", 1, UNLIMITED);
    }
    free(out);
}

/* Every rank overruns every other's window at once, so acknowledgements cannot wait for credit. */
JOB_SCENARIO(mutual_flood, TWO_SIDED)
{
    enum {
        PER_PEER = 200,
        SIZE = 12000
    };
    int count = PER_PEER * (job.size - 1);
    struct message *out = allocate((size_t) count, sizeof(*out));

    for (int i = 0; i < count; i++) {
        out[i] = start_send(MPI_Isend, rank_after(1 + i / PER_PEER), i, SIZE);
    }
    meet_outside_mpi();
    for (int i = 0; i < count; i++) {
        struct message in = start_receive(rank_after(-1 - i / PER_PEER), i, SIZE);

        finish(&in);
    }
    finish_all(out, (size_t) count);
    free(out);
}
