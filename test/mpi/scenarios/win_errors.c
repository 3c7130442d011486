/* SPDX-License-Identifier: BSD-3-Clause */
/* Wrong calls on a window give the standard's error class, and change no memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "test/mpi/scenarios/window.h"
#include "test/mpi/support/cues.h"

enum {
    SIZE = 300 * 1024, /* needs several frames on any path */
};

#define EXPECT(class, call) expect_class(class, call, #call)

static void expect_class(int wanted, int status, const char *call)
{
    int class = MPI_SUCCESS;

    MPI_Error_class(status, &class);
    CHECK(class == wanted, "%s gave class %d, and not %d", call, class, wanted);
}

static void expect_blank(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        CHECK(bytes[i] == BLANK, "byte %zu has changed", i);
    }
}

static struct window forgiving_window(enum window_kind kind)
{
    struct window window = window_new(kind, SIZE, false);

    MPI_Win_set_errhandler(window.handle, MPI_ERRORS_RETURN);
    return window;
}

/* In a dynamic window only the target can detect the error, so it may be reported by the flush. */
static int flushed(int status, int target, MPI_Win win)
{
    return status != MPI_SUCCESS ? status : MPI_Win_flush(target, win);
}

static void overstep(const struct window *window, int target, size_t offset, int count,
                     MPI_Datatype type)
{
    struct buffer out = buffer_filled(2 * (size_t) SIZE, 1);
    struct buffer in = buffer_blank(2 * (size_t) SIZE);
    MPI_Aint at = window_at(window, target, offset);
    MPI_Win win = window->handle;
    MPI_Request request = MPI_REQUEST_NULL;
    int status;

    EXPECT(MPI_ERR_RMA_RANGE,
           flushed(MPI_Put(out.data, count, type, target, at, count, type, win), target, win));
    EXPECT(MPI_ERR_RMA_RANGE,
           flushed(MPI_Get(in.data, count, type, target, at, count, type, win), target, win));
    EXPECT(MPI_ERR_RMA_RANGE,
           flushed(MPI_Get_accumulate(out.data, count, type, in.data, count, type, target, at,
                                      count, type, MPI_BXOR, win),
                   target, win));
    status = MPI_Rget(in.data, count, type, target, at, count, type, win, &request);
    EXPECT(MPI_ERR_RMA_RANGE, status != MPI_SUCCESS
                                  ? status
                                  : MPI_Wait(&request, MPI_STATUS_IGNORE)); // NOLINT(*.MPI-Checker)
    EXPECT(MPI_SUCCESS, MPI_Win_flush(target, win));
    expect_blank(in.data, in.size);
    buffer_free(out);
    buffer_free(in);
}

static void overstep_in_all_ways(const struct window *window, int target)
{
    MPI_Datatype forward = MPI_DATATYPE_NULL;
    MPI_Datatype backward = MPI_DATATYPE_NULL;
    uint8_t byte = 1;

    MPI_Type_vector(SIZE / 2 + 1, 1, 2, MPI_BYTE, &forward);
    MPI_Type_vector(2, 1, -2, MPI_BYTE, &backward);
    MPI_Type_commit(&forward);
    MPI_Type_commit(&backward);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window->handle);
    overstep(window, target, SIZE, 1, MPI_BYTE);
    overstep(window, target, SIZE - 4, 1, MPI_INT64_T);
    overstep(window, target, 0, SIZE + 1, MPI_BYTE);
    overstep(window, target, 0, 1, forward);
    overstep(window, target, (size_t) 1 << 62, 1, MPI_BYTE);
    EXPECT(MPI_ERR_RMA_RANGE,
           flushed(MPI_Put("ab", 2, MPI_BYTE, target, window_at(window, target, 0), 1, backward,
                           window->handle),
                   target, window->handle));
    /* The window still works. */
    EXPECT(MPI_SUCCESS, MPI_Get(&byte, 1, MPI_BYTE, target, window_at(window, target, SIZE - 1), 1,
                                MPI_BYTE, window->handle));
    EXPECT(MPI_SUCCESS, MPI_Win_unlock(target, window->handle));
    expect_blank(&byte, 1);
    MPI_Type_free(&forward);
    MPI_Type_free(&backward);
}

