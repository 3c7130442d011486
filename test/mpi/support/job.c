/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the runner's description of the job, and synchronises ranks through a shared file. */
#include "test/mpi/support/job.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "test/mpi/support/check.h"

enum {
    NAP_MICROSECONDS = 100,
    MEETING_LIMIT_SECONDS = 900
};

/* Both fields only grow, so neither ever needs a reset that ranks would have to agree on. */
struct board {
    _Atomic uint64_t arrivals;
    _Atomic uint64_t sum;
};

struct job job;
const char *const path_names[PATHS + 1] = {"self", "shm", "network", "other"};

static struct board *board;

static const char *setting(const char *name)
{
    const char *value = getenv(name);

    CHECK(value, "%s is not set; start this program through run.py", name);
    return value;
}

static enum path path_setting(const char *name)
{
    enum path path = 0;

    while (strcmp(setting(name), path_names[path]) != 0) {
        CHECK(path != OTHER_BTL, "%s does not name a path", name);
        path++;
    }
    job.has_plugin |= path != OTHER_BTL;
    return path;
}

static void map_board(void)
{
    const char *name = setting("FABRIC_TEST_BOARD");
    int file = open(name, O_RDWR | O_CREAT, 0600);

    CHECK(file >= 0 && ftruncate(file, sizeof(*board)) == 0, "cannot make %s", name);
    board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(board != MAP_FAILED, "cannot map %s", name);
    close(file);
}

void job_join(char *program)
{
    job.program = program;
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    job.ranks_per_host = (int) strtol(setting("FABRIC_TEST_RANKS_PER_HOST"), NULL, 10);
    job.route[SAME_PROCESS] = path_setting("FABRIC_TEST_SAME_PROCESS");
    job.route[SAME_HOST] = path_setting("FABRIC_TEST_SAME_HOST");
    job.route[OTHER_HOST] = path_setting("FABRIC_TEST_OTHER_HOST");
    map_board();
}

enum distance distance_to(int peer)
{
    if (peer == job.rank) {
        return SAME_PROCESS;
    }
    return peer / job.ranks_per_host == job.rank / job.ranks_per_host ? SAME_HOST : OTHER_HOST;
}

enum path path_to(int peer)
{
    return job.route[distance_to(peer)];
}

int rank_after(int steps)
{
    return (job.rank + steps % job.size + job.size) % job.size;
}

static void nap(void)
{
    usleep(NAP_MICROSECONDS);
}

void idle(void)
{
    int found = 0;

    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    nap();
}

static void await_everyone(void (*pass_time)(void))
{
    static uint64_t due;
    time_t deadline = time(NULL) + MEETING_LIMIT_SECONDS;

    due += (uint64_t) job.size;
    board->arrivals++;
    while (board->arrivals < due) {
        CHECK(time(NULL) < deadline, "the other ranks never arrived");
        pass_time();
    }
}

void meet(void)
{
    await_everyone(idle);
}

void meet_outside_mpi(void)
{
    await_everyone(nap);
}

uint64_t job_sum(uint64_t value)
{
    static uint64_t total;
    uint64_t before = total;

    board->sum += value;
    meet();
    total = board->sum;
    meet();
    return total - before;
}
