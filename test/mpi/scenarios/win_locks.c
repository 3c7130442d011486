/* SPDX-License-Identifier: BSD-3-Clause */
/* What osc/fabric promises of locks and of round trips. */

#include "test/mpi/scenarios/window.h"

enum {
    TRIPS = 200,
    /* A tick may send a step before the next one has joined it. */
    TRIPS_MAX = TRIPS + TRIPS / 4,
    ITEMS = 16,
};

enum trip {
    PUT,
    GET,
    FETCH_AND_ADD,
    COMPARE_AND_SWAP,
    ACCUMULATE,
    STRIDED_ACCUMULATE,
    LOCK_PUT_UNLOCK,
    TRIP_KINDS
};

/* After each kind of trip, the window's first item holds `done` + 1. */
static void make_trip(enum trip kind, int64_t done, int target, MPI_Datatype strided, MPI_Win win)
{
    int64_t ones[ITEMS] = {1};
    int64_t next = done + 1;
    int64_t old = done;

    if (kind == LOCK_PUT_UNLOCK) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Put(&next, 1, MPI_INT64_T, target, 0, 1, MPI_INT64_T, win);
        MPI_Win_unlock(target, win);
        return;
    }
    if (kind == PUT) {
        MPI_Put(&next, 1, MPI_INT64_T, target, 0, 1, MPI_INT64_T, win);
    } else if (kind == GET) {
        old = -1;
        MPI_Get(&old, 1, MPI_INT64_T, target, 0, 1, MPI_INT64_T, win);
    } else if (kind == FETCH_AND_ADD) {
        MPI_Fetch_and_op(ones, &old, MPI_INT64_T, target, 0, MPI_SUM, win);
    } else if (kind == COMPARE_AND_SWAP) {
        MPI_Compare_and_swap(&next, &done, &old, MPI_INT64_T, target, 0, win);
    } else {
        MPI_Accumulate(ones, ITEMS, MPI_INT64_T, target, 0, kind == ACCUMULATE ? ITEMS : 1,
                       kind == ACCUMULATE ? MPI_INT64_T : strided, MPI_SUM, win);
    }
    MPI_Win_flush(target, win);
    CHECK(old == (kind == GET ? 0 : done), "trip %d has fetched %d", (int) done, (int) old);
}

/* One packet each way is one round trip. A neighbour's mailbox takes none at all. */
PAIR_SCENARIO(round_trips, ONE_SIDED)
{
    struct window window = window_new(CREATED, 2 * sizeof(int64_t) * ITEMS, false);
    int64_t *first = (void *) window.memory.data;
    MPI_Datatype strided = MPI_DATATYPE_NULL;

    MPI_Type_vector(ITEMS, 1, 2, MPI_INT64_T, &strided);
    MPI_Type_commit(&strided);
    for (enum trip kind = 0; pair->distance != SAME_PROCESS && kind < TRIP_KINDS; kind++) {
        describe_step("round trips of kind %d", kind);
        *first = 0;
        counters_restart();
        meet();
        if (pair->sends && kind != LOCK_PUT_UNLOCK) {
            MPI_Win_lock(MPI_LOCK_SHARED, pair->to, 0, window.handle);
        }
        for (int64_t done = 0; pair->sends && done < TRIPS; done++) {
            make_trip(kind, done, pair->to, strided, window.handle);
        }
        if (pair->sends && kind != LOCK_PUT_UNLOCK) {
            MPI_Win_unlock(pair->to, window.handle);
        }
        meet();
        if (pair->sends || pair->receives) {
            bool by_mailbox = pair->distance == SAME_HOST && pair->path != PATH_NETWORK;

            check_counter(pair->path, "packets_sent", by_mailbox ? 0 : TRIPS,
                          by_mailbox ? 0 : TRIPS_MAX);
            check_counter(pair->path, "acks_sent", 0, TRIPS_MAX - TRIPS);
        }
        CHECK(!pair->receives || *first == (kind == GET ? 0 : TRIPS), "the trips have left %d",
              (int) *first);
        meet();
    }
    MPI_Type_free(&strided);
    window_free(&window);
}

/* The target makes no MPI call until all additions have arrived. */
PAIR_SCENARIO(target_computes, ONE_SIDED)
{
    for (enum window_kind kind = 0; pair->distance != SAME_PROCESS && kind < WINDOW_KINDS; kind++) {
        struct window window = window_new(kind, sizeof(int64_t), false);
        volatile int64_t *sum = (void *) window.memory.data;
        const int64_t one = 1;

        *sum = 0;
        meet();
        for (int64_t i = 0; pair->sends && i < TRIPS / 4; i++) {
            int64_t old = -1;

            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, pair->to, 0, window.handle);
            MPI_Fetch_and_op(&one, &old, MPI_INT64_T, pair->to, window_at(&window, pair->to, 0),
                             MPI_SUM, window.handle);
            MPI_Win_unlock(pair->to, window.handle);
            CHECK(old == i, "addition %d has fetched %d", (int) i, (int) old);
            claim(pair->path, ATOMICS, 1);
        }
        meet_outside_mpi();
        CHECK(!pair->receives || *sum == TRIPS / 4, "the sum is %d", (int) *sum);
        window_free(&window);
    }
}

static int64_t count_in(MPI_Win win, MPI_Op op)
{
    const int64_t one = 1;
    int64_t old = -1;

    MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, 0, op, win);
    MPI_Win_flush(0, win);
    return old;
}

/*
 * Rank 0 holds its own lock while the others ask for it in turn, all of them to write. A
 * round trip in a second window shows both that a request has arrived, and that it blocks nothing.
 */
