/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's ways to send, to receive and to look at a message. */
#include "test/mpi/scenarios/scenario.h"

/* Inline, eager in one packet, eager in several, and rendezvous. */
static const size_t sizes[] = {0, 24, 1000, 20 * KIB + 1, 200 * KIB + 5};

#define BLOCKING_FORM(name, call)                                                    \
    static int name(const void *data, int count, MPI_Datatype type, int to, int tag, \
                    MPI_Comm comm, MPI_Request *request)                             \
    {                                                                                \
        *request = MPI_REQUEST_NULL;                                                 \
        return call(data, count, type, to, tag, comm);                               \
    }

BLOCKING_FORM(send_standard, MPI_Send)
BLOCKING_FORM(send_synchronous, MPI_Ssend)
BLOCKING_FORM(send_buffered, MPI_Bsend)
BLOCKING_FORM(send_ready, MPI_Rsend)

static struct buffer attach_buffer(void)
{
    struct buffer space = buffer_blank(4 * MIB);

    MPI_Buffer_attach(space.data, (int) space.size);
    return space;
}

static void detach_buffer(struct buffer space)
{
    void *address = NULL;
    int size = 0;

    MPI_Buffer_detach((void *) &address, &size);
    buffer_free(space);
}

PAIR_SCENARIO(send_modes, TWO_SIDED)
{
    start_send_fn *const modes[] = {send_standard, send_synchronous, send_buffered, send_ready,
                                    MPI_Isend,     MPI_Issend,       MPI_Ibsend,    MPI_Irsend};
    struct buffer space = attach_buffer();

    for (int mode = 0; mode < (int) COUNT_OF(modes); mode++) {
        struct message in[COUNT_OF(sizes)] = {0};
        struct message out[COUNT_OF(sizes)] = {0};

        describe_step("send mode %d to rank %d", mode, pair->to);
        for (size_t i = 0; pair->receives && i < COUNT_OF(sizes); i++) {
            in[i] = start_receive(pair->from, mode, sizes[i]);
        }
        meet(); /* Ready mode needs the receives posted. */
        for (size_t i = 0; pair->sends && i < COUNT_OF(sizes); i++) {
            out[i] = start_send(modes[mode], pair->to, mode, sizes[i]);
        }
        finish_all(out, COUNT_OF(out));
        finish_all(in, COUNT_OF(in));
    }
    detach_buffer(space);
}

static void restart_requests(start_send_fn *init, size_t size)
{
    enum {
        ROUNDS = 3
    };
    struct buffer out = buffer_blank(size);
    struct buffer in = buffer_blank(size);
    int next = rank_after(1);
    int previous = rank_after(-1);
    MPI_Request requests[2];

    MPI_Recv_init(in.data, (int) size, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[0]);
    init(out.data, (int) size, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[1]);
    for (int round = 0; round < ROUNDS; round++) {
        pattern_fill(out.data, size, message_seed(job.rank, next, round, size));
        MPI_Start(&requests[0]);
        meet();
        MPI_Start(&requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        pattern_check(in.data, size, message_seed(previous, job.rank, round, size));
        claim(path_to(next), ANY_BYTES, size);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    buffer_free(out);
    buffer_free(in);
}

JOB_SCENARIO(persistent, TWO_SIDED)
{
    start_send_fn *const modes[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};
    struct buffer space = attach_buffer();

    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            /*
             * Skip these, because over any BTL ob1 restarts a buffered rendezvous from a
             * half-filled copy.
             */
            if (modes[mode] == MPI_Bsend_init && sizes[i] > KIB / 2) {
                continue;
            }
            describe_step("persistent mode %zu, %zu bytes", mode, sizes[i]);
            restart_requests(modes[mode], sizes[i]);
        }
    }
    detach_buffer(space);
}

enum probe {
    PROBE,
    POLLED_PROBE,
    MATCHED_PROBE,
    PROBES
};

