/* SPDX-License-Identifier: BSD-3-Clause */
/* Which component serves a window, and windows of unusual sizes and lifetimes. */
#include "test/mpi/scenarios/window.h"
#include "test/mpi/support/resources.h"
#include "test/mpi/support/rotation.h"

static void expect_windows(uint64_t count)
{
    check_counter(PATH_NETWORK, "windows_opened", count, count);
}

JOB_SCENARIO(window_of_fabric, ONE_SIDED)
{
    rotate_in_window(MPI_COMM_WORLD);
    expect_windows(1);
}

JOB_SCENARIO(window_not_of_fabric, ONE_SIDED)
{
    rotate_in_window(MPI_COMM_WORLD);
    expect_windows(0);
}

/*
 * Tells what comes of MPI_Win_create, and ends well even if that fails. Open MPI's components put
 * their own names into a window's, which shows who has made it.
 */
JOB_SCENARIO(window_is_tried, ONE_SIDED)
{
    char name[MPI_MAX_OBJECT_NAME] = "";
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Win win = MPI_WIN_NULL;
    int memory = 0;
    int length = 0;
    int error;

    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    error = MPI_Win_create(&memory, sizeof(memory), 1, MPI_INFO_NULL, comm, &win);
    if (error == MPI_SUCCESS) {
        MPI_Win_get_name(win, name, &length);
        MPI_Win_free(&win);
    }
    MPI_Comm_free(&comm);
    if (job.rank == 0) {
        tell_runner("fact error %d, window \"%s\"", error, name);
    }
}

/* osc/rdma of Open MPI 4.1.4 crashes on this sequence of calls. */
static void swap_in_allocated_window(MPI_Comm host)
{
    const long was = 7;
    const long swapped = 8;
    MPI_Win win = MPI_WIN_NULL;
    long *own = NULL;
    long found = 0;
    int rank = 0;
    int size = 0;

    MPI_Comm_rank(host, &rank);
    MPI_Comm_size(host, &size);
    MPI_Win_allocate(sizeof(long), 1, MPI_INFO_NULL, host, (void *) &own, &win);
    *own = was;
    MPI_Win_fence(0, win);
    MPI_Compare_and_swap(&swapped, &was, &found, MPI_LONG, (rank + 1) % size, 0, win);
    MPI_Win_fence(0, win);
    CHECK(found == was && *own == swapped, "found %ld, and the window holds %ld", found, *own);
    MPI_Win_free(&win);
}

/*
 * Within one host, Open MPI's own components serve a shared window. They serve an allocated window
 * too, unless it would go to a faulty osc/rdma.
 */
JOB_SCENARIO(windows_of_one_host, ONE_SIDED)
{
    uint64_t allocated =
        job.route[SAME_HOST] == OTHER_BTL && OMPI_MAJOR_VERSION == 4 && OMPI_RELEASE_VERSION < 5;
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Aint size = 0;
    int *own = NULL;
    int *first = NULL;
    int unit = 0;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, host, (void *) &own, &win);
    *own = job.rank;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, 0, &size, &unit, (void *) &first);
    CHECK(*first == job.rank - job.rank % job.ranks_per_host, "the memory is not shared");
    MPI_Win_free(&win);
    expect_windows(0);
    swap_in_allocated_window(host);
    expect_windows(allocated);
    rotate_in_window(host);
    expect_windows(allocated + 1);
    MPI_Comm_free(&host);
}

/* In an allocated window, a put to a neighbour is a copy, and needs nothing of the neighbour. */
JOB_SCENARIO(neighbours_share_memory, ONE_SIDED)
{
    struct window window = window_new(ALLOCATED, MIB, false);
    struct buffer out = buffer_filled(MIB, 1);

    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.handle);
    meet();
    counters_restart();
    if (job.rank == 0) {
        MPI_Put(out.data, MIB, MPI_BYTE, 1, 0, MIB, MPI_BYTE, window.handle);
    }
    MPI_Win_unlock_all(window.handle);
    meet();
    if (job.rank == 1) {
        pattern_check(window.memory.data, MIB, 1);
    }
    check_path_counter(PATH_SHM, "put_messages", 0, 0);
    check_path_counter(PATH_NETWORK, "put_messages", 0, 0);
    meet();
    buffer_free(out);
    window_free(&window);
}

/* Rank 0 accesses its neighbour, which makes no MPI call. No packet is sent, and no link opened. */
JOB_SCENARIO(neighbours_need_no_link, ONE_SIDED)
{
    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind += DYNAMIC - CREATED) {
        struct window window = window_new(kind, MIB, false);
        struct buffer out = buffer_filled(MIB, 1);
        struct buffer in = buffer_blank(MIB);
        MPI_Aint at = window_at(&window, 1, 0);

        meet();
        counters_restart();
        if (job.rank == 0) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.handle);
            MPI_Put(out.data, MIB, MPI_BYTE, 1, at, MIB, MPI_BYTE, window.handle);
            MPI_Get_accumulate(out.data, MIB, MPI_BYTE, in.data, MIB, MPI_BYTE, 1, at, MIB,
                               MPI_BYTE, MPI_BOR, window.handle);
            MPI_Win_unlock(1, window.handle);
            pattern_check(in.data, MIB, 1);
            check_path_counter(PATH_SHM, "put_bytes", MIB, MIB);
            check_path_counter(PATH_SHM, "atomic_bytes", MIB, MIB);
            check_counter(PATH_SHM, "packets_sent", 0, 0);
            check_counter(PATH_SHM, "rdma_posts", 0, 0);
        }
        meet_outside_mpi();
        if (job.rank == 1) {
            pattern_check(window.memory.data, MIB, 1);
        }
        meet();
        buffer_free(out);
        buffer_free(in);
        window_free(&window);
    }
}

