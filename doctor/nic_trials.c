/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The trials of --nic. Each exercises a different path from the plugin to the NIC. An MPI error
 * ends the job.
 */
#include "doctor/nic_trials.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "btl_fabric/util/list.h"
#include "doctor/support.h"

enum {
    LONGEST = 4 << 20,
    ROOM = LONGEST + 64, /* room for LONGEST + 1 bytes at an unaligned address */
    BURST = 2048,
    BURST_SLOT = 512,
    REMAPPINGS = 16,
    ADDITIONS = 500,
    STREAM = 64
};

#define SPEED_BUDGET (500 * FAB_MILLISECOND)

static uint8_t outgoing[ROOM];
static uint8_t incoming[ROOM];

/*
 * The pattern depends on the rank, the transfer and the offset, to expose stale or shifted bytes.
 */
static uint8_t pattern(int rank, size_t transfer, size_t index)
{
    uint64_t word = (index + 1 + ((uint64_t) transfer << 32)) * 2 + (uint64_t) rank;

    word *= UINT64_C(0x9e3779b97f4a7c15);
    return (uint8_t) (word >> 56);
}

static void fill(uint8_t *bytes, size_t length, int rank, size_t transfer)
{
    for (size_t i = 0; i < length; i++) {
        bytes[i] = pattern(rank, transfer, i);
    }
}

static uint64_t count_wrong(const uint8_t *bytes, size_t length, int rank, size_t transfer)
{
    uint64_t wrong = 0;

    for (size_t i = 0; i < length; i++) {
        wrong += bytes[i] != pattern(rank, transfer, i);
    }
    return wrong;
}

