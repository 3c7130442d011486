/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The benchmark's MPI program. For each MEASURE[:BYTES], rank 0 prints "begin NAME", lines of
 * "figure NAME FIGURE NUMBER", and, once the data has been checked, "end NAME". With --take-turns,
 * the ranks stop themselves before each measure and after the last, until they get SIGCONT.
 */
#include "test/bench/bench.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_BYTES = 8,
    MOST_BYTES = 256 << 20,
    MOST_SECONDS = 600,
    GRACE_SECONDS = 15
};

static const char usage[] = "usage, on two ranks: bench [--seconds S] [--threads] [--counters] "
                            "[--take-turns] [--bare socket|PROVIDER] MEASURE[:BYTES[k|m]]...";

static double start_up_seconds;

static void measure_start_up(struct trial *trial)
{
    report(trial, "value", start_up_seconds * 1e3);
}

enum setting {
    PAIR,        /* two ranks, over MPI */
    ANY_CHANNEL, /* two ranks, also without MPI */
    MORE_RANKS
};

static const struct measure {
    const char *name;
    void (*run)(struct trial *trial);
    enum setting setting;
    enum flavor flavor;
} measures[] = {
    {"latency", measure_latency, .setting = ANY_CHANNEL},
    {"rate", measure_rate, .setting = ANY_CHANNEL},
    {"bandwidth", measure_bandwidth, .setting = ANY_CHANNEL},
    {"both-ways", measure_both_ways, .setting = PAIR},
    {"strided-fine", measure_strided_fine, .setting = PAIR},
    {"strided-coarse", measure_strided_coarse, .setting = PAIR},
    {"thread-rate", measure_thread_rate, .setting = PAIR},
    {"tail-send", measure_tail_send, .setting = PAIR},
    {"tail-isend", measure_tail_isend, .setting = PAIR},
    {"put-flush", measure_put_flush, .setting = PAIR},
    {"put-rate", measure_put_rate, .setting = PAIR},
    {"fetch-add", measure_fetch_add, .setting = PAIR},
    {"get-flush", measure_get_flush, .setting = PAIR},
    {"compare-swap", measure_compare_swap, .setting = PAIR},
    {"accumulate", measure_accumulate, .setting = PAIR},
    {"accumulate-strided", measure_accumulate_strided, .setting = PAIR},
    {"lock-put", measure_lock_put, .setting = PAIR},
    {"computing-target", measure_computing_target, .setting = MORE_RANKS},
    {"allocated-get", measure_get_flush, MORE_RANKS, ALLOCATED},
    {"allocated-put", measure_put_flush, MORE_RANKS, ALLOCATED},
    {"allocated-accumulate", measure_accumulate, MORE_RANKS, ALLOCATED},
    {"allocated-fetch-add", measure_fetch_add, MORE_RANKS, ALLOCATED},
    {"created-get", measure_get_flush, MORE_RANKS, CREATED},
    {"created-put", measure_put_flush, MORE_RANKS, CREATED},
    {"created-accumulate", measure_accumulate, MORE_RANKS, CREATED},
    {"created-fetch-add", measure_fetch_add, MORE_RANKS, CREATED},
    {"computing-loss", measure_computing_loss, .setting = PAIR},
    {"allreduce", measure_allreduce, .setting = PAIR},
    {"alltoall", measure_alltoall, .setting = PAIR},
    {"broadcast", measure_broadcast, .setting = PAIR},
    {"crowd", measure_crowd, .setting = MORE_RANKS},
    {"cluster-barrier", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-bcast", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-ibcast", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-reduce", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-allreduce", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-iallreduce", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-reduce-scatter", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-allgather", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-alltoall", measure_on_cluster, .setting = MORE_RANKS},
    {"cluster-split", measure_on_cluster, .setting = MORE_RANKS},
    {"solver", measure_solver, .setting = PAIR},
    {"request", measure_request, .setting = PAIR},
    {"hand-out", measure_hand_out, .setting = PAIR},
    {"bursts", measure_bursts, .setting = PAIR},
    {"halo", measure_halo, .setting = PAIR},
    {"mean-round-trip", measure_mean_round_trip, .setting = PAIR},
    {"stream", measure_stream, .setting = PAIR},
    {"stream-windows", measure_stream_windows, .setting = PAIR},
    {"transfer", measure_transfer, .setting = PAIR},
    {"busy-peers", measure_busy_peers, .setting = MORE_RANKS},
    {"busy-target", measure_busy_target, .setting = MORE_RANKS},
    {"first-alltoall", measure_first_alltoall, .setting = MORE_RANKS},
    {"first-sends", measure_first_sends, .setting = MORE_RANKS},
    {"incast", measure_incast, .setting = MORE_RANKS},
    {"reduce", measure_reduce, .setting = MORE_RANKS},
    {"long-step", measure_long_step, .setting = PAIR},
    {"run-ahead", measure_run_ahead, .setting = PAIR},
    {"blocked-cpu", measure_blocked_cpu, .setting = MORE_RANKS},
    {"idle-cpu", measure_idle_cpu, .setting = PAIR},
    {"wake-up", measure_wake_up, .setting = MORE_RANKS},
    {"collective-wake-up", measure_collective_wake_up, .setting = PAIR},
    {"test-loop", measure_test_loop, .setting = PAIR},
    {"iprobe-loop", measure_iprobe_loop, .setting = PAIR},
    {"overlap", measure_overlap, .setting = PAIR},
    {"start-up", measure_start_up, .setting = PAIR},
    {"memory", measure_memory, .setting = MORE_RANKS},
    {"message-cost", measure_message_cost, .setting = PAIR},
    {"batched-cost", measure_batched_cost, .setting = PAIR},
    {"idle-cost", measure_idle_cost, .setting = PAIR},
};

