/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Measures how messages that wait for a busy rank, one that is outside MPI, delay other traffic.
 * The ranks follow a schedule on the machine's clock, because a busy rank cannot receive messages.
 */
#include "test/bench/bench.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    WAITING_PER_PEER = 600,
    PAUSE_MICROSECONDS = 50, /* so that each message gets a packet of its own */
    FIRST_SPELL_SECONDS = 1,
    LONGEST_SPELL_SECONDS = 8,
    WAITING_TAG = 1,
    TIMED_TAG = 2
};

/*
 * One period that the busy ranks spend outside MPI. A timed step that is blocked until the period
 * ends takes half of the period's length.
 */
struct spell {
    double send_at; /* the busy ranks have left MPI by then */
    double time_at; /* the messages have been sent by then */
    double end_at;
    bool late;
    int waiting;
    double milliseconds;
};

static void sleep_until(struct spell *spell, double time)
{
    double left = time - now();

    spell->late |= left < 0;
    if (left > 0) {
        usleep((useconds_t) (left * MEGA));
    }
}

/* Returns rank 0's time. A spell in which some rank missed the schedule is repeated, longer. */
static double time_in_spell(struct trial *trial, int waiting,
                            void (*act)(struct trial *, struct spell *))
{
    if (rank_count() < 3) {
        fail("%s needs at least three ranks", trial->name);
    }
    for (int seconds = FIRST_SPELL_SECONDS; seconds <= LONGEST_SPELL_SECONDS; seconds *= 2) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = now();

        MPI_Bcast(&start, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        struct spell spell = {.send_at = start + seconds / 16.0,
                              .time_at = start + seconds / 2.0,
                              .end_at = start + seconds,
                              .waiting = waiting};

        sleep_until(&spell, spell.send_at);
        act(trial, &spell);
        MPI_Allreduce(MPI_IN_PLACE, &spell.late, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
        if (!spell.late) {
            return spell.milliseconds;
        }
    }
    fail("too slow to keep the schedule");
}

/* Starts sends to each rank from `first` up to `end` in turn. await_sends frees the requests. */
static MPI_Request *start_sends(struct trial *trial, int count, int first, int end)
{
    MPI_Request *requests = calloc((size_t) count * (end - first) + 1, sizeof(MPI_Request));
    MPI_Request *next = requests;
    int found = 0;

    if (!requests) {
        fail("out of memory");
    }
    for (int to = first; to < end; to++) {
        for (int i = 0; i < count; i++) {
            double next_at = now() + PAUSE_MICROSECONDS / MEGA;

            MPI_Isend(trial->out, (int) trial->bytes, MPI_BYTE, to, WAITING_TAG, MPI_COMM_WORLD,
                      next++);
            trial->payload += trial->bytes;
            do {
                MPI_Iprobe(to, TIMED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
            } while (now() < next_at);
        }
    }
    return requests;
}

static void await_sends(MPI_Request *requests, int count)
{
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    free(requests);
}

static void receive_from(struct trial *trial, int sender, int tag)
{
    peer = sender;
    trial->in[0] = 0;
    MPI_Recv(trial->in, (int) trial->bytes, MPI_BYTE, sender, tag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    check_pattern(trial->in, 0, trial->bytes);
}

static void be_busy(struct trial *trial, struct spell *spell, int sender)
{
    sleep_until(spell, spell->end_at);
    for (int i = 0; i < spell->waiting; i++) {
        receive_from(trial, sender, WAITING_TAG);
    }
}

static void send_timed(struct trial *trial, int to)
{
    MPI_Send(trial->out, (int) trial->bytes, MPI_BYTE, to, TIMED_TAG, MPI_COMM_WORLD);
    trial->payload += trial->bytes;
}

/* Rank 0 sends to the busy ranks, which are all but 0 and 1, and times a round trip to rank 1. */
static void pass_busy_peers(struct trial *trial, struct spell *spell)
{
    if (rank == 0) {
        MPI_Request *requests = start_sends(trial, spell->waiting, 2, rank_count());

        sleep_until(spell, spell->time_at);
        double start = now();

        send_timed(trial, 1);
        receive_from(trial, 1, TIMED_TAG);
        spell->milliseconds = (now() - start) * 1e3;
        await_sends(requests, spell->waiting * (rank_count() - 2));
    } else if (rank == 1) {
        receive_from(trial, 0, TIMED_TAG);
        send_timed(trial, 0);
    } else {
        be_busy(trial, spell, 0);
    }
}

static void connect_to_all(int hub)
{
    for (int other = 0; other < rank_count(); other++) {
        if (other != hub && (rank == hub || rank == other)) {
            int partner = rank == hub ? other : hub;

            MPI_Sendrecv(NULL, 0, MPI_BYTE, partner, 0, NULL, 0, MPI_BYTE, partner, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

void measure_busy_peers(struct trial *trial)
{
    connect_to_all(0);
    report(trial, "value", time_in_spell(trial, WAITING_PER_PEER, pass_busy_peers));
}

/* Rank 2 sends to rank 1, which is busy, and rank 0 times a get from there. */
static void get_from_busy_target(struct trial *trial, struct spell *spell)
{
    MPI_Win window = *(MPI_Win *) trial->state;
    int bytes = (int) trial->bytes;

    if (rank == 0) {
        peer = 1;
        trial->in[0] = 0;
        sleep_until(spell, spell->time_at);
        double start = now();

        MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
        MPI_Get(trial->in, bytes, MPI_BYTE, peer, 0, bytes, MPI_BYTE, window);
        MPI_Win_unlock(peer, window);
        spell->milliseconds = (now() - start) * 1e3;
        check_pattern(trial->in, 0, trial->bytes);
        trial->payload += trial->bytes;
    } else if (rank == 1) {
        be_busy(trial, spell, 2);
    } else if (rank == 2) {
        MPI_Request *requests = start_sends(trial, spell->waiting, 1, 2);

        sleep_until(spell, spell->time_at);
        sleep_until(spell, spell->end_at);
        await_sends(requests, spell->waiting);
    } else {
        sleep_until(spell, spell->end_at);
    }
}

void measure_busy_target(struct trial *trial)
{
    MPI_Win window = MPI_WIN_NULL;
    char *base = NULL;

    MPI_Win_allocate((MPI_Aint) trial->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    fill_pattern(base, trial->bytes);
    connect_to_all(1);
    trial->state = &window;
    double none = time_in_spell(trial, 0, get_from_busy_target);
    double some = time_in_spell(trial, 32, get_from_busy_target);
    double many = time_in_spell(trial, 1000, get_from_busy_target);
    double worst = some > many ? some : many;

    trial->state = NULL;
    report(trial, "none", none);
    report(trial, "some", some);
    report(trial, "many", many);
    report(trial, "value", worst > none ? worst - none : 0);
    MPI_Win_free(&window);
}
