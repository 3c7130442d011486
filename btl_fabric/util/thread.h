/* SPDX-License-Identifier: BSD-3-Clause */
/* The one way in which the plugin starts a thread, so that each takes little from the program. */
#ifndef FAB_THREAD_H
#define FAB_THREAD_H

#include <pthread.h>

/*
 * The thread gets a small stack, whatever `ulimit -s` says. It takes none of the program's signals,
 * and no floating-point trap. Returns 0, or a negative errno.
 */
int fab_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* From Linux 6.12 on, the calling thread then preempts a computing one as soon as it wakes. */
void fab_thread_ask_for_short_slices(void);

#endif
