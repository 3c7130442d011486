/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in for a header that Open MPI 5 does not install: how a thread yields. */

#ifndef FAB_FALLBACK_THREADS_H
#define FAB_FALLBACK_THREADS_H

#include <pthread.h>
#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
