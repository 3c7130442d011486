/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI_THREAD_MULTIPLE: several threads of each rank inside the plugin at once. */
#include <pthread.h>

#include "test/mpi/scenarios/window.h"

enum {
    THREADS = 4,
    ROUNDS = 24,
    SLICE = 100 * 1024
};

static const size_t sizes[] = {8, 300, 5000, 20000, SLICE};

struct worker {
    pthread_t thread;
    int index;
    const struct window *window;
};

static void run_workers(void *(*work)(void *), const struct window *window)
{
    struct worker workers[THREADS];

    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.index = i, .window = window};
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "no thread");
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
}

static void *exchange_bursts(void *argument)
{
    enum {
        BURST = 16
    };
    const struct worker *worker = argument;

    for (int round = 0; round < ROUNDS; round++) {
        struct message messages[2 * BURST];
        int steps = round + 1;

        describe_step("thread %d, round %d", worker->index, round);
        for (int i = 0; i < BURST; i++) {
            size_t size = i < (int) COUNT_OF(sizes) ? sizes[i] : (size_t) i;

            messages[i] =
                start_send(i % 3 ? MPI_Isend : MPI_Issend, rank_after(steps), worker->index, size);
            messages[BURST + i] = start_receive(rank_after(-steps), worker->index, size);
        }
        finish_all(messages, COUNT_OF(messages));
    }
    return NULL;
}

/* If this scenario comes first in a job, the threads also race to open the same link. */
JOB_SCENARIO(threads_two_sided, THREADED)
{
    run_workers(exchange_bursts, NULL);
}

/* A window holds a counter, then a slice for each thread of each rank. */
static size_t slice_offset(int rank, int thread)
{
    return sizeof(uint64_t) + ((size_t) rank * THREADS + (size_t) thread) * SLICE;
}

static void *put_get_and_count(void *argument)
{
    const struct worker *worker = argument;
    const struct window *window = worker->window;
    const uint64_t one = 1;

    for (int round = 0; round < ROUNDS; round++) {
        int target = rank_after(round + 1);
        MPI_Aint at = window_at(window, target, slice_offset(job.rank, worker->index));
        size_t size = sizes[(size_t) (round + worker->index) % COUNT_OF(sizes)];
        uint64_t seed = message_seed(job.rank, worker->index, round, size);
        struct buffer out = buffer_filled(size, seed);
        struct buffer in = buffer_blank(size);
        uint64_t before = 0;

        describe_step("thread %d, round %d", worker->index, round);
        MPI_Put(out.data, (int) size, MPI_BYTE, target, at, (int) size, MPI_BYTE, window->handle);
        MPI_Win_flush(target, window->handle);
        MPI_Get(in.data, (int) size, MPI_BYTE, target, at, (int) size, MPI_BYTE, window->handle);
        MPI_Fetch_and_op(&one, &before, MPI_UINT64_T, 0, window_at(window, 0, 0), MPI_SUM,
                         window->handle);
        MPI_Win_flush_all(window->handle);
        buffer_consume(out, seed);
        buffer_consume(in, seed);
        window_claim(window, target, PUT_BYTES, size);
        window_claim(window, target, GET_BYTES, size);
        window_claim(window, 0, ATOMICS, distance_to(0) == OTHER_HOST);
    }
    return NULL;
}

JOB_SCENARIO(threads_one_sided, THREADED | ONE_SIDED)
{
    struct window window = window_new(CREATED, slice_offset(job.size, 0), true);
    const uint64_t *counter = memset(window.memory.data, 0, sizeof(*counter));

    epoch_open(&window, LOCK_ALL, 0);
    run_workers(put_get_and_count, &window);
    epoch_close(&window, LOCK_ALL, 0);
    CHECK(job.rank != 0 || *counter == (uint64_t) job.size * THREADS * ROUNDS,
          "the counter lost an increment");
    window_free(&window);
}
