/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Under MPI_THREAD_MULTIPLE, a rank is not stuck just because one of its threads waits in MPI:
 * another may yet send the message. This finds out from /proc what the other threads do.
 */
#ifndef FAB_THREADS_H
#define FAB_THREADS_H

#include <stdbool.h>
#include <sys/types.h>

#include "btl_fabric/util/basics.h"

enum {
    FAB_THREAD_IDS_MAX = 16
};

/* In order of increasing activity. */
enum fab_other_threads {
    FAB_THREADS_PARKED, /* only another thread of the process can wake them */
    FAB_THREADS_MAY_WAKE,
    FAB_THREADS_COMPUTE
};

/* A zeroed structure is ready for use. */
struct fab_threads {
    pid_t of_mpi[FAB_THREAD_IDS_MAX]; /* threads that existed when MPI started, and may be MPI's */
    pid_t in_mpi[FAB_THREAD_IDS_MAX]; /* the threads that took the latest samples */
    size_t samples;
    bool idle_threads_spin; /* OpenMP's idle threads spin, so a running thread may be idle */
    fab_time parked_time;   /* the other threads' total processor time at the last look */
};

/* Call this at the end of MPI_Init, when the launcher's and MPI's own threads have been started. */
void fab_threads_note_start(struct fab_threads *threads);

void fab_threads_note_sample(struct fab_threads *threads, pid_t thread);

enum fab_other_threads fab_threads_look(struct fab_threads *threads);

#endif