JOB_SCENARIO(writers_take_turns, ONE_SIDED)
{
    struct window contested = window_new(CREATED, sizeof(int64_t), false);
    struct window other = window_new(CREATED, sizeof(int64_t), false);
    const int64_t one = 1;
    int64_t place = -1;

    memset(contested.memory.data, 0, sizeof(int64_t));
    memset(other.memory.data, 0, sizeof(int64_t));
    MPI_Win_lock_all(MPI_MODE_NOCHECK, other.handle);
    if (job.rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, contested.handle);
    }
    for (int turn = 1; turn < job.size; turn++) {
        meet();
        if (job.rank == turn) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, contested.handle);
            MPI_Fetch_and_op(&one, &place, MPI_INT64_T, 0, 0, MPI_SUM, contested.handle);
            CHECK(count_in(other.handle, MPI_SUM) == turn - 1, "the other window is wrong");
            claim(path_to(0), ATOMICS, 2);
        }
    }
    meet();
    CHECK(*(int64_t *) (void *) contested.memory.data == 0, "an addition has passed the lock");
    MPI_Win_unlock(0, contested.handle);
    CHECK(job.rank == 0 || place == job.rank - 1, "this rank got the lock in place %d",
          (int) place);
    MPI_Win_unlock_all(other.handle);
    window_free(&other);
    window_free(&contested);
}

static void lock_to_read(bool all, MPI_Win win)
{
    all ? MPI_Win_lock_all(0, win) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
}

/*
 * Rank 0 holds a shared lock until rank 2 has read too, and rank 1 asks for an exclusive lock
 * between the two. A round trip in `other` shows that rank 1's request has arrived. Each reader
 * locks rank 0, or all ranks.
 */
static void read_past_writer(int64_t round, const struct window *window, MPI_Win other)
{
    bool all = (round >> (job.rank / 2) & 1) != 0;
    const int64_t next = round + 1;

    for (int turn = 0; turn < 3; turn++) {
        if (job.rank == turn && turn == 1) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window->handle);
            MPI_Put(&next, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, window->handle);
            (void) count_in(other, MPI_NO_OP);
        } else if (job.rank == turn) {
            lock_to_read(all, window->handle);
            CHECK(count_in(window->handle, MPI_NO_OP) == round, "the writer has passed a reader");
            claim(path_to(0), ATOMICS, 1);
        }
        meet();
    }
    if (job.rank < 3) {
        all &&job.rank != 1 ? MPI_Win_unlock_all(window->handle)
                            : MPI_Win_unlock(0, window->handle);
    }
    meet();
}

/* There are so many rounds that the job would time out if each had to wait a second for a timer. */
JOB_SCENARIO(readers_wait_for_each_other, ONE_SIDED)
{
    struct window window = window_new(CREATED, sizeof(int64_t), false);
    struct window other = window_new(CREATED, sizeof(int64_t), false);

    memset(window.memory.data, 0, sizeof(int64_t));
    MPI_Win_lock_all(MPI_MODE_NOCHECK, other.handle);
    for (int64_t round = 0; round < TRIPS; round++) {
        read_past_writer(round, &window, other.handle);
    }
    CHECK(job.rank != 0 || *(int64_t *) (void *) window.memory.data == TRIPS, "a put is missing");
    MPI_Win_unlock_all(other.handle);
    window_free(&other);
    window_free(&window);
}

/*
 * The first MPI_Win_lock_all sends a few notices along the tree of permits. Later calls, and calls
 * with MPI_MODE_NOCHECK, send none.
 */
JOB_SCENARIO(lock_all_says_little, ONE_SIDED)
{
    const uint64_t notices = 4 * 5; /* of four kinds, to a parent and four children */
    struct window window = window_new(CREATED, sizeof(int64_t), false);

    for (int phase = 0; phase < 3; phase++) {
        meet();
        counters_restart();
        meet();
        for (int i = 0; i < TRIPS; i++) {
            MPI_Win_lock_all(phase == 0 ? MPI_MODE_NOCHECK : 0, window.handle);
            MPI_Win_unlock_all(window.handle);
        }
        meet();
        check_counter(PATH_NETWORK, "packets_sent", 0, phase == 1 ? notices : 0);
    }
    window_free(&window);
}

/*
 * All ranks take two locks in the same order, and move a unit from one rank to the other. That must
 * not deadlock, and no rank may see a move half done.
 */
JOB_SCENARIO(nested_locks, ONE_SIDED)
{
    struct window window = window_new(ALLOCATED, sizeof(int64_t), false);
    const int ends[2] = {0, job.size - 1};

    memset(window.memory.data, 0, sizeof(int64_t));
    meet();
    for (int i = 0; i < TRIPS / 4; i++) {
        int64_t values[2];

        for (int end = 0; end < 2; end++) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, ends[end], 0, window.handle);
            MPI_Get(&values[end], 1, MPI_INT64_T, ends[end], 0, 1, MPI_INT64_T, window.handle);
        }
        MPI_Win_flush_all(window.handle);
        CHECK(values[0] + values[1] == 0, "a transfer was seen half done");
        for (int end = 0; end < 2; end++) {
            values[end] += end == 0 ? 1 : -1;
            MPI_Put(&values[end], 1, MPI_INT64_T, ends[end], 0, 1, MPI_INT64_T, window.handle);
            MPI_Win_unlock(ends[end], window.handle);
            window_claim(&window, ends[end], PUT_BYTES, sizeof(int64_t));
        }
    }
    meet();
    CHECK(job.rank != 0 || *(int64_t *) (void *) window.memory.data == job.size * TRIPS / 4,
          "a transfer was lost");
    window_free(&window);
}
