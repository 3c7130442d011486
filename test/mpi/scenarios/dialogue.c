/* SPDX-License-Identifier: BSD-3-Clause */
/* Small messages that answer each other, and large ones that are pushed behind their request. */
#include <sys/resource.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"

enum {
    ROUNDS = 60,
    ROUND_TRIPS = 25,
    FACE = 700 * KIB
};

/* The dialogue lasts for many ticks, with sizes up to and beyond what a datagram holds. */
PAIR_SCENARIO(dialogue, TWO_SIDED)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < ROUND_TRIPS; i++) {
            round_trip(pair, MPI_Isend, round * ROUND_TRIPS + i);
        }
        usleep(2000);
    }
}

/* The first few large messages have the transport open a stream, which takes a tick or two. */
static void open_stream(const struct pair *pair)
{
    for (int i = 0; i < 10; i++) {
        transfer(pair, MPI_Isend, 100 * KIB);
        usleep(20000);
    }
    warm_up(pair);
}

static void check_pushes(const struct pair *pair, uint64_t least, uint64_t most)
{
    if (pair->sends && pair->distance == OTHER_HOST) {
        check_counter(pair->path, "pushes", least, most);
    }
}

/* The receiver posts its receives before the requests come, after them, and after the data. */
PAIR_SCENARIO(pushed, TWO_SIDED)
{
    open_stream(pair);
    for (int lateness = 0; lateness < 3; lateness++) {
        struct message faces[4] = {0};

        for (int face = 0; face < 2 && pair->receives && lateness == 0; face++) {
            faces[face] = start_receive(pair->from, 1 + face, FACE + face);
        }
        for (int face = 0; face < 2 && pair->sends; face++) {
            faces[2 + face] = start_send(MPI_Isend, pair->to, 1 + face, FACE + face);
        }
        meet_outside_mpi();
        if (lateness == 2) {
            round_trip(pair, MPI_Isend, 1);
        }
        for (int face = 0; face < 2 && pair->receives && lateness > 0; face++) {
            faces[face] = start_receive(pair->from, 1 + face, FACE + face);
        }
        finish_all(faces, COUNT_OF(faces));
    }
    check_pushes(pair, 2, 6);
    if (pair->receives && pair->distance == OTHER_HOST) {
        check_counter(pair->path, "pushes_dropped", 0, 0);
    }
}

/* The first push must not block the second. */
PAIR_SCENARIO(pushed_in_other_order, TWO_SIDED)
{
    struct message faces[2] = {0};

    open_stream(pair);
    for (int face = 0; face < 2 && pair->sends; face++) {
        faces[face] = start_send(MPI_Isend, pair->to, 1 + face, FACE + face);
    }
    for (int face = 1; face >= 0 && pair->receives; face--) {
        struct message in = start_receive(pair->from, 1 + face, FACE + face);

        finish(&in);
    }
    finish_all(faces, COUNT_OF(faces));
    check_pushes(pair, 2, 2);
    if (pair->receives && pair->distance == OTHER_HOST) {
        check_counter(pair->path, "pushes_dropped", 2, 2);
    }
}

/*
 * More packets than there are receive buffers come while a push waits for its receive. The
 * connection that carries them runs out of buffers, and must go on once it has some again.
 */
PAIR_SCENARIO(flood_behind_push, TWO_SIDED)
{
    struct message face = {0};
    struct message flood[200] = {0};

    open_stream(pair);
    if (pair->sends) {
        face = start_send(MPI_Isend, pair->to, 1000, FACE);
    }
    usleep(100000);
    round_trip(pair, MPI_Isend, 1);
    for (size_t i = 0; i < COUNT_OF(flood) && pair->sends; i++) {
        flood[i] = start_send(MPI_Isend, pair->to, 1, 5000);
        usleep(200);
    }
    meet_outside_mpi();
    for (size_t i = 0; i < COUNT_OF(flood) && pair->receives; i++) {
        flood[i] = start_receive(pair->from, 1, 5000);
    }
    finish_all(flood, COUNT_OF(flood));
    if (pair->receives) {
        face = start_receive(pair->from, 1000, FACE);
    }
    finish(&face);
    check_pushes(pair, 1, 1);
    if (pair->receives && pair->distance == OTHER_HOST) {
        check_counter(pair->path, "pushes_dropped", 0, 0);
    }
}

static long sleeps_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* For adaptive waiting. Unread data on the stream must not keep waking the receiver. */
PAIR_SCENARIO(sleeps_while_parked, TWO_SIDED)
{
    struct message face = {0};
    long sleeps;

    open_stream(pair);
    if (pair->sends) {
        face = start_send(MPI_Isend, pair->to, 1000, FACE);
        usleep(500000);
    }
    sleeps = sleeps_so_far();
    transfer(pair, MPI_Isend, 1);
    sleeps = sleeps_so_far() - sleeps;
    if (pair->receives && pair->distance == OTHER_HOST) {
        CHECK(sleeps >= 20, "the receiver slept only %ld times", sleeps);
    }
    if (pair->receives) {
        struct message in = start_receive(pair->from, 1000, FACE);

        finish(&in);
    }
    finish(&face);
    check_pushes(pair, 1, 1);
}

/*
 * The receive buffer is not contiguous, so the receiver ignores the push and has the data resent.
 */
PAIR_SCENARIO(pushed_in_vain, TWO_SIDED)
{
    MPI_Datatype halves = MPI_DATATYPE_NULL;

    MPI_Type_vector(2, FACE / 2, FACE, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    open_stream(pair);
    for (int tag = 0; tag < 20; tag++) {
        struct message out = {0};

        if (pair->sends) {
            out = start_send(MPI_Isend, pair->to, tag, FACE);
        }
        if (pair->receives) {
            struct buffer in = buffer_blank(FACE + FACE / 2);

            MPI_Recv(in.data, 1, halves, pair->from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            blank_check(in.data + FACE / 2, FACE / 2);
            memcpy(in.data + FACE / 2, in.data + FACE, FACE / 2);
            pattern_check(in.data, FACE, message_seed(pair->from, job.rank, tag, FACE));
            buffer_free(in);
        }
        finish(&out);
    }
    check_pushes(pair, 1, 10);
    MPI_Type_free(&halves);
}
