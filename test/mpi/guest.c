/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Programs with unusual behaviour that the plugin must tolerate.
 * usage: guest HABIT, on two hosts.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <netdb.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/counters.h"
#include "test/mpi/support/resources.h"
#include "test/mpi/support/rotation.h"
#include "test/mpi/support/traffic.h"

enum {
    TRAPS = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW,
    OWN_PORT = 20000,
    /* Longer than the five seconds after which the plugin resets a silent caller of its own. */
    SILENT_SECONDS = 7,
    BURSTS = 5,
    BURST = 100,
    DESCRIPTORS_REUSED = 200,
};

static void start(void)
{
    int provided = 0;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    job_join(NULL);
    counters_open();
}

static void end(void)
{
    check_claims();
    counters_close();
    MPI_Finalize();
}

static void *communicate(void *unused)
{
    /* Exchange enough messages for the link to start using datagrams. */
    for (int tag = 0; tag < 300; tag++) {
        shift(1, tag, 8);
    }
    for (size_t size = KIB; size <= 16 * MIB; size *= 4) {
        shift(1, 0, size);
    }
    rotate_in_window(MPI_COMM_WORLD);
    return unused;
}

/*
 * The sum overflows at the target, first while that rank is inside MPI, then while it is outside.
 */
static void overflow_at_the_target(void)
{
    static const double huge = DBL_MAX;
    static double cells[2] = {DBL_MAX, DBL_MAX};
    MPI_Win win = MPI_WIN_NULL;

    MPI_Win_create(cells, sizeof(cells), sizeof(cells[0]), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int cell = 0; cell < 2; cell++) {
        if (job.rank == 0) {
            MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
            MPI_Accumulate(&huge, 1, MPI_DOUBLE, 1, cell, 1, MPI_DOUBLE, MPI_SUM, win);
            MPI_Win_unlock(1, win);
        }
        (cell == 0 ? meet : meet_outside_mpi)();
    }
    MPI_Win_free(&win);
    CHECK(job.rank != 1 || (isinf(cells[0]) && isinf(cells[1])), "the sums did not arrive");
}

static void trap_floating_point(void)
{
    /* Trap only these two at first, because libxml2 raises the others as Open MPI starts. */
    feenableexcept(FE_OVERFLOW | FE_UNDERFLOW);
    start();
    feenableexcept(TRAPS);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    communicate(NULL);
    overflow_at_the_target();
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0, "the flags are %#x", fetestexcept(FE_ALL_EXCEPT));
    CHECK(fegetround() == FE_UPWARD && fegetexcept() == TRAPS, "the modes have changed");
    end();
}

static void call_on_a_small_stack(void)
{
    const char *wanted = getenv("STACK_KIB");
    size_t size = wanted ? strtoul(wanted, NULL, 10) * KIB : 0;
    size_t least = (size_t) PTHREAD_STACK_MIN;
    pthread_attr_t attributes;
    pthread_t thread;

    start();
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size > least ? size : least);
    CHECK(pthread_create(&thread, &attributes, communicate, NULL) == 0, "the thread did not start");
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    end();
}

/*
 * Connects to a listener of the program's own. Returns the accepted socket, which has the same IP
 * address as the plugin's listener.
 */
static int connect_to_self(int *caller)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(OWN_PORT)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    char host[64] = "";
    int accepted;

    gethostname(host, sizeof(host) - 1);
    memcpy(&address.sin_addr, gethostbyname(host)->h_addr, sizeof(address.sin_addr));
    *caller = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    CHECK(bind(listener, (struct sockaddr *) &address, sizeof(address)) == 0
              && listen(listener, 1) == 0
              && connect(*caller, (struct sockaddr *) &address, sizeof(address)) == 0,
          "cannot connect to port %d", OWN_PORT);
    accepted = accept(listener, NULL, NULL);
    close(listener);
    return accepted;
}

