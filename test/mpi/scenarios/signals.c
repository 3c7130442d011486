/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The program's own uses of signals. Each scenario runs before the first message, while no link is
 * open.
 */
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

static struct sigaction earlier;
static volatile sig_atomic_t terminations;

/* Passes the signal on to an earlier handler, as a considerate library does. */
static void on_termination(int number, siginfo_t *info, void *context)
{
    terminations++;
    if (earlier.sa_flags & SA_SIGINFO) {
        earlier.sa_sigaction(number, info, context);
    } else if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN) {
        earlier.sa_handler(number);
    }
}

static void catch_termination(void)
{
    struct sigaction action = {.sa_sigaction = on_termination, .sa_flags = SA_SIGINFO};

    CHECK(sigaction(SIGTERM, &action, &earlier) == 0, "cannot set a handler");
}

__attribute__((constructor)) static void catch_before_init(void)
{
    if (getenv("FABRIC_TEST_CATCH_EARLY")) {
        catch_termination();
    }
}

static void terminate_self(void)
{
    CHECK(raise(SIGTERM) == 0 && terminations == 1, "the handler ran %d times", terminations);
}

static void terminate_worker(void)
{
    int status = 0;
    pid_t worker = fork();

    if (worker == 0) {
        sleep(10);
        _exit(0);
    }
    CHECK(worker > 0 && kill(worker, SIGTERM) == 0 && waitpid(worker, &status, 0) == worker,
          "cannot start and end a worker");
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM, "the worker's status is %d", status);
}

static void survive(void (*use_signal)(void))
{
    long files = plugin_shm_file_count();

    meet();
    use_signal();
    meet();
    CHECK(plugin_shm_file_count() == files, "the signal removed a file from /dev/shm");
    exchange_with_all(8);
}

JOB_SCENARIO(signal_ends_worker, TWO_SIDED)
{
    survive(terminate_worker);
}

/* Needs FABRIC_TEST_CATCH_EARLY. */
JOB_SCENARIO(signal_caught, TWO_SIDED)
{
    survive(terminate_self);
}

JOB_SCENARIO(signal_chained, TWO_SIDED)
{
    catch_termination();
    survive(terminate_self);
}

JOB_SCENARIO(no_handler_of_libfabric, TWO_SIDED)
{
    exchange_with_all(8);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        Dl_info owner;
        void *handler;

        if (sigaction(number, NULL, &action) == 0) {
            memcpy((void *) &handler, (const void *) &action.sa_handler, sizeof(handler));
            CHECK(!dladdr(handler, &owner) || !strstr(owner.dli_fname, "libfabric"),
                  "%s handles signal %d", owner.dli_fname, number);
        }
    }
}

JOB_SCENARIO(no_shm_file, TWO_SIDED)
{
    CHECK(plugin_shm_file_count() == 0, "shm is open, though no peer needs it");
}