static void put_to_neighbours(MPI_Win win)
{
    const uint8_t mark = 1;

    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    for (int rank = 1; job.rank == 0 && rank < job.ranks_per_host; rank++) {
        MPI_Put(&mark, 1, MPI_BYTE, rank, 0, 1, MPI_BYTE, win);
    }
    MPI_Win_unlock_all(win);
}

/*
 * A window takes one memory mapping. Each neighbour's part takes one more at its first use, as long
 * as the budget of mappings allows.
 */
JOB_SCENARIO(windows_take_few_maps, ONE_SIDED)
{
    enum {
        WINDOWS = 1500,
        BUDGET = 4096,
        SLACK = 100 /* for the heap, Open MPI's own mappings, and the mailboxes */
    };
    static MPI_Win wins[WINDOWS];
    static uint8_t *memory[WINDOWS];
    bool is_target = job.rank > 0 && job.rank < job.ranks_per_host;
    long descriptors = descriptor_count();
    long maps = map_count();

    CHECK(WINDOWS * (job.ranks_per_host - 1) > BUDGET + SLACK, "too few ranks to pass the budget");
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_allocate(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *) &memory[i], &wins[i]);
    }
    CHECK(map_count() - maps <= WINDOWS + SLACK, "the windows take %ld maps", map_count() - maps);
    CHECK(descriptor_count() - descriptors <= SLACK, "the windows keep descriptors open");
    for (int i = 0; i < WINDOWS; i++) {
        put_to_neighbours(wins[i]);
    }
    CHECK(map_count() - maps <= WINDOWS + BUDGET + SLACK, "there are %ld more maps after the puts",
          map_count() - maps);
    meet();
    for (int i = 0; i < WINDOWS; i++) {
        CHECK(*memory[i] == is_target, "window %d holds %d", i, *memory[i]);
        MPI_Win_free(&wins[i]);
    }
    CHECK(map_count() - maps <= SLACK, "%ld maps are left", map_count() - maps);
    expect_windows(WINDOWS);
}

/* MPI 4 deprecates the only call that MPI 3 has for this. */
static int read_hint(MPI_Info info, const char *key, char *value, int size)
{
    int found = 0;

#if MPI_VERSION >= 4
    MPI_Info_get_string(info, key, &size, value, &found);
#else
    MPI_Info_get(info, key, size - 1, value, &found);
#endif
    return found;
}

JOB_SCENARIO(window_hints, ONE_SIDED)
{
    MPI_Info info = MPI_INFO_NULL;
    MPI_Win win = MPI_WIN_NULL;
    char value[32] = "";
    int found = 0;

    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ops", "same_op");
    MPI_Win_create(NULL, 0, 1, info, MPI_COMM_WORLD, &win);
    MPI_Info_free(&info);
    MPI_Win_get_info(win, &info);
    found = read_hint(info, "accumulate_ops", value, sizeof(value));
    CHECK(found && strcmp(value, "same_op") == 0, "accumulate_ops is \"%s\"", value);
    found = read_hint(info, "accumulate_ordering", value, sizeof(value));
    CHECK(found && strcmp(value, "rar,raw,war,waw") == 0, "accumulate_ordering is \"%s\"", value);
    MPI_Info_free(&info);
    MPI_Win_free(&win);
    expect_windows(1);
}

/* Each window is left in an open epoch, and one has an access that was never completed. */
JOB_SCENARIO(windows_left_open, ONE_SIDED | FINAL)
{
    static struct window windows[WINDOW_KINDS];
    static const int64_t one = 1;

    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        windows[kind] = window_new(kind, MIB, false);
    }
    MPI_Win_fence(0, windows[CREATED].handle);
    MPI_Win_lock_all(0, windows[ALLOCATED].handle);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_after(1), 0, windows[DYNAMIC].handle);
    MPI_Accumulate(&one, 1, MPI_INT64_T, rank_after(1), 0, 1, MPI_INT64_T, MPI_SUM,
                   windows[ALLOCATED].handle);
    expect_windows(WINDOW_KINDS);
}

/* Every word is its own number, so a wrapped offset shows. */
JOB_SCENARIO(window_past_2_gib, ONE_SIDED)
{
    const int words = (1 << 28) + 1024;
    const size_t size = (size_t) words * sizeof(uint64_t);
    uint64_t *memory = allocate(size, 1);
    MPI_Win win = MPI_WIN_NULL;

    for (int i = 0; job.rank == 0 && i < words; i++) {
        memory[i] = (uint64_t) i;
    }
    MPI_Win_create(memory, job.rank == 1 ? (MPI_Aint) size : 0, sizeof(uint64_t), MPI_INFO_NULL,
                   MPI_COMM_WORLD, &win);
    if (job.rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        MPI_Put(memory, words, MPI_UINT64_T, 1, 0, words, MPI_UINT64_T, win);
        MPI_Win_flush(1, win);
        MPI_Accumulate(memory, words, MPI_UINT64_T, 1, 0, words, MPI_UINT64_T, MPI_SUM, win);
        MPI_Win_flush_local(1, win);
        MPI_Get_accumulate(NULL, 0, MPI_UINT64_T, memory, words, MPI_UINT64_T, 1, 0, words,
                           MPI_UINT64_T, MPI_NO_OP, win);
        MPI_Win_unlock(1, win);
        claim(path_to(1), PUT_BYTES, size);
    }
    MPI_Win_free(&win);
    for (int i = 0; job.rank <= 1 && i < words; i++) {
        CHECK(memory[i] == 2 * (uint64_t) i, "word %d is wrong", i);
    }
    free(memory);
}
