/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements cues. A cue is a file in the /run that the test hosts share, and holds the ID of the
 * process that gave it.
 */
#include "test/mpi/support/cues.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/job.h"

#define CUE_PATH "/run/cue-%s"

enum {
    PATH_SIZE = 64,
    CUE_LIMIT_SECONDS = 900
};

void give_cue(const char *name)
{
    char path[PATH_SIZE];

    (void) snprintf(path, sizeof(path), CUE_PATH, name);
    int file = open(path, O_WRONLY | O_CREAT, 0600);

    CHECK(file >= 0 && dprintf(file, "%d\n", (int) getpid()) > 0, "cannot write %s", path);
    close(file);
}

bool has_cue(const char *name)
{
    char path[PATH_SIZE];

    (void) snprintf(path, sizeof(path), CUE_PATH, name);
    return access(path, F_OK) == 0;
}

void await_cue(const char *name)
{
    time_t deadline = time(NULL) + CUE_LIMIT_SECONDS;

    while (!has_cue(name)) {
        CHECK(time(NULL) < deadline, "the cue %s never came", name);
        idle();
    }
}

void introduce_rank(void)
{
    char name[PATH_SIZE / 2];

    (void) snprintf(name, sizeof(name), "rank-%d", job.rank);
    give_cue(name);
}

void pause_for_script(void)
{
    introduce_rank();
    meet();
    if (job.rank == 0) {
        give_cue("ready");
    }
    await_cue("go");
}
