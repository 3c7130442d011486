/* SPDX-License-Identifier: BSD-3-Clause */
/* Checked traffic of every kind, round after round, for a script to disturb. */
#include <inttypes.h>

#include "test/mpi/scenarios/window.h"
#include "test/mpi/support/cues.h"

enum {
    BURST = 24,
    ADDITIONS = 4,
    TAGS = 30000,
    ROUND_LIMIT = 10000000
};

/* Each rank's window: a counter, and room for a small and a large put. */
enum {
    COUNTER_AT = 0,
    SMALL_AT = 8,
    SMALL = 200,
    LARGE_AT = 256,
    LARGE = 600000
};

/* Every round has its own contents, so that one round's data cannot pass for another's. */
struct round {
    const struct window *window;
    uint64_t number;
    int target;
    int origin;
    int small_accesses;
};

static size_t size_in_burst(int position)
{
    static const size_t sizes[] = {8, 100, 3000, 8, 40 * KIB, 1};

    return position == BURST / 2 ? MIB : sizes[(size_t) position % COUNT_OF(sizes)];
}

static void put_and_get_back(const struct round *round, size_t offset, size_t size)
{
    MPI_Win handle = round->window->handle;
    MPI_Aint at = window_at(round->window, round->target, offset);
    uint64_t seed = message_seed(job.rank, round->target, 0, round->number);
    struct buffer out = buffer_filled(size, seed);
    struct buffer in = buffer_blank(size);

    describe_step("round %" PRIu64 ", put and get of %zu bytes", round->number, size);
    MPI_Put(out.data, (int) size, MPI_BYTE, round->target, at, (int) size, MPI_BYTE, handle);
    MPI_Win_flush(round->target, handle);
    MPI_Get(in.data, (int) size, MPI_BYTE, round->target, at, (int) size, MPI_BYTE, handle);
    MPI_Win_flush(round->target, handle);
    buffer_consume(out, seed);
    buffer_consume(in, seed);
    window_claim(round->window, round->target, PUT_BYTES, size);
    window_claim(round->window, round->target, GET_BYTES, size);
}

/* Only this rank adds to the target's counter, so an addition lost or repeated shows at once. */
static void count_up(const struct round *round)
{
    const uint64_t one = 1;

    describe_step("round %" PRIu64 ", atomics", round->number);
    for (uint64_t i = 0; i < ADDITIONS; i++) {
        uint64_t expected = round->number * ADDITIONS + i;
        uint64_t found = 0;

        MPI_Fetch_and_op(&one, &found, MPI_UINT64_T, round->target,
                         window_at(round->window, round->target, COUNTER_AT), MPI_SUM,
                         round->window->handle);
        MPI_Win_flush(round->target, round->window->handle);
        CHECK(found == expected, "the counter reads %" PRIu64 ", not %" PRIu64, found, expected);
    }
    window_claim(round->window, round->target, ATOMICS, ADDITIONS);
}

static void play(const struct round *round)
{
    struct message in[BURST];
    struct message out[BURST];

    for (int i = 0; i < BURST; i++) {
        int tag = (int) ((round->number * BURST + (uint64_t) i) % TAGS);

        in[i] = start_receive(round->origin, tag, size_in_burst(i));
        out[i] = start_send(MPI_Isend, round->target, tag, size_in_burst(i));
    }
    count_up(round);
    for (int i = 0; i < round->small_accesses; i++) {
        put_and_get_back(round, SMALL_AT, SMALL);
    }
    put_and_get_back(round, LARGE_AT, LARGE);
    describe_step("round %" PRIu64 ", messages", round->number);
    finish_all(in, BURST);
    finish_all(out, BURST);
}

static bool is_told_to_stop(void)
{
    int stop = has_cue("stop");

    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    return stop;
}

static void check_own_window(const struct round *last)
{
    const uint8_t *memory = last->window->memory.data;
    uint64_t seed = message_seed(last->origin, job.rank, 0, last->number);
    uint64_t additions = (last->number + 1) * ADDITIONS;

    describe_step("the window after the last round");
    same_check(memory + COUNTER_AT, &additions, sizeof(additions));
    pattern_check(memory + SMALL_AT, SMALL, seed);
    pattern_check(memory + LARGE_AT, LARGE, seed);
}

/* Gives the cue "round" after each round, until the cue "stop". Targets are on the next host. */
static void play_until_told(int small_accesses)
{
    struct window window = window_new(CREATED, LARGE_AT + LARGE, true);
    struct round round = {.window = &window,
                          .target = rank_after(job.ranks_per_host),
                          .origin = rank_after(-job.ranks_per_host),
                          .small_accesses = small_accesses};

    memset(window.memory.data + COUNTER_AT, 0, sizeof(uint64_t));
    introduce_rank();
    epoch_open(&window, LOCK_ALL, 0);
    for (play(&round); !is_told_to_stop(); play(&round)) {
        CHECK(++round.number < ROUND_LIMIT, "the cue to stop never came");
        if (job.rank == 0) {
            give_cue("round");
        }
    }
    epoch_close(&window, LOCK_ALL, 0);
    check_own_window(&round);
    window_free(&window);
}

JOB_SCENARIO(steady_traffic, ONE_SIDED)
{
    play_until_told(1);
}

/* Datagrams are used only where small packets outweigh the long data. */
JOB_SCENARIO(mostly_small_traffic, ONE_SIDED)
{
    play_until_told(100);
}
