/* SPDX-License-Identifier: BSD-3-Clause */
/* A deliberate data race, to show that ThreadSanitizer's reports reach the runner. */
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

static volatile long unguarded;
static atomic_bool written;

static void *write_first(void *unused)
{
    unguarded = 1;
    atomic_store_explicit(&written, 1, memory_order_relaxed);
    return unused;
}

int main(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, write_first, NULL) != 0) {
        return 1;
    }
    /*
     * Wait for the other write, because the sanitizer can miss two writes at the same instant. The
     * flag is relaxed, so the writes still count as a race.
     */
    while (!atomic_load_explicit(&written, memory_order_relaxed)) {
    }
    unguarded = 2;
    return pthread_join(thread, NULL);
}
