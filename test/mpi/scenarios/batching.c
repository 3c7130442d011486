/* SPDX-License-Identifier: BSD-3-Clause */
/* Bursts of small messages: batches, their timer, and the send window. */
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"

enum {
    /* Longer than the longest burst that the plugin may require before it holds a message. */
    BURST = 4096,
    SMALL = 8
};

static struct buffer outgoing[BURST];
static MPI_Request requests[BURST];

/*
 * The tags differ so that the patterns differ. The buffers are filled beforehand, because a pause
 * between the sends would end the burst.
 */
static void start_burst(const struct pair *pair, int count, bool blocking)
{
    for (int tag = 0; pair->sends && tag < count; tag++) {
        outgoing[tag] = buffer_filled(SMALL, message_seed(job.rank, pair->to, tag, SMALL));
        requests[tag] = MPI_REQUEST_NULL;
        claim(pair->path, ANY_BYTES, SMALL);
    }
    for (int tag = 0; pair->sends && tag < count; tag++) {
        if (blocking) {
            MPI_Send(outgoing[tag].data, SMALL, MPI_BYTE, pair->to, tag, MPI_COMM_WORLD);
        } else {
            MPI_Isend(outgoing[tag].data, SMALL, MPI_BYTE, pair->to, tag, MPI_COMM_WORLD,
                      &requests[tag]);
        }
    }
}

static void finish_burst(const struct pair *pair, int count)
{
    for (int tag = 0; pair->sends && tag < count; tag++) {
        MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        buffer_free(outgoing[tag]);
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
    warm_up(pair);
    start_burst(pair, BURST, false);
    receive_in_order(pair, BURST, SMALL);
    finish_burst(pair, BURST);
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
        /*
         * The bounds are loose, because each preemption ends a burst. Only the simulation can check
         * that nearly all messages are batched.
         */
        check_path_counter(pair->path, "immediate_messages", 1, BURST - BURST / 32);
        check_path_counter(pair->path, "batched_messages", BURST / 32, BURST - 1);
        check_counter(pair->path, "packets_sent", 1, BURST - BURST / 64);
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

/*
 * The sender stays outside MPI until the receiver has everything, so only the timer can send the
 * last batch.
 */
PAIR_SCENARIO(timer, TWO_SIDED)
{
    enum {
        ROUNDS = 4
    };

    warm_up(pair);
    /* Skip other BTLs, which may need MPI calls from the sender to move so many messages. */
    for (int round = 0; pair->path != OTHER_BTL && round < ROUNDS; round++) {
        /*
         * Vary the count, because the last message would send the batch itself if it filled the
         * batch, or ended a burst of a known length.
         */
        int count = BURST - 1 - round;

        start_burst(pair, count, round % 2 == 1);
        receive_in_order(pair, count, SMALL);
        meet_outside_mpi();
        finish_burst(pair, count);
    }
    if (pair->sends && pair->distance != SAME_PROCESS) {
        check_counter(pair->path, "timer_flushes", 1, UNLIMITED);
    }
}

/*
 * No message may be held while the plugin knows no burst pattern and the program computes between
 * its sends.
 */
PAIR_SCENARIO(sends_between_work, TWO_SIDED)
{
    enum {
        MESSAGES = 20
    };

    warm_up(pair);
    for (int tag = 0; pair->sends && tag < MESSAGES; tag++) {
        struct message out = start_send(MPI_Isend, pair->to, tag, SMALL);

        finish(&out);
        usleep(1000);
    }
    receive_in_order(pair, MESSAGES, SMALL);
    meet_outside_mpi();
    if (pair->sends) {
        check_path_counter(pair->path, "immediate_messages", MESSAGES, MESSAGES);
    }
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

/*
 * Every rank overfills its send window to every other at once. This would deadlock if
 * acknowledgements had to wait for credit.
 */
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