static void receive_by_probing(enum probe probe, int from, size_t size)
{
    struct buffer in = buffer_blank(size);
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status status;
    int found = 0;
    int count = 0;

    if (probe == PROBE) {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    } else if (probe == MATCHED_PROBE) {
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &matched, &status);
    } else {
        while (!found) {
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
        }
    }
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK(status.MPI_SOURCE == from && status.MPI_TAG == (int) probe && (size_t) count == size,
          "found %d bytes from rank %d with tag %d", count, status.MPI_SOURCE, status.MPI_TAG);
    if (probe == MATCHED_PROBE) {
        MPI_Mrecv(in.data, count, MPI_BYTE, &matched, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(in.data, count, MPI_BYTE, from, probe, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    buffer_consume(in, message_seed(from, job.rank, probe, size));
}

PAIR_SCENARIO(probes, TWO_SIDED)
{
    for (enum probe probe = 0; probe < PROBES; probe++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            struct message out = {0};

            describe_step("probe %d, %zu bytes", probe, sizes[i]);
            if (pair->sends) {
                out = start_send(MPI_Isend, pair->to, probe, sizes[i]);
            }
            if (pair->receives) {
                receive_by_probing(probe, pair->from, sizes[i]);
            }
            finish(&out);
        }
    }
}

/*
 * Every rank sends every size to every rank, which has posted wildcard receives that are too large.
 * Each sender's messages must match in order, and leave the rest of the buffer alone.
 */
static void gather_from_anyone(start_send_fn *start)
{
    size_t total = COUNT_OF(sizes) * (size_t) job.size;
    size_t room = sizes[COUNT_OF(sizes) - 1] + KIB;
    struct message *in = allocate(total, sizeof(*in));
    struct message *out = allocate(total, sizeof(*out));
    int *next_tag = allocate((size_t) job.size, sizeof(*next_tag));

    for (size_t i = 0; i < total; i++) {
        in[i] = start_receive(MPI_ANY_SOURCE, MPI_ANY_TAG, room);
    }
    meet_outside_mpi();
    for (size_t i = 0; i < total; i++) {
        int tag = (int) i / job.size;

        out[i] = start_send(start, rank_after((int) i), tag, sizes[tag]);
    }
    for (size_t i = 0; i < total; i++) {
        MPI_Status status;

        MPI_Wait(&in[i].request, &status);
        int from = status.MPI_SOURCE;
        int tag = next_tag[from]++;

        CHECK(status.MPI_TAG == tag, "rank %d's message %d came in place of its message %d", from,
              status.MPI_TAG, tag);
        pattern_check(in[i].buffer.data, sizes[tag], message_seed(from, job.rank, tag, sizes[tag]));
        blank_check(in[i].buffer.data + sizes[tag], room - sizes[tag]);
        buffer_free(in[i].buffer);
    }
    finish_all(out, total);
    free(next_tag);
    free(out);
    free(in);
}

JOB_SCENARIO(any_source, TWO_SIDED)
{
    gather_from_anyone(MPI_Isend);
}

/*
 * A synchronous message that finds its receive posted is answered from inside the plugin's receive
 * callback, by a send or a get. If this scenario comes first in a job, the callback has to add the
 * sender as a peer too.
 */
JOB_SCENARIO(reentry, TWO_SIDED)
{
    gather_from_anyone(MPI_Issend);
}

/*
 * A single MPI_Iprobe finds a message to self. The standard does not promise that, but programs
 * rely on it.
 */
JOB_SCENARIO(self_is_immediate, TWO_SIDED)
{
    for (int synchronous = 0; synchronous <= 1; synchronous++) {
        struct message out = start_send(synchronous ? MPI_Issend : MPI_Isend, job.rank, 0, 100);
        struct message in;
        int found = 0;

        MPI_Iprobe(job.rank, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(found, "a message to self has not arrived");
        in = start_receive(job.rank, 0, 100);
        finish(&in);
        finish(&out);
    }
}
