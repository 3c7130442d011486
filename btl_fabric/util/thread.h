/* SPDX-License-Identifier: BSD-3-Clause */
/* Every thread of the plugin is started here, so that it disturbs the program little. */
#ifndef FAB_THREAD_H
#define FAB_THREAD_H

#include <pthread.h>

/*
 * The thread gets a small stack, whatever `ulimit -s` says. It receives none of the program's
 * signals, and has floating-point traps disabled. Returns 0, or a negative errno.
 */
int fab_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/*
 * Requests short time slices for the calling thread. From Linux 6.12 on, the thread then preempts a
 * computing thread as soon as it wakes.
 */
void fab_thread_ask_for_short_slices(void);

#endif