static void keep_a_silent_socket(void)
{
    int caller = -1;
    int accepted = connect_to_self(&caller);
    struct timeval timeout = {0};
    char byte = 0;

    start();
    shift(1, 0, 8);
    sleep(SILENT_SECONDS);
    getsockopt(accepted, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof(timeout)});
    CHECK(timeout.tv_sec == 0 && timeout.tv_usec == 0, "the program's socket has a timeout");
    CHECK(send(caller, "x", 1, MSG_NOSIGNAL) == 1 && read(accepted, &byte, 1) == 1 && byte == 'x',
          "the program's own connection is broken");
    end();
}

/*
 * Sends bursts, so that the plugin learns to hold messages. The last burst is shorter than the
 * earlier ones.
 */
static void send_bursts(void)
{
    start();
    for (int tag = 0; tag < 300; tag++) {
        shift(1, tag, 8);
    }
    for (int burst = 1; burst <= BURSTS; burst++) {
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < (burst < BURSTS ? BURST : BURST / 2); i++) {
            int number = i;

            if (job.rank == 1) {
                MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
            } else {
                MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                CHECK(number == i, "message %d holds %d", i, number);
            }
        }
    }
    if (job.rank == 0) {
        check_path_counter(path_to(1), "received_messages", BURSTS * BURST, UNLIMITED);
    }
}

/* Rank 0 stays in MPI for longer than it would take to give up on rank 1, which has exited. */
static void outlive_peer(void)
{
    send_bursts();
    for (int naps = 0; job.rank == 0 && naps < 4000; naps++) {
        int has_message;

        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
        CHECK(!has_message, "a message came twice");
        usleep(1000);
    }
}

static void skip_exit_handlers(void)
{
    send_bursts();
    tell_runner("rank %d finished", job.rank);
    _exit(EXIT_SUCCESS);
}

/* Makes all open descriptors from 3 upwards refer to one file. */
static int replace_descriptors(void)
{
    int file = memfd_create("program", 0);

    CHECK(write(file, "mine", 4) == 4 && lseek(file, 0, SEEK_SET) == 0, "cannot make a file");
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTORS_REUSED; descriptor++) {
        CHECK(descriptor == file || dup2(file, descriptor) >= 0, "cannot copy a descriptor");
    }
    return file;
}

/* Acts like a program that has finished with MPI in its own way, and goes on to other work. */
static void reuse_all_descriptors(void)
{
    struct stat own;
    struct stat found;
    int file;

    start();
    communicate(NULL);
    check_claims();
    CHECK(plugin_thread_count() > 0, "no thread bears the plugin's name");
    meet_outside_mpi();
    file = replace_descriptors();
    for (int naps = 0; plugin_thread_count() > 0; naps++) {
        CHECK(naps < 3000, "the plugin's threads go on with descriptors that are not theirs");
        usleep(10 * 1000);
    }
    CHECK(fstat(file, &own) == 0 && own.st_size == 4 && lseek(file, 0, SEEK_CUR) == 0,
          "the program's file was read or written");
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTORS_REUSED; descriptor++) {
        CHECK(fstat(descriptor, &found) == 0 && found.st_ino == own.st_ino,
              "the program's descriptor %d was closed", descriptor);
    }
    meet_outside_mpi();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {
        {"traps", trap_floating_point},
        {"small_stack", call_on_a_small_stack},
        {"silent_socket", keep_a_silent_socket},
        {"no_finalize", send_bursts},
        {"early_exit", outlive_peer},
        {"no_exit_handlers", skip_exit_handlers},
        {"reused_descriptors", reuse_all_descriptors},
    };

    for (size_t i = 0; argc == 2 && i < COUNT_OF(habits); i++) {
        if (strcmp(argv[1], habits[i].name) == 0) {
            habits[i].run();
            tell_runner("rank %d finished", job.rank);
            return EXIT_SUCCESS;
        }
    }
    fail(__FILE__, __LINE__, "usage: guest HABIT");
}
