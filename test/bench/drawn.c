/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The programs that cliffs.py draws, on any number of ranks. The ranks stop themselves before each
 * turn, until they get SIGCONT. Rank 0 prints a line for each turn, and one at the end.
 */
#include "test/bench/bench.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    RANKS_MAX = 16,
    STRIDED_BLOCK = 256,
    PIPELINE_PIECES = 4,
    SPARSE_DEGREE = 3,
    /* A link is one multiplication and addition in compute(). It takes four cycles at 3.2 GHz. */
    ITERATIONS_PER_MICROSECOND = 800
};

static const char usage[] = "usage: drawn PATTERN BYTES WORK-MICROSECONDS SEED TURNS SECONDS";

static int ranks;
static size_t bytes; /* of a message; a multiple of 8 */
static long work;
static uint64_t seed;
/*
 * Each buffer has a slot of twice `bytes` for each rank. Every word of `out` holds this rank's
 * number plus 1.
 */
static double *out, *in;

static uint64_t next_random(uint64_t state)
{
    return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

/*
 * Runs a fixed number of instructions, so that any processor time that the transport takes
 * lengthens the step.
 */
static void compute(long microseconds)
{
    uint64_t state = 0;

    for (long i = microseconds * ITERATIONS_PER_MICROSECOND; i > 0; i--) {
        state = next_random(state);
        __asm__ volatile("" : "+r"(state));
    }
}

static int words(void)
{
    return (int) (bytes / sizeof(double));
}

static double *slot(int index)
{
    return in + 2 * (size_t) index * (size_t) words();
}

/* Checks one word of each page, including the last word, and clears those for the next step. */
static void consume(double *data, int count, double expected)
{
    const int page = 512;

    for (int i = (count - 1) % page; i < count; i += page) {
        if (data[i] != expected) {
            fail("wrong data");
        }
        data[i] = 0;
    }
}

static void exchange_with_neighbours(int count, MPI_Datatype type, int checked)
{
    const int sides[2] = {(rank + 1) % ranks, (rank + ranks - 1) % ranks};
    MPI_Request requests[4];

    for (int i = 0; i < 2; i++) {
        MPI_Irecv(slot(i), count, type, sides[i], i, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Isend(out, count, type, sides[i], 1 - i, MPI_COMM_WORLD, &requests[2 + i]);
    }
    compute(work);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++) {
        consume(slot(i), checked, sides[i] + 1);
    }
}

static void halo(void)
{
    exchange_with_neighbours(words(), MPI_DOUBLE, words());
}

static void strided(void)
{
    int block = bytes < STRIDED_BLOCK ? words() : STRIDED_BLOCK / (int) sizeof(double);
    MPI_Datatype type = MPI_DATATYPE_NULL;

    MPI_Type_vector(words() / block, block, 2 * block, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    exchange_with_neighbours(1, type, block);
    MPI_Type_free(&type);
}

static void receive_from(int source)
{
    MPI_Status status;

    MPI_Recv(in, words(), MPI_DOUBLE, source, 0, MPI_COMM_WORLD, &status);
    consume(in, words(), status.MPI_SOURCE + 1);
}

static void pipeline(void)
{
    for (int piece = 0; piece < PIPELINE_PIECES; piece++) {
        if (rank > 0) {
            receive_from(rank - 1);
        }
        compute(work / PIPELINE_PIECES);
        if (rank < ranks - 1) {
            MPI_Send(out, words(), MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
        }
    }
}

static void master(void)
{
    if (rank > 0) {
        receive_from(0);
        compute(work);
        MPI_Send(out, words(), MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    for (int worker = 1; worker < ranks; worker++) {
        MPI_Send(out, words(), MPI_DOUBLE, worker, 0, MPI_COMM_WORLD);
    }
    for (int worker = 1; worker < ranks; worker++) {
        receive_from(MPI_ANY_SOURCE);
    }
}

/*
 * Returns how many words `from` sends to `to`: 0 unless the seeded graph joins the two ranks. A
 * rank is always joined to the next one.
 */
static int edge(int from, int to)
{
    uint64_t draw = next_random(next_random(seed ^ (uint64_t) (from * RANKS_MAX + to) << 32)) >> 33;
    bool joined = to == (from + 1) % ranks || (int) (draw % (uint64_t) ranks) < SPARSE_DEGREE - 1;

    return from != to && joined ? 1 + (words() - 1) / (1 << (draw / RANKS_MAX % 4)) : 0;
}

static void sparse(void)
{
    MPI_Request requests[2 * RANKS_MAX];
    int count = 0;

    for (int other = 0; other < ranks; other++) {
        if (edge(other, rank) > 0) {
            MPI_Irecv(slot(other), words(), MPI_DOUBLE, other, 0, MPI_COMM_WORLD,
                      &requests[count++]);
        }
    }
    for (int other = 0; other < ranks; other++) {
        if (edge(rank, other) > 0) {
            MPI_Isend(out, edge(rank, other), MPI_DOUBLE, other, 0, MPI_COMM_WORLD,
                      &requests[count++]);
        }
    }
    compute(work);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE); // NOLINT(*.MPI-Checker)
    for (int other = 0; other < ranks; other++) {
        if (edge(other, rank) > 0) {
            consume(slot(other), edge(other, rank), other + 1);
        }
    }
}

static void transpose(void)
{
    compute(work);
    MPI_Alltoall(out, words(), MPI_DOUBLE, in, words(), MPI_DOUBLE, MPI_COMM_WORLD);
    for (int other = 0; other < ranks; other++) {
        consume(in + (size_t) other * (size_t) words(), words(), other + 1);
    }
}

static double sum_of_all(void)
{
    return ranks * (ranks + 1) / 2.0;
}

static void reduce(void)
{
    compute(work);
    MPI_Reduce(out, in, words(), MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        consume(in, words(), sum_of_all());
    }
}

static void allreduce(void)
{
    compute(work);
    MPI_Allreduce(out, in, words(), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    consume(in, words(), sum_of_all());
}

typedef void step_fn(void);

static step_fn *find_pattern(const char *name)
{
    static const struct {
        const char *name;
        step_fn *step;
    } patterns[] = {{"halo", halo},     {"strided", strided},    {"pipeline", pipeline},
                    {"master", master}, {"sparse", sparse},      {"transpose", transpose},
                    {"reduce", reduce}, {"allreduce", allreduce}};

    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (strcmp(name, patterns[i].name) == 0) {
            return patterns[i].step;
        }
    }
    fail("\"%s\" is not a known pattern", name);
}

/* Measuring */

static double over_ranks(double own, MPI_Op operation)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
    return own;
}

/*
 * Returns the bytes that this host has sent on eth0 on the host's first rank, and 0 on the others.
 */
static double bytes_on_link(void)
{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    FILE *devices = local_rank && strcmp(local_rank, "0") == 0 ? fopen("/proc/net/dev", "r") : NULL;
    const int transmitted_column = 9;
    double figure = 0;
    char line[512];

    while (devices && fgets(line, sizeof(line), devices)) {
        char *rest = strstr(line, "eth0:");

        rest = rest ? rest + strlen("eth0:") : NULL;
        for (int column = 1; rest && column <= transmitted_column; column++) {
            figure = strtod(rest, &rest);
        }
    }
    if (devices) {
        fclose(devices);
    }
    return figure;
}

static int count_descriptors(void)
{
    DIR *list = opendir("/proc/self/fd");
    int count = -3; /* leaves out ".", ".." and the descriptor of `list` */

    while (list && readdir(list)) {
        count++;
    }
    if (list) {
        closedir(list);
    }
    return count;
}

/* Reports the mean time, because a sudden loss of performance is often due to rare long waits. */
static void take_turn(step_fn *step, double seconds)
{
    double sent = bytes_on_link();
    double start;
    double elapsed = 0;
    long steps = 0;

    MPI_Barrier(MPI_COMM_WORLD);
    start = now();
    for (long batch = 1; elapsed < seconds; batch = elapsed < seconds / 4 ? 2 * batch : batch) {
        for (long i = 0; i < batch; i++, steps++) {
            step();
        }
        elapsed = over_ranks(now() - start, MPI_MAX);
    }
    sent = over_ranks(bytes_on_link() - sent, MPI_SUM);
    if (rank == 0) {
        printf("turn %.9g %.9g\ndone\n", elapsed / (double) steps, sent / (double) steps);
        fflush(stdout);
    }
}

static void make_buffers(void)
{
    size_t count = 2 * (size_t) ranks * (size_t) words();

    out = calloc(count / 2 + (size_t) words(), sizeof(double));
    in = calloc(count, sizeof(double));
    if (!out || !in) {
        fail("out of memory");
    }
    for (size_t i = 0; i < count / 2 + (size_t) words(); i++) {
        out[i] = rank + 1;
    }
}

int main(int argc, char **argv)
{
    struct rusage resources;
    int descriptors = 0;
    double peaks[2];

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ranks = rank_count();
    if (argc != 7 || ranks < 2 || ranks > RANKS_MAX) {
        fail("%s, on 2 to %d ranks", usage, RANKS_MAX);
    }
    bytes = (strtoul(argv[2], NULL, 10) + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    work = strtol(argv[3], NULL, 10);
    seed = strtoull(argv[4], NULL, 10);
    make_buffers();
    find_pattern(argv[1])(); /* opens the connections */
    for (long turns = strtol(argv[5], NULL, 10); turns > 0; turns--) {
        stop_until_next_turn();
        take_turn(find_pattern(argv[1]), strtod(argv[6], NULL));
        descriptors = count_descriptors() > descriptors ? count_descriptors() : descriptors;
    }
    stop_until_next_turn();
    getrusage(RUSAGE_SELF, &resources);
    peaks[0] = over_ranks((double) resources.ru_maxrss / 1024, MPI_MAX);
    peaks[1] = over_ranks(descriptors, MPI_MAX);
    if (rank == 0) {
        printf("peaks %.1f %.0f\n", peaks[0], peaks[1]);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
