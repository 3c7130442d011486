/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Work for callgrind to count: it collects inside counted_turn, and writes a profile after
 * end_of_count. The ranks take turns through a mapped file, so a message has always arrived before
 * its receive begins, and nothing spins inside MPI.
 */
#include "test/bench/bench.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WARM_TURNS = 50,
    COUNTED_TURNS = 500,
    PAUSE_MICROSECONDS = 1000,
    MOST_PAUSES = 3000,
    LARGE_BYTES = 4 << 20,
    LARGE_SWAPS = 8
};

static atomic_bool timer_waits;
static pthread_mutex_t timer_gate = PTHREAD_MUTEX_INITIALIZER;

/*
 * The plugin's ticker thread sleeps in ppoll. Under callgrind the ticker would run many times more
 * often per message than it normally does, and take over part of the work, so this wrapper blocks
 * it at timer_gate.
 */
__attribute__((visibility("default"))) int ppoll(struct pollfd *fds, nfds_t nfds,
                                                 const struct timespec *timeout, const sigset_t *ss)
{
    static __typeof__(ppoll) *_Atomic real;

    if (!real) {
        real = (__typeof__(ppoll) *) dlsym(RTLD_NEXT, __func__);
    }
    if (pthread_mutex_trylock(&timer_gate) != 0) {
        timer_waits = true;
        pthread_mutex_lock(&timer_gate);
        timer_waits = false;
    }
    pthread_mutex_unlock(&timer_gate);
    return real(fds, nfds, timeout, ss);
}

static void hold_timer(void)
{
    pthread_mutex_lock(&timer_gate);
    for (int pauses = 0; !timer_waits; pauses++) {
        if (pauses == MOST_PAUSES) {
            fail("cannot hold the timer");
        }
        usleep(PAUSE_MICROSECONDS);
    }
}

/* Maps the turn number from a file. Both ranks see it, because the test hosts share their files. */
static atomic_int *map_turn_number(void)
{
    char name[] = P_tmpdir "/bench-turn-XXXXXX";
    int file = rank == 0 ? mkstemp(name) : -1;
    void *number = MAP_FAILED;

    MPI_Bcast(name, sizeof(name), MPI_CHAR, 0, MPI_COMM_WORLD);
    file = rank == 0 ? file : open(name, O_RDWR);
    if (file >= 0 && ftruncate(file, sizeof(atomic_int)) == 0) {
        number = mmap(NULL, sizeof(atomic_int), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    if (number == MAP_FAILED) {
        fail("cannot map %s", name);
    }
    close(file);
    MPI_Barrier(MPI_COMM_WORLD);
    unlink(name);
    return number;
}

/* Sends large messages, because only those bring the further rails into use. */
static void use_every_rail(void)
{
    static char buffer[LARGE_BYTES];

    for (int i = 0; i < LARGE_SWAPS; i++) {
        MPI_Sendrecv_replace(buffer, LARGE_BYTES, MPI_BYTE, peer, 0, peer, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    }
}

static void call_progress(void)
{
    int found = 0;

    MPI_Iprobe(peer, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void send_all(struct trial *trial, int messages)
{
    if (messages > 0) {
        trial->channel->send(trial->out, trial->bytes, messages);
        trial->payload += messages * trial->bytes;
    }
    /* After a window of messages, a progress call sends the last batch. */
    if (messages != 1) {
        call_progress();
    }
}

static void receive_all(struct trial *trial, int messages)
{
    if (messages > 0) {
        trial->channel->receive(trial->in, trial->bytes, messages);
    }
}

static void plain_turn(struct trial *trial, int messages)
{
    receive_all(trial, messages);
    send_all(trial, messages);
}

static volatile int counted_turns;

static void counted_turn(struct trial *trial, int messages)
{
    plain_turn(trial, messages);
    counted_turns++;
}

static void end_of_count(void)
{
    counted_turns = 0;
}

/* Reports as "value" the number of messages, or of idle calls, that the profile covers. */
static void take_turns(struct trial *trial, int messages)
{
    /* Volatile pointers prevent inlining, so that callgrind finds the two functions by name. */
    void (*volatile counted)(struct trial *, int) = counted_turn;
    void (*volatile end)(void) = end_of_count;
    atomic_int *number = NULL;

    use_every_rail();
    number = map_turn_number();
    hold_timer();
    if (rank == 1) {
        call_progress();
        send_all(trial, messages);
        ++*number;
    }
    for (int turn = 0; turn < WARM_TURNS + COUNTED_TURNS; turn++) {
        while (*number != 2 * turn + 1 + rank) {
            sched_yield();
        }
        (turn < WARM_TURNS ? plain_turn : counted)(trial, messages);
        ++*number;
    }
    report(trial, "value", counted_turns * (messages > 0 ? messages : 1));
    pthread_mutex_unlock(&timer_gate);
    end();
    munmap(number, sizeof(*number));
    if (rank == 0) {
        receive_all(trial, messages);
    }
}

void measure_message_cost(struct trial *trial)
{
    take_turns(trial, 1);
    check_pattern(trial->in, 0, trial->bytes);
}

void measure_batched_cost(struct trial *trial)
{
    take_turns(trial, WINDOW);
    check_pattern(trial->in, 0, trial->bytes);
}

void measure_idle_cost(struct trial *trial)
{
    /* Send one message each way, so that the counters show which path is in use. */
    send_all(trial, 1);
    receive_all(trial, 1);
    check_pattern(trial->in, 0, trial->bytes);
    take_turns(trial, 0);
}
