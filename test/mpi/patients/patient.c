/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A program for the doctor to look at. It loops until it is killed, or the cue "stop" comes.
 * usage: patient MISTAKE [HABIT]...
 *
 * Each round does the habits, swaps a halo around a ring and sums a number. Rank 2 makes the
 * mistake in the fourth round. The tests find the lines that they expect by the comments "line:
 * NAME".
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "test/mpi/support/cues.h"

enum {
    CULPRIT = 2,
    FAULTY_ROUND = 3,
    HALO_TAG = 7,
    OTHER_TAG = 8,
    LONG_HALO = 1 << 20,
    LIMIT_SECONDS = 300
};

static char **words;
static int rank;
static int size;
static MPI_Comm neighbours;
static MPI_Comm twin;
static MPI_Win window;
static char out[LONG_HALO];
static char in[LONG_HALO];

static bool has(const char *word)
{
    for (char **given = words; *given != NULL; given++) {
        if (strcmp(*given, word) == 0) {
            return true;
        }
    }
    return false;
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

static void compute(double duration)
{
    for (double end = seconds() + duration; seconds() < end;) {
    }
}

/* To the sampler this looks like an interrupt that the kernel charges to the waiting thread. */
static void hiccup(int number)
{
    (void) number;
    compute(0.45);
}

/* Behaviour of healthy programs. Those named *_for_long last longer than a verdict takes. */

static bool goes_on(MPI_Comm comm, double start)
{
    int in_time = seconds() - start < 6;

    MPI_Allreduce(MPI_IN_PLACE, &in_time, 1, MPI_INT, MPI_LAND, comm);
    return in_time;
}

static void talk_within_host_for_long(void)
{
    for (double start = seconds(); goes_on(neighbours, start);) {
    }
}

static void use_locks_for_long(void)
{
    const long one = 1;
    long old = 0;

    for (double start = seconds(); rank > 0 && seconds() - start < 6;) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Fetch_and_op(&one, &old, MPI_LONG, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void *work_and_send(void *sleeps)
{
    if (sleeps != NULL) {
        sleep(6);
    } else {
        compute(6);
    }
    MPI_Send(NULL, 0, MPI_BYTE, (rank + 1) % size, 1, twin);
    return NULL;
}

static void listen_beside_thread_for_long(bool sleeps)
{
    pthread_t worker;

    pthread_create(&worker, NULL, work_and_send, sleeps ? &worker : NULL);
    MPI_Recv(NULL, 0, MPI_BYTE, (rank + size - 1) % size, 1, twin, MPI_STATUS_IGNORE);
    pthread_join(worker, NULL);
}

static void keep_habits(int round)
{
    bool is_time = round == FAULTY_ROUND - 1 && has("none");

    if (has("computes")) {
        compute(0.005);
    }
    if (has("openmp")) {
#pragma omp parallel num_threads(2)
        compute(0.003);
    }
    if (has("sleeps")) {
        usleep(20000);
    }
    if (has("broadcasts")) {
        MPI_Bcast(in, LONG_HALO / 8, MPI_BYTE, round % size, twin);
    }
    if (has("fences")) {
        MPI_Win_fence(0, window);
        MPI_Put(out, 1, MPI_LONG, (rank + 1) % size, 0, 1, MPI_LONG, window);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    }
    if (is_time && has("local")) {
        talk_within_host_for_long();
    } else if (is_time && has("locks")) {
        use_locks_for_long();
    } else if (is_time && (has("listens") || has("listens_to_sleeper"))) {
        listen_beside_thread_for_long(has("listens_to_sleeper"));
    }
}

/* Mistakes */

/*
 * Blocks for ever if the signal interrupted libfabric. Only the plugin calls libfabric, and it
 * holds its lock during the call, so the lock stays held.
 */
static void stay_if_within_libfabric(int signal_number)
{
    void *frames[32];
    Dl_info origin;

    (void) signal_number;
    for (int i = backtrace(frames, 32); i-- > 0;) {
        while (dladdr(frames[i], &origin) != 0 && strstr(origin.dli_fname, "libfabric.") != NULL) {
            sleep(LIMIT_SECONDS);
        }
    }
}

static void get_stuck_in_fabric(void)
{
    const struct itimerval often = {{.tv_usec = 1000}, {.tv_usec = 1000}};
    void *frame;

    (void) backtrace(&frame, 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = stay_if_within_libfabric}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
}

static void test_until_done(MPI_Request *request)
{
    for (int is_done = 0; !is_done;) {
        MPI_Test(request, &is_done, MPI_STATUS_IGNORE); /* line: test */
        usleep(has("sleeps") && !is_done ? 200000 : 0);
    }
}

__attribute__((noinline)) static void swap_halo(bool is_faulty_round)
{
    bool errs = is_faulty_round && rank == CULPRIT;
    int length = has("long") ? LONG_HALO : 1000;
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    int tag = errs && (has("tag") || has("poll")) ? OTHER_TAG : HALO_TAG;
    MPI_Request requests[2];

    if (is_faulty_round && has("receive_first")) {
        MPI_Recv(in, length, MPI_BYTE, previous, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (is_faulty_round && has("send_first")) {
        MPI_Send(out, LONG_HALO, MPI_BYTE, next, HALO_TAG, MPI_COMM_WORLD);
    }
    MPI_Irecv(in, length, MPI_BYTE, has("wild") ? MPI_ANY_SOURCE : previous, HALO_TAG,
              MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, length, MPI_BYTE, next, tag, errs && has("communicator") ? twin : MPI_COMM_WORLD,
              &requests[1]);
    if (has("poll")) {
        test_until_done(&requests[0]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* line: halo */
    __asm__ volatile("");
}

/* Ranks 2 and 3 wait for each other, and ranks 0 and 1 go on without them. */
static void split_up(void)
{
    for (double start = seconds(); seconds() - start < LIMIT_SECONDS;) {
        if (rank < CULPRIT) {
            MPI_Send(NULL, 0, MPI_BYTE, rank ^ 1, 0, twin);
        }
        MPI_Recv(NULL, 0, MPI_BYTE, (rank ^ 1) % size, 0, twin, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    char cue[32];
    long *memory = NULL;
    int provided = 0;
    int stops = 0;

    words = argv + 1;
    MPI_Init_thread(&argc, &argv, has("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &twin);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
    if (has("locks") || has("fences")) {
        MPI_Win_allocate(sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &memory,
                         &window);
    }
    snprintf(cue, sizeof(cue), "rank-%d", rank);
    give_cue(cue);
    for (int round = 0, start = (int) time(NULL); !stops; round++) {
        bool errs = round == FAULTY_ROUND && rank == CULPRIT;

        if (rank == 0 && round == FAULTY_ROUND - 1) {
            give_cue("under-way");
        }
        keep_habits(round);
        if (round == FAULTY_ROUND && rank == 1 && has("hiccups")) {
            signal(SIGALRM, hiccup);
            alarm(2);
        }
        if (round == FAULTY_ROUND && has("partial")) {
            split_up();
        } else if (errs && has("stuck")) {
            get_stuck_in_fabric();
        }
        swap_halo(round == FAULTY_ROUND);
        if (errs && has("leave")) {
            break;
        }
        stops = has_cue("stop") || time(NULL) - start > LIMIT_SECONDS;
        if (errs && has("skip")) {
            continue;
        }
        MPI_Allreduce(MPI_IN_PLACE, &stops, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD); /* line: sum */
    }
    if (memory != NULL) {
        MPI_Win_free(&window);
    }
    MPI_Finalize(); /* line: end */
    return EXIT_SUCCESS;
}
