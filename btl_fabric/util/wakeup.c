/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements struct fab_wakeup as a flag and a condition variable on the monotonic clock. */
#include "btl_fabric/util/wakeup.h"

void fab_wakeup_init(struct fab_wakeup *wakeup)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&wakeup->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&wakeup->lock, NULL);
    wakeup->is_posted = false;
}

void fab_wakeup_post(struct fab_wakeup *wakeup)
{
    pthread_mutex_lock(&wakeup->lock);
    wakeup->is_posted = true;
    pthread_cond_signal(&wakeup->changed);
    pthread_mutex_unlock(&wakeup->lock);
}

void fab_wakeup_wait(struct fab_wakeup *wakeup, fab_time timeout)
{
    struct timespec deadline = fab_timespec(fab_now() + timeout);

    pthread_mutex_lock(&wakeup->lock);
    while (!wakeup->is_posted
           && pthread_cond_timedwait(&wakeup->changed, &wakeup->lock, &deadline) == 0) {
    }
    wakeup->is_posted = false;
    pthread_mutex_unlock(&wakeup->lock);
}
