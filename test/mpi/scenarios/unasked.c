/* SPDX-License-Identifier: BSD-3-Clause */
/* What the plugin must leave alone in a job that did not name fabric. */
#include <dlfcn.h>
#include <link.h>
#include <signal.h>

#include "test/mpi/scenarios/window.h"

static int tell_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void) size, (void) unused;
    tell_runner("library %s", library->dlpi_name);
    return 0;
}

JOB_SCENARIO(list_libraries, TWO_SIDED)
{
    exchange_with_all(8);
    /* mpirun would mix the lines of several ranks. */
    if (job.rank == 0) {
        dl_iterate_phdr(tell_library, NULL);
    }
}

JOB_SCENARIO(list_signal_handlers, TWO_SIDED)
{
    exchange_with_all(8);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction action;
        Dl_info owner;

        if (sigaction(number, NULL, &action) == 0 && dladdr((void *) action.sa_handler, &owner)) {
            tell_runner("handler of signal %d in %s", number, basename(owner.dli_fname));
        }
    }
}

JOB_SCENARIO(window_of_another_component, ONE_SIDED)
{
    struct window window = window_new(CREATED, KIB, false);
    struct buffer out = buffer_filled(KIB, (uint64_t) job.rank);

    epoch_open(&window, LOCK, 1);
    MPI_Put(out.data, KIB, MPI_BYTE, rank_after(1), 0, KIB, MPI_BYTE, window.handle);
    epoch_close(&window, LOCK, 1);
    pattern_check(window.memory.data, KIB, (uint64_t) rank_after(-1));
    check_path_counter(job.route[OTHER_HOST], "put_messages", 0, 0);
    check_path_counter(job.route[OTHER_HOST], "atomic_messages", 0, 0);
    buffer_free(out);
    window_free(&window);
}
