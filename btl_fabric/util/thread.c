/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Starts the plugin's threads. A new thread inherits its creator's signal mask and floating-point
 * modes, so the creator changes its own around pthread_create.
 */
#include "btl_fabric/util/thread.h"

#include <fenv.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "btl_fabric/util/basics.h"

#define TIME_SLICE (100 * FAB_MICROSECOND)

enum {
    /*
     * The plugin's deepest calls take a fifth of this size. The rest is for libfabric and for the
     * application's callbacks.
     */
    STACK_SIZE = 512 * 1024
};

static int add_thread_local_size(struct dl_phdr_info *library, size_t info_size, void *total)
{
    (void) info_size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_TLS) {
            *(size_t *) total += library->dlpi_phdr[i].p_memsz + library->dlpi_phdr[i].p_align;
        }
    }
    return 0;
}

/* glibc takes thread-local data out of the stack, and Fortran programs can have megabytes of it. */
static size_t stack_size(void)
{
    size_t size = STACK_SIZE;

    (void) dl_iterate_phdr(add_thread_local_size, &size);
    return size;
}

int fab_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t blocked;
    sigset_t mask;
    fenv_t modes;
    int error;

    sigfillset(&blocked);
    /* If these two were blocked, a bad address would end the process without a report. */
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size());
    pthread_sigmask(SIG_SETMASK, &blocked, &mask);
    (void) feholdexcept(&modes);
    error = pthread_create(thread, &attributes, run, argument);
    (void) fesetenv(&modes);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_attr_destroy(&attributes);
    return -error;
}

void fab_thread_ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) == 0
        && attributes.policy == SCHED_OTHER) {
        attributes.runtime = TIME_SLICE;
        (void) syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}
