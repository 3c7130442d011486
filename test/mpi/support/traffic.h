/* SPDX-License-Identifier: BSD-3-Clause */
/* Checked messages: each carries a pattern, is verified in full, and is claimed by its sender. */
#ifndef TEST_TRAFFIC_H
#define TEST_TRAFFIC_H

#include <mpi.h>
#include <stdbool.h>

#include "test/mpi/support/buffer.h"
#include "test/mpi/support/job.h"

/* MPI_Isend, or another function with the same signature. */
typedef int start_send_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

/* A message in flight on MPI_COMM_WORLD. Its pattern follows from its ends, tag and size. */
struct message {
    struct buffer buffer;
    uint64_t seed;
    MPI_Request request;
    bool incoming;
};

/* Two ranks, or one rank twice. The rest of the job neither sends nor receives. */
struct pair {
    int from;
    int to;
    bool sends;
    bool receives;
    enum distance distance;
    enum path path;
};

uint64_t message_seed(int from, int to, int tag, size_t size);

struct message start_send(start_send_fn *start, int to, int tag, size_t size);
struct message start_receive(int from, int tag, size_t size);

/* Waits for the message, checks its bytes at either end, and frees it. Ignores a zeroed message. */
void finish(struct message *message);
void finish_all(struct message *messages, size_t count);

/* One message from pair->from to pair->to. */
void transfer(const struct pair *pair, start_send_fn *start, size_t size);

/* One message each way, one after the other. */
void round_trip(const struct pair *pair, start_send_fn *start, size_t size);

/* Collective: brings the pair's link up, lets it fall quiet, and restarts the counters. */
void warm_up(const struct pair *pair);

/* Sends to the rank `steps` ahead while receiving from the one as far behind. */
void shift(int steps, int tag, size_t size);

/* Every rank sends to every rank, itself included. */
void exchange_with_all(size_t size);

/* Swaps a message with a peer on any communicator. Both give the same seed. Claims nothing. */
void swap(MPI_Comm comm, int peer, size_t size, uint64_t seed);

#endif
