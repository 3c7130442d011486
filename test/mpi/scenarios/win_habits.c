/* SPDX-License-Identifier: BSD-3-Clause */
/* What programs do that the standard does not promise, but Open MPI's own components allow. */
#include "test/mpi/scenarios/window.h"

/*
 * All ranks call MPI_Win_start and make their accesses before any calls MPI_Win_post. The accesses
 * take more steps than may otherwise wait unsent.
 */
JOB_SCENARIO(start_before_post, ONE_SIDED)
{
    const size_t half = MIB;
    const size_t singles = 5000;

    for (enum window_kind kind = job.size > job.ranks_per_host ? 0 : DYNAMIC; kind < WINDOW_KINDS;
         kind++) {
        struct window window = window_new(kind, 2 * half, false);
        struct buffer out = buffer_filled(half, (uint64_t) job.rank);
        struct buffer in = buffer_blank(half);
        int to = rank_after(1);

        with_group_of(to, MPI_Win_start, window.handle);
        for (size_t i = 0; i < singles; i++) {
            MPI_Put(out.data + i, 1, MPI_BYTE, to, window_at(&window, to, i), 1, MPI_BYTE,
                    window.handle);
        }
        MPI_Put(out.data + singles, (int) (half - singles), MPI_BYTE, to,
                window_at(&window, to, singles), (int) (half - singles), MPI_BYTE, window.handle);
        MPI_Get(in.data, (int) half, MPI_BYTE, to, window_at(&window, to, half), (int) half,
                MPI_BYTE, window.handle);
        meet();
        /* An access that came before the post would be overwritten here, or miss the pattern. */
        memset(window.memory.data, BLANK, half);
        pattern_fill(window.memory.data + half, half, 100 + (uint64_t) job.rank);
        with_group_of(rank_after(-1), MPI_Win_post, window.handle);
        MPI_Win_complete(window.handle);
        MPI_Win_wait(window.handle);
        pattern_check(window.memory.data, half, (uint64_t) rank_after(-1));
        pattern_check(in.data, half, 100 + (uint64_t) to);
        window_claim(&window, to, PUT_BYTES, half);
        buffer_free(out);
        buffer_free(in);
        window_free(&window);
    }
}

/* The origin's buffer is overwritten as soon as each call has returned. */
JOB_SCENARIO(source_is_reused_at_once, ONE_SIDED)
{
    static const int sizes[] = {40, 1000, 8 * KIB, 12 * KIB, 16 * KIB, 100 * KIB, 3 * MIB};
    enum {
        IN_A_ROW = 4
    };

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int size = sizes[i];
        struct window window = window_new(CREATED, (size_t) IN_A_ROW * size, false);
        struct buffer out = buffer_blank(size);
        int to = rank_after(1);

        epoch_open(&window, FENCE, 1);
        for (int part = 0; part < IN_A_ROW; part++) {
            MPI_Aint at = (MPI_Aint) part * size;

            pattern_fill(out.data, size, part);
            if (part % 2 == 0 && (size_t) size <= 16 * KIB) {
                MPI_Put(out.data, size, MPI_BYTE, to, at, size, MPI_BYTE, window.handle);
            } else {
                MPI_Accumulate(out.data, size, MPI_BYTE, to, at, size, MPI_BYTE, MPI_REPLACE,
                               window.handle);
            }
        }
        memset(out.data, 0, size);
        epoch_close(&window, FENCE, 1);
        for (int part = 0; part < IN_A_ROW; part++) {
            pattern_check(window.memory.data + (size_t) part * size, size, part);
        }
        window_claim(&window, to, ANY_BYTES, (size_t) IN_A_ROW * size);
        buffer_free(out);
        window_free(&window);
    }
}

/* osc/rdma takes the length of a get from its buffer. */
JOB_SCENARIO(get_into_short_buffer, ONE_SIDED)
{
    struct window window = window_new(CREATED, 8, false);
    char seen[8] = "-------";

    memcpy(window.memory.data, "abcdefgh", 8);
    epoch_open(&window, FENCE, 1);
    MPI_Get(seen, 3, MPI_CHAR, rank_after(1), 0, 8, MPI_CHAR, window.handle);
    epoch_close(&window, FENCE, 1);
    CHECK(strcmp(seen, "abc----") == 0, "the get has fetched \"%s\"", seen);
    window_claim(&window, rank_after(1), GET_BYTES, 3);
    window_free(&window);
}

/*
 * Long puts that overlap nothing still use the provider's RMA, even while earlier steps are
 * unfinished.
 */
JOB_SCENARIO(disjoint_puts_go_directly, ONE_SIDED)
{
    enum {
        BLOCKS = 6,
        BLOCK = 64 * 1024
    };
    struct window window = window_new(CREATED, (size_t) BLOCKS * BLOCK, false);
    struct buffer out = buffer_filled((size_t) BLOCKS * BLOCK, 1);
    int to = job.size - 1;

    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.handle);
    meet();
    counters_restart();
    for (int part = 0; job.rank == 0 && part < 2; part++) {
        for (int i = 0; i < BLOCKS; i++) {
            int at = i * 5 % BLOCKS * BLOCK + part * 8;
            int length = part == 0 ? 8 : BLOCK - 8;

            MPI_Put(out.data + at, length, MPI_BYTE, to, at, length, MPI_BYTE, window.handle);
        }
    }
    MPI_Win_unlock_all(window.handle);
    meet();
    if (job.rank == 0) {
        check_counter(path_to(to), "rdma_posts", BLOCKS, UNLIMITED);
    } else if (job.rank == to) {
        pattern_check(window.memory.data, out.size, 1);
    }
    buffer_free(out);
    window_free(&window);
}
