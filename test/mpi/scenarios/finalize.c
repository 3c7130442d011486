/* SPDX-License-Identifier: BSD-3-Clause */
/* Messages that are still on their way when the sender calls MPI_Finalize. */
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

enum {
    MESSAGES = 40,
    LATENESS_MICROSECONDS = 200000
};
enum {
    SMALL = 100,
    LARGE = 150000
};

typedef int send_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm);

/* A burst that ends in small messages, which are the ones a batch would hold back. */
static size_t size_of(int tag, size_t largest)
{
    return tag < MESSAGES / 4 ? largest : SMALL;
}

/* Rank 0 sends to all the others, which start to receive only once rank 0 is finalizing. */
static void send_and_leave(send_fn *send, size_t largest)
{
    for (int peer = 1; job.rank == 0 && peer < job.size; peer++) {
        /* Static, as the data has to outlive this call. */
        static uint8_t data[MESSAGES][LARGE];

        for (int tag = 0; tag < MESSAGES; tag++) {
            if (peer == 1) {
                pattern_fill(data[tag], size_of(tag, largest), (uint64_t) tag);
            }
            send(data[tag], (int) size_of(tag, largest), MPI_BYTE, peer, tag, MPI_COMM_WORLD);
        }
    }
    meet();
    if (job.rank == 0) {
        return;
    }
    /* No check depends on this delay; it only lets the sender get deep into MPI_Finalize. */
    usleep(LATENESS_MICROSECONDS);
    for (int tag = 0; tag < MESSAGES; tag++) {
        struct message in = start_receive(0, tag, size_of(tag, largest));

        in.seed = (uint64_t) tag;
        finish(&in);
    }
    check_path_counter(path_to(0), "received_messages", MESSAGES, UNLIMITED);
}

static int send_and_forget(const void *data, int count, MPI_Datatype type, int to, int tag,
                           MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;

    MPI_Isend(data, count, type, to, tag, comm, &request);
    return MPI_Request_free(&request);
}

JOB_SCENARIO(last_send, FINAL)
{
    /* MPI_Send must return before the receives are posted, so every BTL has to send eagerly. */
    bool all_ours = job.route[SAME_HOST] != OTHER_BTL;
    size_t limit = job.size > job.ranks_per_host ? EAGER_LIMIT_OF_BOTH : EAGER_LIMIT_OF_SHM;

    send_and_leave(MPI_Send, all_ours ? limit - HEADER_ROOM : SMALL);
}

JOB_SCENARIO(last_freed_request, FINAL)
{
    send_and_leave(send_and_forget, LARGE);
}

JOB_SCENARIO(last_buffered_send, FINAL)
{
    static uint8_t space[8 * MIB];

    MPI_Buffer_attach(space, sizeof(space));
    send_and_leave(MPI_Bsend, LARGE);
}

/* Sends more than the send windows hold, in both directions, and receives none of it. */
JOB_SCENARIO(unreceived_messages, FINAL)
{
    static uint8_t data[MIB];
    const size_t sizes[] = {SMALL, 30 * KIB, MIB};

    exchange_with_all(8);
    check_path_counter(path_to(rank_after(1)), "received_messages", 1, UNLIMITED);
    meet();
    for (int tag = 0; tag < 30 * MESSAGES; tag++) {
        send_and_forget(data, (int) sizes[tag % 3], MPI_BYTE, rank_after(1), tag, MPI_COMM_WORLD);
    }
}

/*
 * The checks after MPI_Finalize look for the plugin's threads and files by name. This scenario
 * shows that the names are right.
 */
JOB_SCENARIO(resources_in_use, TWO_SIDED)
{
    exchange_with_all(8);
    exchange_with_all(200 * KIB);
    if (job.has_plugin) {
        CHECK(plugin_thread_count() > 0, "no thread bears the plugin's name");
    }
    if (job.route[SAME_HOST] == PATH_SHM && job.ranks_per_host > 1) {
        CHECK(plugin_shm_file_count() > 0, "no file in /dev/shm bears the plugin's name");
    }
}
