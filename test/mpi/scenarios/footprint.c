/* SPDX-License-Identifier: BSD-3-Clause */
/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports all that a process owns, for the runner to compare with the same job over btl/tcp. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

enum {
    DESCRIPTORS_SEEN = 1024,
    FAN_OUT_ROUNDS = 6
};

/* Facts that must be the same with the plugin as without it. */
static void tell_status(void)
{
    static const char *const fields[] = {"Umask:",
                                         "SigBlk:",
                                         "VmLck:",
                                         "NoNewPrivs:",
                                         "Cpus_allowed_list:",
                                         "Mems_allowed_list:",
                                         "THP_enabled:",
                                         "Name:"};
    FILE *status = fopen("/proc/thread-self/status", "r");
    char line[256];

    CHECK(status, "cannot read the thread's status");
    while (fgets(line, sizeof(line), status)) {
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            if (strncmp(line, fields[i], strlen(fields[i])) == 0) {
                tell_runner("fact %s", line);
            }
        }
        if (strncmp(line, "VmSize:", strlen("VmSize:")) == 0) {
            measure("address_space_mib", strtol(strchr(line, ':') + 1, NULL, 10) / 1024);
        } else if (strncmp(line, "RssAnon:", strlen("RssAnon:")) == 0) {
            measure("private_memory_mib", strtol(strchr(line, ':') + 1, NULL, 10) / 1024);
        }
    }
    (void) fclose(status);
}

static void tell_settings(void)
{
    char folder[4096] = "";
    uint64_t names = 0;

    tell_runner("fact folder %s", getcwd(folder, sizeof(folder)));
    tell_runner("fact policy %d at %d", sched_getscheduler(0), getpriority(PRIO_PROCESS, 0));
    tell_runner("fact timer slack %d", prctl(PR_GET_TIMERSLACK));
    tell_runner("fact dumpable %d", prctl(PR_GET_DUMPABLE));
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit limit = {0};

        getrlimit(resource, &limit);
        tell_runner("fact limit %d is %lu", resource, (unsigned long) limit.rlim_cur);
    }
    for (char **variable = environ; *variable; variable++) {
        uint64_t hash = 0;

        for (const char *letter = *variable; *letter && *letter != '='; letter++) {
            hash = hash * 131 + (uint8_t) *letter;
        }
        names += hash;
    }
    /*
     * Print a hash, which fits one line, because mpirun splits longer output at arbitrary points.
     */
    tell_runner("fact the names in the environment hash to %llx", (unsigned long long) names);
    /* The generators give their first values only if nothing else in the process has used them. */
    tell_runner("fact random numbers %ld %ld", random(), lrand48());
}

static long count_inheritable_descriptors(void)
{
    long count = 0;

    for (int descriptor = 0; descriptor < DESCRIPTORS_SEEN; descriptor++) {
        count += fcntl(descriptor, F_GETFD) == 0;
    }
    return count;
}

static long count_errno_changes(void)
{
    long changes = 0;

    for (int i = 0; i < 1000; i++) {
        int found = 0;

        errno = EDOM;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        changes += errno != EDOM;
    }
    return changes;
}

JOB_SCENARIO(footprint, TWO_SIDED)
{
    for (int i = 0; i < 300; i++) {
        exchange_with_all(8);
    }
    exchange_with_all(4 * MIB);
    meet();
    measure("errno_changes", count_errno_changes());
    /* Only rank 0 goes on, because mpirun would interleave so many lines from several ranks. */
    if (job.rank > 0) {
        return;
    }
    tell_status();
    tell_settings();
    measure("threads", thread_count());
    measure("memory_maps", map_count());
    measure("file_maps", file_map_count());
    measure("descriptors", descriptor_count());
    measure("inheritable_descriptors", count_inheritable_descriptors());
}

/* Rank 0 has long transfers with every other rank, and counts its descriptors meanwhile. */
JOB_SCENARIO(fan_out, TWO_SIDED)
{
    struct message *messages = allocate((size_t) job.size, sizeof(*messages));
    long most = 0;

    for (int round = 0; round < FAN_OUT_ROUNDS; round++) {
        for (int peer = 1; job.rank == 0 && peer < job.size; peer++) {
            messages[peer] = start_send(MPI_Isend, peer, round, 4 * MIB);
        }
        if (job.rank > 0) {
            messages[0] = start_receive(0, round, 4 * MIB);
        }
        for (int peer = 0; peer < job.size; peer++) {
            finish(&messages[peer]);
            most = descriptor_count() > most ? descriptor_count() : most;
        }
    }
    measure("descriptors", most);
    free(messages);
}
