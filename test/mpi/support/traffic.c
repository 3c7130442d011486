/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends and receives patterned messages. */
#include "test/mpi/support/traffic.h"

#include <stdlib.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/counters.h"

uint64_t message_seed(int from, int to, int tag, size_t size)
{
    return ((uint64_t) from << 56) ^ ((uint64_t) to << 48) ^ ((uint64_t) tag << 28) ^ size;
}

struct message start_send(start_send_fn *start, int to, int tag, size_t size)
{
    struct message message = {.seed = message_seed(job.rank, to, tag, size)};

    message.buffer = buffer_filled(size, message.seed);
    start(message.buffer.data, (int) size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &message.request);
    claim(path_to(to), ANY_BYTES, size);
    return message;
}

struct message start_receive(int from, int tag, size_t size)
{
    struct message message = {.buffer = buffer_blank(size),
                              .seed = message_seed(from, job.rank, tag, size),
                              .incoming = true};

    MPI_Irecv(message.buffer.data, (int) size, MPI_BYTE, from, tag, MPI_COMM_WORLD,
              &message.request);
    return message;
}

void finish(struct message *message)
{
    MPI_Status status;
    int count = 0;

    if (!message->buffer.data) {
        return;
    }
    MPI_Wait(&message->request, &status);
    if (message->incoming) {
        MPI_Get_count(&status, MPI_BYTE, &count);
        CHECK((size_t) count == message->buffer.size, "%d bytes arrived, not %zu", count,
              message->buffer.size);
    }
    buffer_consume(message->buffer, message->seed);
    message->buffer.data = NULL;
}

void finish_all(struct message *messages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        finish(&messages[i]);
    }
}

void transfer(const struct pair *pair, start_send_fn *start, size_t size)
{
    struct message ends[2] = {0};

    describe_step("%zu bytes from rank %d to rank %d", size, pair->from, pair->to);
    if (pair->receives) {
        ends[0] = start_receive(pair->from, 0, size);
    }
    if (pair->sends) {
        ends[1] = start_send(start, pair->to, 0, size);
    }
    finish_all(ends, COUNT_OF(ends));
}

void round_trip(const struct pair *pair, start_send_fn *start, size_t size)
{
    struct pair back = {pair->to,    pair->from,     pair->receives,
                        pair->sends, pair->distance, pair->path};

    transfer(pair, start, size);
    transfer(&back, start, size);
}

void warm_up(const struct pair *pair)
{
    round_trip(pair, MPI_Issend, 1);
    round_trip(pair, MPI_Isend, 1);
    meet();
    idle();
    counters_restart();
    meet_outside_mpi();
}

void shift(int steps, int tag, size_t size)
{
    struct message ends[2];

    describe_step("%zu bytes to the rank %d ahead", size, steps);
    ends[0] = start_receive(rank_after(-steps), tag, size);
    ends[1] = start_send(MPI_Isend, rank_after(steps), tag, size);
    finish_all(ends, COUNT_OF(ends));
}

void exchange_with_all(size_t size)
{
    struct message *messages = allocate(2 * (size_t) job.size, sizeof(*messages));
    size_t count = 0;

    describe_step("%zu bytes between all ranks", size);
    for (int steps = 0; steps < job.size; steps++) {
        messages[count++] = start_send(MPI_Isend, rank_after(steps), 0, size);
        messages[count++] = start_receive(rank_after(-steps), 0, size);
    }
    finish_all(messages, count);
    free(messages);
}

void swap(MPI_Comm comm, int peer, size_t size, uint64_t seed)
{
    struct buffer out = buffer_filled(size, seed);
    struct buffer in = buffer_blank(size);

    MPI_Sendrecv(out.data, (int) size, MPI_BYTE, peer, 0, in.data, (int) size, MPI_BYTE, peer, 0,
                 comm, MPI_STATUS_IGNORE);
    buffer_consume(out, seed);
    buffer_consume(in, seed);
}
