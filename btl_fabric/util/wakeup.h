/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Lets one thread sleep until another wakes it. A semaphore would do, except that glibc 2.28 can
 * time a wait on a semaphore only by the wall clock.
 */
#ifndef FAB_WAKEUP_H
#define FAB_WAKEUP_H

#include <pthread.h>
#include <stdbool.h>

#include "btl_fabric/util/basics.h"

struct fab_wakeup {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_posted;
};

void fab_wakeup_init(struct fab_wakeup *wakeup);
void fab_wakeup_post(struct fab_wakeup *wakeup);

/* Returns once the wakeup has been posted, or after `timeout`. Several posts count as one. */
void fab_wakeup_wait(struct fab_wakeup *wakeup, fab_time timeout);

#endif
