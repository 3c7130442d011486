/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures a rank's memory once it has exchanged small, eager and large messages with all others.
 */
#include "test/bench/bench.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST = 160 << 10,
    BLOCK_BYTES = 512
};

static void exchange_with_all(struct trial *trial, size_t bytes)
{
    int ranks = rank_count();
    MPI_Request *requests = calloc(2 * (size_t) ranks, sizeof(MPI_Request));
    char *out = malloc(bytes);
    char *in = calloc((size_t) ranks, bytes);

    if (!requests || !out || !in) {
        fail("out of memory");
    }
    fill_pattern(out, bytes);
    for (int other = 0; other < ranks; other++) {
        MPI_Irecv(in + other * bytes, (int) bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD,
                  &requests[other]);
        MPI_Isend(out, (int) bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[ranks + other]);
    }
    MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
    for (peer = 0; peer < ranks; peer++) {
        check_pattern(in + peer * bytes, 0, bytes);
    }
    /* Whatever the layout, about half of the ranks are on other hosts. */
    trial->payload += bytes * (size_t) (ranks / 2);
    free(requests);
    free(out);
    free(in);
}

static size_t shm_file_bytes(void)
{
    struct stat status = {0};
    glob_t found = {0};
    char pattern[64];

    snprintf(pattern, sizeof(pattern), "/dev/shm/btl-fabric-%d-*", (int) getpid());
    if (glob(pattern, 0, NULL, &found) == 0) {
        stat(found.gl_pathv[0], &status);
    }
    globfree(&found);
    return (size_t) status.st_blocks * BLOCK_BYTES;
}

static void report_largest(const struct trial *trial, const char *figure, size_t bytes)
{
    double own = (double) bytes / (1 << 20);
    double largest = 0;

    MPI_Reduce(&own, &largest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    report(trial, figure, largest);
}

void measure_memory(struct trial *trial)
{
    const size_t sizes[] = {8, 4 << 10, 32 << 10, LARGEST};
    size_t (*held_by)(const char *) = (size_t(*)(const char *)) dlsym(RTLD_DEFAULT, "ledger_bytes");
    int usual_peer = peer;

    if (!held_by) {
        fail("the ledger is not loaded");
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        exchange_with_all(trial, sizes[i]);
    }
    peer = usual_peer;
    if (held_by("mca_btl_fabric") == 0) {
        fail("nothing counted");
    }
    report_largest(trial, "value", held_by("mca_btl_fabric"));
    report_largest(trial, "libfabric", held_by("libfabric"));
    report_largest(trial, "shm_file", shm_file_bytes());
}
