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

/* The liveliest comes last. */
enum fab_other_threads {
    FAB_THREADS_PARKED, /* only another thread of the process can wake them */
    FAB_THREADS_MAY_WAKE,
    FAB_THREADS_COMPUTE
};

/* All zeroes is ready for use. */
struct fab_threads {
    pid_t of_mpi[FAB_THREAD_IDS_MAX]; /* these were there when MPI started, and may be its own */
    pid_t in_mpi[FAB_THREAD_IDS_MAX]; /* these took the latest samples */
    size_t samples;
    bool idle_threads_spin; /* OpenMP's, so a thread that runs need not be computing */
    fab_time parked_time;   /* the processor time of the parked threads, at the last look */
};

/* For the end of MPI_Init, when the launcher's and Open MPI's own threads are there. */
void fab_threads_note_start(struct fab_threads *threads);

void fab_threads_note_sample(struct fab_threads *threads, pid_t thread);

enum fab_other_threads fab_threads_look(struct fab_threads *threads);

#endif
