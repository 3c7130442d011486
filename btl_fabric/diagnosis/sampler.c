/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Takes a sample. This code runs on the application's threads, even in jobs that asked for no
 * diagnosis, so it allocates nothing. Unless the user wants whole stacks, it stops at the first
 * frame outside MPI, because code further out may lack proper unwind tables and crash the unwinder.
 */
#include "btl_fabric/diagnosis/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "btl_fabric/diagnosis/symbols.h"

enum {
    MPI_FRAMES_MAX = 128
};

struct walk {
    struct fab_sampler *sampler;
    size_t wanted_depth;
    size_t mpi_frames;
    struct fab_mapping library; /* cached, as the next frame is often in the same library */
};

static bool is_within_mpi(struct walk *walk, uintptr_t address)
{
    const char *name;

    if (address - walk->library.start < walk->library.length) {
        return true;
    }
    if (!fab_find_mapping(address, &walk->library)) {
        return false;
    }
    name = basename(walk->library.path);
    for (const char *const *start = walk->sampler->mpi_libraries; *start != NULL; start++) {
        if (strncmp(name, *start, strlen(*start)) == 0) {
            return true;
        }
    }
    return false;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *argument)
{
    struct walk *walk = argument;
    struct fab_sample *sample = &walk->sampler->sample;
    uintptr_t address = _Unwind_GetIP(frame);

    if (address == 0) {
        return _URC_END_OF_STACK;
    }
    if (sample->depth == 0 && is_within_mpi(walk, address)) {
        sample->call = _Unwind_GetRegionStart(frame);
        return ++walk->mpi_frames < MPI_FRAMES_MAX ? _URC_NO_REASON : _URC_END_OF_STACK;
    }
    sample->callers[sample->depth++] = address;
    return sample->depth < walk->wanted_depth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

FAB_COLD void fab_take_sample(struct fab_sampler *sampler, bool was_in_progress)
{
    struct walk walk = {sampler,
                        .wanted_depth = FAB_PEEK(sampler->wants_stack) ? FAB_FRAMES_REPORTED : 1};
    struct fab_sample *sample = &sampler->sample;
    unsigned open = FAB_SAMPLE_OPEN;
    int programs_errno = errno;
    struct rusage usage = {0};
    clockid_t clock = 0;

    if (!atomic_compare_exchange_strong(&sampler->state, &open, FAB_SAMPLE_BEING_TAKEN)) {
        return;
    }
    sample->taken_at = fab_now();
    sample->processor = fab_read_clock(CLOCK_THREAD_CPUTIME_ID);
    (void) getrusage(RUSAGE_THREAD, &usage);
    (void) pthread_getcpuclockid(pthread_self(), &clock);
    sample->was_in_progress = was_in_progress;
    sample->thread = (pid_t) syscall(SYS_gettid);
    sample->clock = clock;
    sample->sleeps = usage.ru_nvcsw;
    sample->call = 0;
    sample->depth = 0;
    (void) _Unwind_Backtrace(visit_frame, &walk);
    atomic_store(&sampler->state, FAB_SAMPLE_TAKEN);
    errno = programs_errno;
}