static void swap(int rank, uint8_t *from, uint8_t *to, size_t length, size_t transfer,
                 struct tally *tally)
{
    fill(from, length, rank, transfer);
    MPI_Sendrecv(from, (int) length, MPI_BYTE, !rank, 0, to, (int) length, MPI_BYTE, !rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    tally->moved += length;
    tally->wrong += count_wrong(to, length, !rank, transfer);
}

static void try_lengths(int rank, struct tally *tally)
{
    size_t transfer = 0;

    for (size_t power = 1; power <= LONGEST; power *= 2) {
        for (size_t length = power - 1; length <= power + 1; length++, transfer++) {
            swap(rank, outgoing + transfer % 8, incoming + transfer % 5, length, transfer, tally);
        }
    }
}

static size_t length_in_burst(size_t message)
{
    return 1 + message * 37 % BURST_SLOT;
}

/* All the messages have the same tag, so one that overtakes another lands in the wrong slot. */
static void try_burst(int rank, struct tally *tally)
{
    static MPI_Request requests[2 * BURST];

    for (size_t i = 0; i < BURST; i++) {
        fill(&outgoing[i * BURST_SLOT], length_in_burst(i), rank, i);
        MPI_Irecv(&incoming[i * BURST_SLOT], BURST_SLOT, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
                  &requests[i]);
    }
    for (size_t i = 0; i < BURST; i++) {
        MPI_Isend(&outgoing[i * BURST_SLOT], (int) length_in_burst(i), MPI_BYTE, !rank, 0,
                  MPI_COMM_WORLD, &requests[BURST + i]);
        tally->moved += length_in_burst(i);
    }
    MPI_Waitall(2 * BURST, requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < BURST; i++) {
        tally->wrong += count_wrong(&incoming[i * BURST_SLOT], length_in_burst(i), !rank, i);
    }
}

static void try_stride(int rank, struct tally *tally)
{
    enum {
        BLOCK = 24,
        STRIDE = 64,
        BLOCKS = LONGEST / STRIDE
    };
    MPI_Datatype type;

    fill(outgoing, LONGEST, rank, 0);
    memset(incoming, 0, LONGEST);
    MPI_Type_vector(BLOCKS, BLOCK, STRIDE, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv(outgoing, 1, type, !rank, 0, incoming, 1, type, !rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    tally->moved += (uint64_t) BLOCKS * BLOCK;
    for (size_t i = 0; i < LONGEST; i++) {
        tally->wrong += incoming[i] != (i % STRIDE < BLOCK ? pattern(!rank, 0, i) : 0);
    }
}

/* Maps new pages at the old address, where a stale registration would still reach the old pages. */
static void try_remapping(int rank, struct tally *tally)
{
    uint8_t *bytes = NULL;

    for (size_t transfer = 0; transfer < REMAPPINGS; transfer++) {
        bytes = mmap(bytes, LONGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        allocated(bytes != MAP_FAILED ? bytes : NULL);
        swap(rank, bytes, bytes + LONGEST / 2, LONGEST / 2, transfer, tally);
        munmap(bytes, LONGEST);
    }
}

static void try_put_and_get(int rank, struct tally *tally)
{
    uint8_t *exposed = allocated(calloc(ROOM, 1));
    MPI_Win window;

    MPI_Win_create(exposed, ROOM, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int length = 1; length <= LONGEST; length *= 4) {
        size_t size = (size_t) length;

        fill(outgoing, size, rank, size);
        MPI_Win_fence(0, window);
        MPI_Put(outgoing, length, MPI_BYTE, !rank, 3, length, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        tally->wrong += count_wrong(exposed + 3, size, !rank, size);
        MPI_Get(incoming, length, MPI_BYTE, !rank, 3, length, MPI_BYTE, window);
        MPI_Win_fence(0, window);
        tally->wrong += count_wrong(incoming, size, rank, size);
        tally->moved += 2 * size;
    }
    MPI_Win_free(&window);
    free(exposed);
}

/* Both ranks draw tickets from rank 0. Between them, they must hold each number once. */
static void try_atomics(int rank, struct tally *tally)
{
    const int64_t one = 1;
    int64_t counter = 0;
    int holders[2 * ADDITIONS] = {0};
    MPI_Win window;

    MPI_Win_create(&counter, sizeof(counter), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < ADDITIONS; i++) {
        int64_t ticket = -1;

        MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
        if (ticket >= 0 && ticket < (int64_t) FAB_COUNT(holders)) {
            holders[ticket]++;
        }
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Allreduce(MPI_IN_PLACE, holders, 2 * ADDITIONS, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; rank == 1 && i < FAB_COUNT(holders); i++) {
        tally->wrong += holders[i] != 1;
    }
    tally->moved += rank == 1 ? ADDITIONS * sizeof(one) : 0;
}

const struct trial trials[] = {
    {"messages", "lengths from 0 to 4 MiB, both ways at once", try_lengths},
    {"messages", "a burst of small ones, in order", try_burst},
    {"messages", "a strided datatype", try_stride},
    {"messages", "memory that is unmapped and mapped again", try_remapping},
    {"windows", "puts and gets from 1 byte to 4 MiB", try_put_and_get},
    {"windows", "atomic additions from both ranks", try_atomics},
};
const size_t trial_count = FAB_COUNT(trials);

/* Rank 0 sends `count` messages, and gets a short answer. */
static void stream(int rank, int count, int length)
{
    MPI_Request requests[STREAM];

    for (int i = 0; i < count; i++) {
        uint8_t *place = (rank == 0 ? outgoing : incoming) + (size_t) i * (size_t) length;

        if (rank == 0) {
            MPI_Isend(place, length, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(place, length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    MPI_Bcast(incoming, sizeof(uint64_t), MPI_BYTE, 1, MPI_COMM_WORLD);
}

/*
 * Returns the mean time of one call of stream(), in microseconds. The number of calls doubles until
 * they take at least half of SPEED_BUDGET by rank 0's clock, and only that last series counts.
 */
static double time_stream(int rank, int count, int length)
{
    for (int repeats = 1;; repeats *= 2) {
        fab_time start = fab_now();
        int64_t elapsed;

        for (int i = 0; i < repeats; i++) {
            stream(rank, count, length);
        }
        elapsed = (int64_t) (fab_now() - start);
        MPI_Bcast(&elapsed, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        if (2 * elapsed >= (int64_t) SPEED_BUDGET) {
            return (double) elapsed / FAB_MICROSECOND / repeats;
        }
    }
}

void measure_speed(int rank, struct fab_text *text)
{
    double latency = time_stream(rank, 1, sizeof(uint64_t)) / 2;
    double rate = STREAM / time_stream(rank, STREAM, sizeof(uint64_t));
    double bandwidth = LONGEST / time_stream(rank, 1, LONGEST);

    fab_text_set(text, "8 bytes: %.2f us one way, and %.3f million a second; 4 MiB: %.0f MB/s",
                 latency, rate, bandwidth);
}
