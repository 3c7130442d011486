/* SPDX-License-Identifier: BSD-3-Clause */
/* Processes that come and go: spawn, connect and accept, fork and system. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

/* Pools and caches fill during the first rounds; after those, nothing should grow. */
enum {
    WARM_ROUNDS = 2,
    ROUNDS = 5,
    SETTLE_SECONDS = 5
};
enum {
    EAGER = 3000,
    LARGE = 300000
};

static void swap_with_remote_group(MPI_Comm inter)
{
    int rank = 0;
    int remote_size = 0;

    MPI_Comm_rank(inter, &rank);
    MPI_Comm_remote_size(inter, &remote_size);
    for (int peer = 0; peer < remote_size; peer++) {
        swap(inter, peer, EAGER, (uint64_t) rank + (uint64_t) peer);
        swap(inter, peer, LARGE, (uint64_t) rank + (uint64_t) peer);
    }
}

static void repeat_and_measure(void (*round_of_work)(void))
{
    long descriptors = 0;
    long heap = 0;

    /*
     * A dialogue opens the UDP port, and large messages open streams. Trigger both here, because
     * each happens once, and would look like a leak if it came later. The port opens only at a tick
     * after small packets have come to outweigh the large ones.
     */
    for (int i = 0; i < 80; i++) {
        exchange_with_all(i < 8 ? LARGE : 1);
    }
    for (double end = MPI_Wtime() + 0.1; MPI_Wtime() < end;) {
        idle();
    }
    for (int round = 0; round < ROUNDS; round++) {
        describe_step("round %d", round);
        if (round == WARM_ROUNDS) {
            descriptors = descriptor_count();
            heap = heap_bytes();
        }
        round_of_work();
        meet();
    }
    /* The last round's peers may still be exiting. */
    for (time_t end = time(NULL) + SETTLE_SECONDS;
         job.has_plugin && descriptor_count() > descriptors && time(NULL) < end;) {
        idle();
    }
    CHECK(!job.has_plugin || descriptor_count() <= descriptors, "descriptors rose from %ld to %ld",
          descriptors, descriptor_count());
    measure("heap_growth_per_round", (heap_bytes() - heap) / (ROUNDS - WARM_ROUNDS));
}

void serve_parent(MPI_Comm parent)
{
    describe_step("spawned child");
    swap_with_remote_group(parent);
    MPI_Comm_disconnect(&parent);
}

static void spawn_beside(int rank)
{
    const char *libraries = getenv("LD_LIBRARY_PATH");
    char host[MPI_MAX_PROCESSOR_NAME] = "";
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Info place = MPI_INFO_NULL;
    int length = 0;

    MPI_Get_processor_name(host, &length);
    MPI_Bcast(host, sizeof(host), MPI_CHAR, rank, MPI_COMM_WORLD);
    MPI_Info_create(&place);
    if (job.size > job.ranks_per_host) {
        MPI_Info_set(place, "host", host);
    }
    /*
     * Open MPI 5 does not pass the library path on to the children, and a child with another
     * libfabric would get no shm.
     */
    if (libraries != NULL) {
        char setting[MPI_MAX_INFO_VAL];

        (void) snprintf(setting, sizeof(setting), "LD_LIBRARY_PATH=%s", libraries);
        MPI_Info_set(place, "env", setting);
    }
    MPI_Comm_spawn(job.program, MPI_ARGV_NULL, 1, place, 0, MPI_COMM_WORLD, &child,
                   MPI_ERRCODES_IGNORE);
    swap_with_remote_group(child);
    claim(job.route[distance_to(rank) == OTHER_HOST ? OTHER_HOST : SAME_HOST], ANY_BYTES,
          EAGER + LARGE);
    MPI_Comm_disconnect(&child);
    MPI_Info_free(&place);
}

static void spawn_round(void)
{
    spawn_beside(0);
    spawn_beside(job.size - 1);
}

JOB_SCENARIO(spawn, TWO_SIDED)
{
    repeat_and_measure(spawn_round);
}

/* The even ranks accept and the odd ranks connect. */
static void connect_round(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    bool connects = job.rank % 2;
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;

    MPI_Comm_split(MPI_COMM_WORLD, connects, job.rank, &half);
    if (job.rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
    }
    MPI_Bcast(port, sizeof(port), MPI_CHAR, 0, MPI_COMM_WORLD);
    (connects ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &inter);
    swap_with_remote_group(inter);
    for (int peer = !connects; peer < job.size; peer += 2) {
        claim(path_to(peer), ANY_BYTES, EAGER + LARGE);
    }
    MPI_Comm_disconnect(&inter);
    if (job.rank == 0) {
        MPI_Close_port(port);
    }
    MPI_Comm_free(&half);
}

JOB_SCENARIO(connect_accept, TWO_SIDED)
{
    repeat_and_measure(connect_round);
}

enum child {
    QUIET_EXIT,
    EXIT_WITH_HANDLERS,
    SHELL_COMMAND,
    CHILD_KINDS
};
enum {
    CHILD_STATUS = 7
};

/* A forked child writes over its copy of the buffers in flight, which the parent must not see. */
static void run_child(enum child kind, const struct message *messages, size_t count)
{
    int status = 0;

    if (kind == SHELL_COMMAND) {
        status = system("exit 7"); /* NOLINT(cert-env33-c): this call is the subject of the test. */
    } else {
        pid_t child = fork();

        if (child == 0) {
            for (size_t i = 0; i < count; i++) {
                memset(messages[i].buffer.data, 0, messages[i].buffer.size);
            }
            (kind == QUIET_EXIT ? _exit : exit)(CHILD_STATUS);
        }
        CHECK(child > 0 && waitpid(child, &status, 0) == child, "cannot fork");
    }
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == CHILD_STATUS,
          "the child ended with status 0x%x", (unsigned) status);
}

JOB_SCENARIO(fork_during_transfers, TWO_SIDED)
{
    const size_t sizes[] = {8, 16, 24, EAGER, 40 * KIB, LARGE, 4 * MIB};

    for (enum child kind = 0; kind < CHILD_KINDS; kind++) {
        struct message messages[2 * COUNT_OF(sizes)];

        describe_step("child of kind %d", kind);
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            messages[2 * i] = start_receive(rank_after(-1), 0, sizes[i]);
            messages[2 * i + 1] = start_send(MPI_Isend, rank_after(1), 0, sizes[i]);
            idle();
        }
        run_child(kind, messages, COUNT_OF(messages));
        finish_all(messages, COUNT_OF(messages));
    }
    /*
     * If this scenario comes first in a job, the exchange needs new links. It then shows that no
     * child has removed a listener or a file.
     */
    meet();
    exchange_with_all(EAGER);
}
