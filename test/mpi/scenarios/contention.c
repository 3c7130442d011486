/* SPDX-License-Identifier: BSD-3-Clause */
/* One word, changed at once by its owner, the owner's neighbours and ranks on other hosts. */
#include <inttypes.h>

#include "test/mpi/scenarios/window.h"

enum {
    INCREMENTS = 100
};

/* Wide enough for either width of counter; the machine may be of either byte order. */
union counter {
    uint32_t narrow;
    uint64_t wide;
};

struct hammer {
    const struct window *window;
    MPI_Datatype type;
    int owner;
    MPI_Aint at;
};

static union counter counter_of(const struct hammer *hammer, uint64_t number)
{
    return hammer->type == MPI_UINT32_T ? (union counter){.narrow = (uint32_t) number}
                                        : (union counter){.wide = number};
}

static uint64_t number_of(const struct hammer *hammer, union counter counter)
{
    return hammer->type == MPI_UINT32_T ? counter.narrow : counter.wide;
}

/* Each of these adds one and returns the value before. */
typedef uint64_t increment_fn(const struct hammer *hammer);

static uint64_t by_fetch_and_add(const struct hammer *hammer)
{
    union counter one = counter_of(hammer, 1);
    union counter before = {0};

    MPI_Win_lock(MPI_LOCK_SHARED, hammer->owner, MPI_MODE_NOCHECK, hammer->window->handle);
    MPI_Fetch_and_op(&one, &before, hammer->type, hammer->owner, hammer->at, MPI_SUM,
                     hammer->window->handle);
    MPI_Win_unlock(hammer->owner, hammer->window->handle);
    return number_of(hammer, before);
}

static uint64_t by_compare_and_swap(const struct hammer *hammer)
{
    uint64_t found = 0;
    uint64_t guess = 0;

    MPI_Win_lock(MPI_LOCK_SHARED, hammer->owner, MPI_MODE_NOCHECK, hammer->window->handle);
    /* The loop ends, since an attempt fails only when another rank's attempt has succeeded. */
    do {
        guess = found;
        union counter compared = counter_of(hammer, guess);
        union counter next = counter_of(hammer, guess + 1);
        union counter before = {0};

        MPI_Compare_and_swap(&next, &compared, &before, hammer->type, hammer->owner, hammer->at,
                             hammer->window->handle);
        MPI_Win_flush(hammer->owner, hammer->window->handle);
        found = number_of(hammer, before);
        CHECK(found >= guess, "the counter went back from %" PRIu64 " to %" PRIu64, guess, found);
    } while (found != guess);
    MPI_Win_unlock(hammer->owner, hammer->window->handle);
    return found;
}

/* Correct only if a lock excludes, and if the put has landed by the time the lock is released. */
static uint64_t under_exclusive_lock(const struct hammer *hammer)
{
    MPI_Win handle = hammer->window->handle;
    union counter before = {0};

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, hammer->owner, 0, handle);
    MPI_Get(&before, 1, hammer->type, hammer->owner, hammer->at, 1, hammer->type, handle);
    MPI_Win_flush(hammer->owner, handle);
    union counter next = counter_of(hammer, number_of(hammer, before) + 1);

    MPI_Put(&next, 1, hammer->type, hammer->owner, hammer->at, 1, hammer->type, handle);
    MPI_Win_unlock(hammer->owner, handle);
    return number_of(hammer, before);
}

static void hammer_word(const struct window *window, increment_fn *increment, MPI_Datatype type)
{
    int owner = type == MPI_UINT32_T ? 0 : job.size - 1;
    struct hammer hammer = {window, type, owner, window_at(window, owner, 0)};
    const union counter *word = memset(window->memory.data, 0, sizeof(*word));
    uint64_t total = (uint64_t) INCREMENTS * (uint64_t) job.size;
    uint64_t tickets = 0;

    describe_step("window kind %d, counter on rank %d", window->kind, owner);
    meet();
    for (int i = 0; i < INCREMENTS; i++) {
        tickets += increment(&hammer);
        /* Without a pause, the owner would finish before the first remote request arrived. */
        idle();
    }
    tickets = job_sum(tickets);
    CHECK(tickets == total * (total - 1) / 2, "two ranks fetched the same value");
    CHECK(job.rank != owner || number_of(&hammer, *word) == total,
          "the counter reads %" PRIu64 ", not %" PRIu64, number_of(&hammer, *word), total);
    window_claim(window, owner, increment == under_exclusive_lock ? PUT_BYTES : ATOMICS,
                 distance_to(owner) == OTHER_HOST ? INCREMENTS : 0);
}

static void hammer_window(enum window_kind kind, bool intrinsic, increment_fn *increment)
{
    struct window window = window_new(kind, sizeof(union counter), intrinsic);

    hammer_word(&window, increment, MPI_UINT32_T);
    hammer_word(&window, increment, MPI_UINT64_T);
    window_free(&window);
}

JOB_SCENARIO(contended_counter, ONE_SIDED)
{
    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        hammer_window(kind, true, by_fetch_and_add);
        hammer_window(kind, true, by_compare_and_swap);
    }
    hammer_window(CREATED, false, by_fetch_and_add);
}

JOB_SCENARIO(contended_lock, ONE_SIDED)
{
    hammer_window(CREATED, false, under_exclusive_lock);
    hammer_window(ALLOCATED, false, under_exclusive_lock);
}
