/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Transfers between two ranks from, or to, memory that cannot be used. None may complete at the
 * end that needs the data. FABRIC_TEST_BYTES gives their length, and FABRIC_TEST_GOOD_BYTES how
 * much of the bad buffer can be used.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"

/*
 * Valid transfers follow the bad one, so that a faulty transport would have other bytes to deliver
 * in its place.
 */
enum {
    FOLLOWERS = 3
};

static size_t size_from(const char *variable)
{
    const char *value = getenv(variable);

    CHECK(value != NULL, "%s is not set", variable);
    return strtoul(value, NULL, 10);
}

static int length(void)
{
    return (int) size_from("FABRIC_TEST_BYTES");
}

/* Maps room for the bad transfer, and for each transfer that follows it. */
static uint8_t *map_buffers(void)
{
    size_t size = (1 + FOLLOWERS) * (size_t) length();
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED, "cannot map %zu bytes", size);
    pattern_fill(memory, size, (uint64_t) job.rank);
    return memory;
}

static void spoil_first(uint8_t *memory, int protection)
{
    size_t good = size_from("FABRIC_TEST_GOOD_BYTES");

    CHECK(mprotect(memory + good, (size_t) length() - good, protection) == 0, "mprotect failed");
    tell_runner("spoiled %p to %p", (void *) (memory + good), (void *) (memory + length()));
}

static _Noreturn void await_the_end(void)
{
    for (;;) {
        idle();
    }
}

static void send_and_receive(int spoiled_rank, int protection)
{
    MPI_Request requests[1 + FOLLOWERS];
    uint8_t *memory = map_buffers();

    exchange_with_all(8);
    if (job.rank == spoiled_rank) {
        spoil_first(memory, protection);
    }
    for (int i = 0; i <= FOLLOWERS; i++) {
        uint8_t *buffer = memory + (ptrdiff_t) i * length();

        if (job.rank == 0) {
            MPI_Isend(buffer, length(), MPI_BYTE, 1, i, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer, length(), MPI_BYTE, 0, i, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK(job.rank == 0, "a receive has completed without its data");
    MPI_Waitall(FOLLOWERS, &requests[1], MPI_STATUSES_IGNORE);
    await_the_end();
}

JOB_SCENARIO(send_from_bad_memory, FINAL)
{
    send_and_receive(0, PROT_NONE);
}

JOB_SCENARIO(receive_into_bad_memory, FINAL)
{
    send_and_receive(1, PROT_READ);
}

/* After the first few large messages, their data is pushed on a stream. */
static void await_pushes(void)
{
    for (int tag = 0; tag < 10; tag++) {
        shift(1, tag, 100 * KIB);
        usleep(20000);
    }
    check_counter(PATH_NETWORK, "pushes", 1, 10);
}

JOB_SCENARIO(stream_from_bad_memory, FINAL)
{
    await_pushes();
    send_and_receive(0, PROT_NONE);
}

JOB_SCENARIO(stream_into_bad_memory, FINAL)
{
    await_pushes();
    send_and_receive(1, PROT_READ);
}

/* Rank 0 is the origin. */
static void access_window(bool puts, int spoiled_rank, int protection)
{
    uint8_t *memory = map_buffers();
    MPI_Win window = MPI_WIN_NULL;

    MPI_Win_create(memory, job.rank == 1 ? (MPI_Aint) (1 + FOLLOWERS) * length() : 0, 1,
                   MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (job.rank == spoiled_rank) {
        spoil_first(memory, protection);
    }
    meet();
    if (job.rank == 1) {
        await_the_end();
    }
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    /*
     * Wait for the lock to be granted. Before that, an access may be copied into frames instead of
     * being passed to the provider.
     */
    MPI_Win_flush(1, window);
    for (MPI_Aint at = 0; at <= (MPI_Aint) FOLLOWERS * length(); at += length()) {
        if (puts) {
            MPI_Put(memory + at, length(), MPI_BYTE, 1, at, length(), MPI_BYTE, window);
        } else {
            MPI_Get(memory + at, length(), MPI_BYTE, 1, at, length(), MPI_BYTE, window);
        }
    }
    MPI_Win_unlock(1, window);
    CHECK(false, "an access has completed without its data");
}

JOB_SCENARIO(put_from_bad_memory, ONE_SIDED | FINAL)
{
    access_window(true, 0, PROT_NONE);
}

JOB_SCENARIO(put_into_bad_memory, ONE_SIDED | FINAL)
{
    access_window(true, 1, PROT_READ);
}

JOB_SCENARIO(get_from_bad_memory, ONE_SIDED | FINAL)
{
    access_window(false, 1, PROT_NONE);
}

JOB_SCENARIO(get_into_bad_memory, ONE_SIDED | FINAL)
{
    access_window(false, 0, PROT_READ);
}