PAIR_SCENARIO(out_of_range, ONE_SIDED)
{
    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = forgiving_window(kind);

        meet();
        if (pair->sends) {
            overstep_in_all_ways(&window, pair->to);
        }
        meet();
        expect_blank(window.memory.data, SIZE);
        window_free(&window);
    }
    check_counter(pair->path, "windows_opened", WINDOW_KINDS, WINDOW_KINDS);
}

/* A datatype may span regions, but not the gap between them, nor one that has been detached. */
JOB_SCENARIO(dynamic_regions, ONE_SIDED)
{
    static uint8_t memory[24];
    struct window window = forgiving_window(DYNAMIC);
    MPI_Datatype ends = MPI_DATATYPE_NULL;
    MPI_Win win = window.handle;
    MPI_Aint own = 0;
    MPI_Aint at = 0;
    int target = rank_after(1);

    EXPECT(MPI_SUCCESS, MPI_Win_attach(win, memory, 8));
    EXPECT(MPI_SUCCESS, MPI_Win_attach(win, memory + 16, 8));
    EXPECT(MPI_ERR_RMA_ATTACH, MPI_Win_attach(win, memory + 4, 8));
    EXPECT(MPI_ERR_RMA_ATTACH, MPI_Win_detach(win, memory + 8));
    MPI_Get_address(memory, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, rank_after(-1), 0, &at, 1, MPI_AINT, target, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_vector(2, 8, 16, MPI_CHAR, &ends);
    MPI_Type_commit(&ends);
    MPI_Win_fence(0, win);
    MPI_Put("first...second..", 16, MPI_CHAR, target, at, 1, ends, win);
    EXPECT(MPI_SUCCESS, MPI_Win_fence(0, win));
    MPI_Put("across the gap between..", 24, MPI_CHAR, target, at, 24, MPI_CHAR, win);
    EXPECT(MPI_ERR_RMA_RANGE, MPI_Win_fence(0, win));
    EXPECT(MPI_SUCCESS, MPI_Win_detach(win, memory + 16));
    MPI_Win_fence(0, win);
    MPI_Put("after the detach", 16, MPI_CHAR, target, at, 1, ends, win);
    EXPECT(MPI_ERR_RMA_RANGE, MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    CHECK(memcmp(memory, "first...\0\0\0\0\0\0\0\0second..", 24) == 0, "the regions are wrong");
    claim(path_to(target), PUT_BYTES, 16);
    MPI_Type_free(&ends);
    window_free(&window);
}

/* Three pages that are never attached: one to write, one only to read, and one with no access. */
static void access_unattached(bool served)
{
    const MPI_Aint page = sysconf(_SC_PAGESIZE);
    const int refusal = MPI_ERR_RMA_RANGE;
    uint8_t *pages =
        mmap(NULL, 3 * (size_t) page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct window window = forgiving_window(DYNAMIC);
    MPI_Win win = window.handle;
    int target = rank_after(1);
    MPI_Aint own = (MPI_Aint) pages;
    MPI_Aint at = 0;
    char seen[3] = "";

    CHECK(pages != MAP_FAILED, "no memory");
    pages[page] = 'r';
    mprotect(pages + page, (size_t) page, PROT_READ);
    mprotect(pages + 2 * page, (size_t) page, PROT_NONE);
    MPI_Sendrecv(&own, 1, MPI_AINT, rank_after(-1), 0, &at, 1, MPI_AINT, target, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Win_lock_all(0, win);
#define PUT_AT(place) \
    flushed(MPI_Put("wx", 2, MPI_CHAR, target, place, 2, MPI_CHAR, win), target, win)
#define GET_AT(place) \
    flushed(MPI_Get(seen, 2, MPI_CHAR, target, place, 2, MPI_CHAR, win), target, win)
    EXPECT(served ? MPI_SUCCESS : refusal, PUT_AT(at + page - 2));
    EXPECT(served ? MPI_SUCCESS : refusal, GET_AT(at + page - 1));
    EXPECT(refusal, PUT_AT(at + page - 1));
    EXPECT(refusal, GET_AT(at + 2 * page - 1));
    EXPECT(refusal, GET_AT(0));
    EXPECT(refusal, PUT_AT(PTRDIFF_MAX - 8));
    MPI_Win_unlock_all(win);
    meet();
    CHECK(strcmp(seen, served ? "xr" : "") == 0, "the get has fetched \"%s\"", seen);
    CHECK(memcmp(pages + page - 2, served ? "wxr" : "\0\0r", 3) == 0, "the pages are wrong");
    EXPECT(served ? MPI_SUCCESS : MPI_ERR_RMA_ATTACH, MPI_Win_detach(win, pages));
    claim(path_to(target), PUT_BYTES, 2);
    window_free(&window);
    munmap(pages, 3 * (size_t) page);
}

JOB_SCENARIO(unattached_is_served, ONE_SIDED)
{
    access_unattached(true);
}

JOB_SCENARIO(unattached_is_refused, ONE_SIDED)
{
    access_unattached(false);
}

JOB_SCENARIO(out_of_epoch, ONE_SIDED)
{
    struct window window = forgiving_window(CREATED);
    MPI_Win win = window.handle;
    int target = rank_after(1);
    int64_t value = 1;
    int64_t old = 0;
    int flag = 0;

    EXPECT(MPI_ERR_RMA_SYNC, MPI_Put(&value, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Fetch_and_op(&value, &old, MPI_INT64_T, target, 0, MPI_SUM, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_unlock(target, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_flush(target, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_flush_local_all(win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_test(win, &flag));
    EXPECT(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(win, &value, sizeof(value)));

    MPI_Win_lock(MPI_LOCK_SHARED, job.rank, 0, win);
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Put(&value, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, job.rank, 0, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_fence(0, win));
    EXPECT(MPI_ERR_OP, MPI_Fetch_and_op(&value, &old, MPI_DOUBLE, job.rank, 0, MPI_BOR, win));
    EXPECT(MPI_ERR_TYPE, MPI_Put(&value, 8, MPI_BYTE, job.rank, 0, 4, MPI_BYTE, win));
    EXPECT(MPI_SUCCESS, MPI_Win_unlock(job.rank, win));

    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Put(&value, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win));
    EXPECT(MPI_SUCCESS, MPI_Win_complete(win));

    MPI_Win_fence(0, win);
    MPI_Get(&old, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win);
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win));
    EXPECT(MPI_SUCCESS, MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Put(&value, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win));

    /* A fence opens no epoch if a lock or a start follows it. */
    MPI_Win_fence(0, win);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win);
    MPI_Win_unlock(target, win);
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Put(&value, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win));
    MPI_Win_fence(0, win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    MPI_Win_complete(win);
    EXPECT(MPI_ERR_RMA_SYNC, MPI_Put(&value, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, win));
    meet();
    expect_blank(window.memory.data, SIZE);
    claim(path_to(target), GET_BYTES, 8);
    window_free(&window);
}

/* Every rank gets the error when one of them has no memory for its part of the window. */
JOB_SCENARIO(window_too_large, ONE_SIDED)
{
    MPI_Win win = MPI_WIN_NULL;
    void *base = NULL;
    int status;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    status = MPI_Win_allocate(job.rank == 0 ? (MPI_Aint) 1 << 60 : 8, 1, MPI_INFO_NULL,
                              MPI_COMM_WORLD, (void *) &base, &win);
    CHECK(status != MPI_SUCCESS, "a window of an exbibyte was made");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

/* The last rank is lost while it holds the lock of rank 0. Under ULFM, the job goes on. */
JOB_SCENARIO(lost_with_lock, ONE_SIDED | FINAL)
{
    struct window window = forgiving_window(CREATED);
    int64_t value = 1;
    int status;

    if (job.rank == job.size - 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
        MPI_Win_flush(0, window.handle);
    }
    pause_for_script();
    while (job.rank == job.size - 1) {
        idle();
    }
    status = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.handle);
    if (status == MPI_SUCCESS) {
        (void) MPI_Put(&value, 8, MPI_BYTE, 0, 0, 8, MPI_BYTE, window.handle);
        status = MPI_Win_unlock(0, window.handle);
    }
    CHECK(status != MPI_SUCCESS, "the lock of a lost rank was granted");
    CHECK(MPI_Win_fence(0, window.handle) != MPI_SUCCESS, "a fence did without the lost rank");
    expect_blank(window.memory.data, SIZE);
    MPI_Win_free(&window.handle);
    give_cue("survived");
    counters_close();
    MPI_Finalize();
    tell_runner("rank %d survived", job.rank);
    exit(EXIT_SUCCESS);
}
