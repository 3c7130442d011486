/* SPDX-License-Identifier: BSD-3-Clause */
/* What the transport counts. The names become MPI_T variables and lines of the report. */
#ifndef FAB_COUNTERS_H
#define FAB_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

enum fab_path {
    FAB_PATH_SELF,
    FAB_PATH_SHM,
    FAB_PATH_NETWORK,
    FAB_PATH_COUNT
};

enum fab_method {
    FAB_IMMEDIATE,
    FAB_BATCHED,
    FAB_ZERO_COPY,
    FAB_BY_PUT,
    FAB_BY_GET,
    FAB_BY_ATOMIC,
    FAB_RECEIVED,
    FAB_METHOD_COUNT,
};

enum fab_event {
    FAB_LINKS_OPENED,
    FAB_LINKS_ACCEPTED,
    FAB_CONNECTS_CROSSED,
    FAB_CALLERS_REFUSED,
    FAB_LINKS_LOST,
    FAB_PACKETS_SENT,
    FAB_PACKETS_RESENT,
    FAB_ACKS_SENT,
    FAB_TIMER_FLUSHES,
    FAB_CREDIT_STALLS,
    FAB_POST_RETRIES,
    FAB_RDMA_POSTS,
    FAB_DATAGRAMS_SENT,
    FAB_DATAGRAMS_RESENT,
    FAB_PUSHES,
    FAB_PUSHES_DROPPED,
    FAB_WINDOWS_OPENED,
    FAB_EVENT_COUNT,
};

struct fab_traffic {
    uint64_t messages;
    uint64_t bytes;
};

struct fab_counters {
    struct fab_traffic traffic[FAB_PATH_COUNT][FAB_METHOD_COUNT];
    uint64_t events[FAB_EVENT_COUNT];
};

struct fab_label {
    const char *name;
    const char *help;
};

extern const struct fab_label fab_path_labels[FAB_PATH_COUNT];
extern const struct fab_label fab_method_labels[FAB_METHOD_COUNT];
extern const struct fab_label fab_event_labels[FAB_EVENT_COUNT];

static inline void fab_count(struct fab_counters *counters, enum fab_path path,
                             enum fab_method method, size_t bytes)
{
    counters->traffic[path][method].messages++;
    counters->traffic[path][method].bytes += bytes;
}

#endif