static struct {
    double seconds;
    bool threads;
    bool counters;
    bool take_turns;
    const char *bare;
} options = {.seconds = 0.2};

static void parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"seconds", required_argument, NULL, 's'}, {"threads", no_argument, NULL, 't'},
        {"counters", no_argument, NULL, 'c'},      {"take-turns", no_argument, NULL, 'w'},
        {"bare", required_argument, NULL, 'b'},    {0}};
    char *end = NULL;

    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 's':
            options.seconds = strtod(optarg, &end);
            if (*end || !(options.seconds > 0 && options.seconds <= MOST_SECONDS)) {
                fail("--seconds: \"%s\" is not above 0 and at most %d", optarg, MOST_SECONDS);
            }
            break;
        case 't':
            options.threads = true;
            break;
        case 'c':
            options.counters = true;
            break;
        case 'w':
            options.take_turns = true;
            break;
        case 'b':
            options.bare = optarg;
            break;
        default:
            fail("%s", usage);
        }
    }
}

static const struct measure *find_measure(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(measures); i++) {
        size_t length = strlen(measures[i].name);

        if (strcspn(name, ":") == length && strncmp(name, measures[i].name, length) == 0) {
            if (options.bare && measures[i].setting != ANY_CHANNEL) {
                fail("%s needs MPI", measures[i].name);
            }
            return &measures[i];
        }
    }
    fail("\"%s\" is not a known measure", name);
}

static size_t parse_size(const char *text)
{
    char *end = NULL;
    size_t number = strtoul(text, &end, 10);
    int shift = strcmp(end, "k") == 0 ? 10 : strcmp(end, "m") == 0 ? 20 : 0;

    if ((*end && !shift) || number == 0 || number > (size_t) MOST_BYTES >> shift) {
        fail("\"%s\" is not a size from 1 to %dm", text, MOST_BYTES >> 20);
    }
    return number << shift;
}

static char *allocate(size_t bytes)
{
    void *buffer = NULL;

    if (posix_memalign(&buffer, (size_t) sysconf(_SC_PAGESIZE), bytes) != 0) {
        fail("out of memory");
    }
    return memset(buffer, 0, bytes);
}

static void on_alarm(int number)
{
    static const char message[] = "bench: hangs\n";

    (void) number;
    (void) !write(STDERR_FILENO, message, sizeof(message) - 1);
    _Exit(EXIT_FAILURE);
}

static void restart_watchdog(void)
{
    const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");

    signal(SIGALRM, on_alarm);
    alarm(GRACE_SECONDS + (unsigned) (40 * options.seconds + (ranks ? strtod(ranks, NULL) : 0)));
}

static void await_turn(void)
{
    if (options.take_turns) {
        stop_until_next_turn();
    }
    restart_watchdog();
}

static void announce(const char *event, const char *name)
{
    if (rank == 0) {
        printf("%s %s\n", event, name);
        fflush(stdout);
    }
}

static void report_sum(const struct trial *trial, const char *figure, uint64_t mine)
{
    uint64_t sum = 0;

    MPI_Reduce(&mine, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    report(trial, figure, (double) sum);
}

static void run_trial(const char *name, const struct channel *channel)
{
    const struct measure *measure = find_measure(name);
    struct trial trial = {.name = name,
                          .channel = channel,
                          .seconds = options.seconds,
                          .timers = MPI_COMM_WORLD,
                          .flavor = measure->flavor};
    const char *colon = strchr(name, ':');
    uint64_t before[COUNT_OF(paths)];

    if (rank_count() != 2 && measure->setting != MORE_RANKS) {
        fail("%s needs two ranks", measure->name);
    }
    await_turn();
    announce("begin", name);
    trial.bytes = colon ? parse_size(colon + 1) : DEFAULT_BYTES;
    trial.out = allocate(2 * trial.bytes);
    trial.in = allocate(2 * trial.bytes);
    fill_pattern(trial.out, 2 * trial.bytes);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        before[i] = counted_bytes(i);
    }

    measure->run(&trial);

    report_sum(&trial, "payload", trial.payload);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        report_sum(&trial, paths[i], counted_bytes(i) - before[i]);
    }
    announce("end", name);
    free(trial.out);
    free(trial.in);
}

static const struct channel *open_channel(void)
{
    if (!options.bare) {
        return mpi_channel();
    }
    return strcmp(options.bare, "socket") == 0 ? socket_channel() : provider_channel(options.bare);
}

int main(int argc, char **argv)
{
    int level = 0;

    parse_options(argc, argv);
    restart_watchdog();
    start_up_seconds = -now();
    MPI_Init_thread(NULL, NULL, options.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    start_up_seconds += now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (optind == argc) {
        fail("%s", usage);
    }
    peer = 1 - rank;
    if (options.counters) {
        counters_open();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const struct channel *channel = open_channel();

    for (int i = optind; i < argc; i++) {
        run_trial(argv[i], channel);
    }

    await_turn();
    MPI_Barrier(MPI_COMM_WORLD);
    if (channel->close) {
        channel->close();
    }
    counters_close();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
