/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The status that a rank reports about itself, and a job as the list of its ranks' statuses.
 * docs/report-file.md describes each field. Times are in milliseconds, unless their names say
 * otherwise.
 */
#ifndef FAB_STATUS_H
#define FAB_STATUS_H

#include "btl_fabric/common/status.h"

enum {
    FAB_JOB_SIZE_MAX = 1 << 16,
    FAB_SIZE_CLASSES = 32,
    FAB_MOMENTS_MAX = 512,
    FAB_OBJECTS_REPORTED = 8,
    FAB_SITES_REPORTED = 20,
    FAB_FRAMES_REPORTED = 16,
    FAB_ENVELOPES_REPORTED = 16,
};

/* What came of asking a rank. */
enum fab_reply {
    FAB_REPLY_UNASKED, /* its address is not known, or there was no time */
    FAB_REPLY_ANSWERED,
    FAB_REPLY_STOPPED, /* its host received the question, but the process did not answer */
    FAB_REPLY_DEAD,    /* its host says that nothing listens */
    FAB_REPLY_UNREACHABLE,
    FAB_REPLY_COUNT
};

/* The program's executable, or one of its shared libraries. */
struct fab_object {
    char path[256];
    char build_id[48]; /* in hexadecimal; empty if it has none */
};

/* An instruction of the program. */
struct fab_location {
    uint64_t object;           /* 1 for the first of the rank's `objects`; 0 if it is not known */
    uint64_t offset;           /* the address within that file, before relocation */
    char place[FAB_NAME_SIZE]; /* such as "solve+0x5c"; the doctor turns it into "heat.c:35" */
};

/* An MPI function, and the place in the program that calls it. */
struct fab_call_site {
    char call[40]; /* such as "MPI_Recv"; empty if the rank has not been seen in MPI */
    struct fab_location caller;
    uint64_t time;
};

/*
 * Special values in an envelope, beyond any real rank or tag. FAB_ANY stands for MPI_ANY_SOURCE in
 * `peer`, and for MPI_ANY_TAG in `tag`. FAB_OF_ANOTHER_JOB occurs only in `peer` and
 * FAB_OF_A_COLLECTIVE only in `tag`, so those two can share a value.
 */
#define FAB_ANY (UINT64_C(1) << 32)
#define FAB_OF_ANOTHER_JOB (FAB_ANY + 1)
#define FAB_OF_A_COLLECTIVE (FAB_ANY + 1)

/* A receive that no message has matched, or a message that has come and matches no receive. */
struct fab_envelope {
    uint64_t has_arrived;  /* 1 for a message */
    uint64_t holds_sender; /* 1 for a message whose send cannot complete until it is received */
    uint64_t peer;         /* the source, by its rank in the job */
    uint64_t tag;
    uint64_t communicator; /* equal among one rank's envelopes on the same communicator */
};

struct fab_queues {
    uint64_t are_known;
    uint64_t untold; /* envelopes for which there was no room */
    size_t count;
    struct fab_envelope envelopes[FAB_ENVELOPES_REPORTED];
};

struct fab_status {
    uint64_t rank;
    enum fab_reply reply; /* unless ANSWERED, the other fields are from the last answer, if any */
    char host[FAB_NAME_SIZE];
    uint64_t pid;
    uint64_t unseen_peers;
    uint64_t interfaces;

    uint64_t elapsed;
    uint64_t inside;
    uint64_t away_for;
    uint64_t waiting_for;
    uint64_t quiet_for;
    uint64_t idle_for;
    uint64_t in_call_for;
    uint64_t locked_for;
    uint64_t moves;
    uint64_t threads_may_wake;
    uint64_t starting;
    uint64_t finalizing;
    uint64_t ending;
    uint64_t stall_reported;

    uint64_t message_sizes[FAB_SIZE_CLASSES];
    uint64_t transfer_sizes[FAB_SIZE_CLASSES];
    struct fab_transport_status fabric;
    struct fab_queues queues;

    struct fab_call_site last_seen;
    size_t frame_count;
    struct fab_location
        stack[FAB_FRAMES_REPORTED]; /* from last_seen.caller outwards, if asked for */
    size_t site_count;
    struct fab_call_site sites[FAB_SITES_REPORTED]; /* where its time in MPI went */
    size_t object_count;
    struct fab_object objects[FAB_OBJECTS_REPORTED];
};

/* Sums over the ranks, from their start to the time `at`. */
struct fab_moment {
    uint64_t at;
    uint64_t elapsed;
    uint64_t inside;
    uint64_t bytes;
    uint64_t resent; /* packets and segments */
};

struct fab_job {
    uint64_t id;
    uint64_t size;
    char program[FAB_NAME_SIZE];
    char scheduler_job[FAB_NAME_SIZE];
    uint64_t started; /* in seconds since 1970 */
    uint64_t ended;   /* 1 once it has reached MPI_Finalize */
    bool cut_short;   /* the report file ended early or was damaged, so ranks may be missing */
    size_t moment_count;
    struct fab_moment moments[FAB_MOMENTS_MAX];
    struct fab_status ranks[];
};

/* Returns a job that the caller must free, or NULL. */
struct fab_job *fab_job_create(size_t size);

/* Class N holds the lengths from 2^(N-1) to 2^N - 1. The last class also holds all longer ones. */
static inline size_t fab_size_class(uint64_t length)
{
    return length == 0 ? 0 : fab_min(64 - (size_t) __builtin_clzll(length), FAB_SIZE_CLASSES - 1);
}

#endif
