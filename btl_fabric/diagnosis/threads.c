/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds out what the process's threads are doing, from the system call that each one is in. */
#include "btl_fabric/diagnosis/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"

#define OWN_THREAD_NAME "btl-fabric-"

enum doing {
    RUNS,
    WAITS_FOR_A_THREAD, /* on a futex, with no timeout */
    POLLS_DESCRIPTORS,
    DOES_SOMETHING_ELSE
};

struct line {
    char chars[256];
};

static struct line read_thread_file(pid_t thread, const char *name)
{
    struct line line = {""};
    char path[64];
    int file;

    snprintf(path, sizeof(path), "/proc/self/task/%d/%s", (int) thread, name);
    file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        (void) !read(file, line.chars, sizeof(line.chars) - 1);
        close(file);
    }
    return line;
}

static bool is_poll(long call)
{
#ifdef SYS_poll
    if (call == SYS_poll || call == SYS_epoll_wait) {
        return true;
    }
#endif
#ifdef SYS_epoll_pwait2
    if (call == SYS_epoll_pwait2) {
        return true;
    }
#endif
    return call == SYS_ppoll || call == SYS_epoll_pwait || call == SYS_pselect6;
}

/* The thread's "syscall" file says "running", or gives the call's number and its arguments. */
static enum doing doing_of(pid_t thread)
{
    struct line line = read_thread_file(thread, "syscall");
    char *rest;
    long call = strtol(line.chars, &rest, 10);
    unsigned long timeout = 0;

    if (rest == line.chars) {
        return line.chars[0] != '\0' ? RUNS : DOES_SOMETHING_ELSE;
    }
    for (int argument = 1; argument <= 4; argument++) {
        timeout = strtoul(rest, &rest, 16);
    }
    if (call == SYS_futex && timeout == 0) {
        return WAITS_FOR_A_THREAD;
    }
    return is_poll(call) ? POLLS_DESCRIPTORS : DOES_SOMETHING_ELSE;
}

static bool is_listed(const pid_t list[FAB_THREAD_IDS_MAX], pid_t thread)
{
    for (size_t i = 0; i < FAB_THREAD_IDS_MAX; i++) {
        if (list[i] == thread) {
            return true;
        }
    }
    return false;
}

/* Returns the next thread's id, or 0 after the last. Skips the plugin's own threads. */
static pid_t next_thread(DIR *tasks)
{
    for (const struct dirent *entry; tasks != NULL && (entry = readdir(tasks)) != NULL;) {
        pid_t thread = (pid_t) strtol(entry->d_name, NULL, 10);

        if (thread > 0
            && strncmp(read_thread_file(thread, "comm").chars, OWN_THREAD_NAME,
                       strlen(OWN_THREAD_NAME))
                   != 0) {
            return thread;
        }
    }
    return 0;
}

void fab_threads_note_start(struct fab_threads *threads)
{
    DIR *tasks = opendir("/proc/self/task");
    const char *policy = getenv("OMP_WAIT_POLICY");
    size_t count = 0;

    threads->idle_threads_spin = policy != NULL && strcasecmp(policy, "active") == 0;
    for (pid_t thread; count < FAB_THREAD_IDS_MAX && (thread = next_thread(tasks)) != 0;) {
        /*
         * A thread that serves MPI or the launcher normally waits in a poll call. But one that has
         * just done some work for MPI_Init may not be back in its poll yet, so `of_mpi` takes any
         * thread that is not WAITS_FOR_A_THREAD.
         */
        if (thread != syscall(SYS_gettid) && doing_of(thread) != WAITS_FOR_A_THREAD) {
            threads->of_mpi[count++] = thread;
        }
    }
    if (tasks != NULL) {
        closedir(tasks);
    }
}

void fab_threads_note_sample(struct fab_threads *threads, pid_t thread)
{
    threads->in_mpi[threads->samples++ % FAB_COUNT(threads->in_mpi)] = thread;
}

/* The kernel's encoding of the clock id for a thread's processor time. */
static clockid_t clock_of(pid_t thread)
{
    return (clockid_t) (~(unsigned) thread << 3 | 6);
}

enum fab_other_threads fab_threads_look(struct fab_threads *threads)
{
    DIR *tasks = opendir("/proc/self/task");
    bool may_wake = tasks == NULL;
    bool run = false;
    fab_time parked_time = 0;

    for (pid_t thread; (thread = next_thread(tasks)) != 0;) {
        enum doing doing = doing_of(thread);

        if (thread == threads->in_mpi[(threads->samples - 1) % FAB_COUNT(threads->in_mpi)]
            || (doing == POLLS_DESCRIPTORS && is_listed(threads->of_mpi, thread))) {
            continue;
        }
        /* A thread that has lately been in MPI may be spinning there, and not computing. */
        run |= doing == RUNS && !is_listed(threads->in_mpi, thread);
        may_wake |= doing != WAITS_FOR_A_THREAD;
        parked_time += fab_read_clock(clock_of(thread));
    }
    if (tasks != NULL) {
        closedir(tasks);
    }
    /*
     * Threads that hand work to each other can each be seen as WAITS_FOR_A_THREAD in turn, so also
     * check whether they have used any processor time since the last call.
     */
    may_wake |= parked_time != threads->parked_time;
    threads->parked_time = parked_time;
    if (run && !threads->idle_threads_spin) {
        return FAB_THREADS_COMPUTE;
    }
    return may_wake ? FAB_THREADS_MAY_WAKE : FAB_THREADS_PARKED;
}
