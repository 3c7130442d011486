/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffers with new pages at an old address, where a cached registration would use the old pages. */
#include <malloc.h>
#include <sys/mman.h>

#include "test/mpi/scenarios/scenario.h"

enum {
    ROUNDS = 4
};

static void send_through(const struct pair *pair, void *memory, size_t size, uint64_t seed)
{
    if (pair->sends) {
        pattern_fill(memory, size, seed);
        MPI_Send(memory, (int) size, MPI_BYTE, pair->to, 0, MPI_COMM_WORLD);
        claim(pair->path, GET_BYTES, size);
    } else if (pair->receives) {
        MPI_Recv(memory, (int) size, MPI_BYTE, pair->from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pattern_check(memory, size, seed);
    }
}

static uint8_t *map(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != NULL ? MAP_FIXED_NOREPLACE : 0);
    void *memory = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);

    CHECK(memory != MAP_FAILED, "cannot map %zu bytes at %p", size, address);
    return memory;
}

/* Remaps the whole buffer first, and then ever smaller parts of its middle. */
PAIR_SCENARIO(remapped_buffers, TWO_SIDED)
{
    const size_t size = MIB;
    uint8_t *memory = map(NULL, size);

    for (size_t round = 0; round < ROUNDS && pair->distance != SAME_PROCESS; round++) {
        size_t margin = round * 128 * KIB;

        send_through(pair, memory, size, round);
        munmap(memory + margin, size - 2 * margin);
        map(memory + margin, size - 2 * margin);
    }
    munmap(memory, size);
}

/* Each block is the top of the heap, which shrinks when it is freed. */
PAIR_SCENARIO(reallocated_buffers, TWO_SIDED)
{
    const size_t size = MIB;

    CHECK(mallopt(M_MMAP_THRESHOLD, 16 * MIB) && mallopt(M_TRIM_THRESHOLD, MIB), "no mallopt");
    for (size_t round = 0; round < ROUNDS && pair->distance != SAME_PROCESS; round++) {
        uint8_t *block = allocate(8, size);

        send_through(pair, block + 4 * size, size, round);
        free(block);
    }
}
