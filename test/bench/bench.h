/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Declarations that the benchmark's measures share. Every measure runs on all of the job's ranks. A
 * "window" of messages is, as in the OSU benchmarks, a group that is started at once.
 */
#ifndef BENCH_H
#define BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    WINDOW = 64,
    PATHS = 2
};
#define MEGA 1e6

/* Carries messages to the other rank. Each call moves `count` of them and waits for them all. */
struct channel {
    void (*send)(const void *buffer, size_t bytes, int count);
    void (*receive)(void *buffer, size_t bytes, int count);
    void (*close)(void);
};

const struct channel *mpi_channel(void);
const struct channel *socket_channel(void);
const struct channel *provider_channel(const char *provider);

enum flavor {
    ALLOCATED,
    CREATED
};

/* One measure at one size. */
struct trial {
    const char *name;
    const struct channel *channel;
    size_t bytes;
    double seconds;
    char *out, *in;   /* twice `bytes` long, for strided layouts; `out` holds this rank's pattern */
    uint64_t payload; /* the bytes that this rank has given to the transport */
    MPI_Comm timers;  /* the ranks that call time_repetitions */
    enum flavor flavor; /* of an MPI window */
    void *state;        /* private to the measure */
};

extern int rank, peer;

/* trial.c */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
double now(void);
int rank_count(void);
int window_within(size_t budget, size_t bytes); /* from 1 to WINDOW messages */
double percentile(double *samples, size_t count, int percent);
double link_statistic(const char *name); /* of this host's eth0, such as "tx_bytes" */
void stop_until_next_turn(void);
void fill_pattern(char *buffer, size_t bytes);
void check_pattern(const char *buffer, size_t offset, size_t bytes);
void report(const struct trial *trial, const char *figure, double value);

/* Calls `repeat` for about trial->seconds. Returns, on rank 0, the time of one repetition. */
double time_repetitions(struct trial *trial, void (*repeat)(struct trial *trial, long times));

/* counters.c: the bytes that the plugin has sent on a path, or 0 when the counters are closed. */
extern const char *const paths[PATHS];
void counters_open(void);
void counters_close(void);
uint64_t counted_bytes(size_t path);

/* The measures. Each reports a figure called "value". */
void measure_latency(struct trial *trial);        /* microseconds, one way */
void measure_rate(struct trial *trial);           /* million messages a second */
void measure_bandwidth(struct trial *trial);      /* MB/s */
void measure_both_ways(struct trial *trial);      /* MB/s */
void measure_strided_fine(struct trial *trial);   /* MB/s */
void measure_strided_coarse(struct trial *trial); /* MB/s */
void measure_thread_rate(struct trial *trial);    /* million messages a second */
void measure_tail_send(struct trial *trial);      /* microseconds; also "p90" */
void measure_tail_isend(struct trial *trial);     /* microseconds; also "p90" */
void measure_put_flush(struct trial *trial);      /* microseconds */
void measure_put_rate(struct trial *trial);       /* million puts a second */
void measure_fetch_add(struct trial *trial);      /* microseconds */
void measure_allreduce(struct trial *trial);      /* microseconds */
void measure_alltoall(struct trial *trial);       /* microseconds */
void measure_broadcast(struct trial *trial);      /* microseconds */
void measure_crowd(struct trial *trial);          /* microseconds, on any number of ranks */
void measure_solver(struct trial *trial);         /* microseconds a step, as are the next four */
void measure_request(struct trial *trial);
void measure_hand_out(struct trial *trial);
void measure_bursts(struct trial *trial);
void measure_halo(struct trial *trial);
void measure_mean_round_trip(struct trial *trial); /* microseconds */
void measure_stream(struct trial *trial);          /* MB/s */
void measure_stream_windows(struct trial *trial);  /* MB/s */
void measure_transfer(struct trial *trial);        /* Mbit/s; also "second" */
void measure_busy_peers(struct trial *trial);      /* milliseconds, on three ranks or more */
void measure_busy_target(struct trial *trial);     /* milliseconds; also "none", "some", "many" */
void measure_first_alltoall(struct trial *trial);  /* milliseconds, any job size; also "second" */
void measure_first_sends(struct trial *trial);     /* milliseconds, on any number of ranks */
void measure_incast(struct trial *trial);          /* milliseconds, on any number of ranks */
void measure_reduce(struct trial *trial);          /* milliseconds, on any number of ranks */
void measure_long_step(struct trial *trial);       /* MB on the link for a step */
void measure_run_ahead(struct trial *trial);       /* the receiver's peak, in MiB */
void measure_blocked_cpu(struct trial *trial);     /* percent of a core */
void measure_idle_cpu(struct trial *trial);        /* percent of a core */
void measure_wake_up(struct trial *trial);         /* microseconds */
void measure_collective_wake_up(struct trial *trial); /* microseconds */
void measure_test_loop(struct trial *trial);          /* microseconds */
void measure_iprobe_loop(struct trial *trial);        /* microseconds */
void measure_overlap(struct trial *trial);            /* percent of the message */
void measure_memory(struct trial *trial); /* MiB, on any number of ranks; also other figures */
void measure_message_cost(struct trial *trial); /* messages counted */
void measure_batched_cost(struct trial *trial); /* messages counted */
void measure_idle_cost(struct trial *trial);    /* calls counted */

/* cluster.c, for all measures named cluster-*: microseconds; also "rate", "link" and "packets" */
void measure_on_cluster(struct trial *trial);

/* one_sided.c. The figures are in microseconds, except the last, which is in percent of a core. */
void measure_get_flush(struct trial *trial);
void measure_compare_swap(struct trial *trial);
void measure_accumulate(struct trial *trial);
void measure_accumulate_strided(struct trial *trial);
void measure_lock_put(struct trial *trial);
void measure_computing_target(struct trial *trial);
void measure_computing_loss(struct trial *trial);

#endif
