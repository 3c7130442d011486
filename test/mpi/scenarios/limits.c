/* SPDX-License-Identifier: BSD-3-Clause */
/* Limits of the process that change while it runs. */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/cues.h"
#include "test/mpi/support/resources.h"

enum {
    SMALL_SHM_MIB = 8192,
    DESCRIPTOR_LIMIT = 160,
    OWN_FILES = 8
};

/* For a test host with a small /dev/shm. The file has no name, and goes with the process. */
JOB_SCENARIO(fill_shm, TWO_SIDED)
{
    int file = open("/dev/shm", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    void *zeros = allocate(1, MIB);
    int written = 0;

    CHECK(file >= 0, "cannot make a file in /dev/shm");
    while (written < SMALL_SHM_MIB && write(file, zeros, MIB) > 0) {
        written++;
    }
    CHECK(written < SMALL_SHM_MIB && errno == ENOSPC, "/dev/shm does not fill up");
    free(zeros);
}

/* The script opens more connections to the ranks than they have descriptors. */
JOB_SCENARIO(files_among_strangers, TWO_SIDED)
{
    struct rlimit limit = {DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT};
    long before = descriptor_count();

    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot lower the descriptor limit");
    meet();
    if (job.rank == 0) {
        give_cue("ready");
    }
    while (!has_cue("go")) {
        int files[OWN_FILES];

        for (int i = 0; i < OWN_FILES; i++) {
            files[i] = open("/dev/null", O_RDONLY | O_CLOEXEC);
            CHECK(files[i] >= 0, "strangers have used up the descriptors");
        }
        for (int i = 0; i < OWN_FILES; i++) {
            close(files[i]);
        }
        idle();
    }
    /* If a descriptor is never closed, the job stays in this loop until it times out. */
    while (descriptor_count() > before) {
        idle();
    }
}
