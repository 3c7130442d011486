/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Waits for a timeout, a wake, or any mix of completion queues, event queues and plain descriptors.
 * A "wake" is a call of fab_waiter_wake, and a "source" is a queue or descriptor that was added.
 *
 * A waiter has no lock. The caller serializes add and arm, with the lock under which it
 * calls libfabric. Sleep and wake touch only the kernel, and are safe from any thread at any time,
 * as is all use of a waiter to which nothing was ever added.
 *
 * Some queues have no descriptor, and some descriptors miss work (rxm's over net, and rxd's). So
 * keep each sleep short, and read every queue after it. Errors are negative libfabric codes.
 */
#ifndef FAB_WAITER_H
#define FAB_WAITER_H

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include "btl_fabric/util/mutex.h"

/* What a provider's queues do that libfabric gives no way to ask about. */
enum fab_wait_quirk {
    /*
     * A read of zero entries (a peek) makes progress on the queue, and tells whether it has
     * entries. Such a queue is reported as ready only when it has some; any other queue is reported
     * whenever it might have.
     */
    FAB_WAIT_PEEKS = 1 << 0,
    /* fi_trywait leaves the descriptor readable. Only fab_waitable_open_* can work round that. */
    FAB_WAIT_STAYS_READABLE = 1 << 1,
};

/* A queue that can be waited for. */
struct fab_waitable {
    struct fid_fabric *fabric;
    unsigned quirks;
    bool wants_descriptor; /* which makes each completion more expensive */
    struct fid *queue;
    struct fid_wait *wait_set; /* only with FAB_WAIT_STAYS_READABLE */
};

/*
 * These open the queue, with a wait descriptor if one is wanted and the provider offers it. The
 * caller sets the first three fields, and zeroes the others. The wait fields of `attr` are ignored.
 */
int fab_waitable_open_cq(struct fab_waitable *waitable, struct fid_domain *domain,
                         struct fi_cq_attr attr, struct fid_cq **cq);
int fab_waitable_open_eq(struct fab_waitable *waitable, struct fi_eq_attr attr, struct fid_eq **eq);

/* Closes the queue and the wait set, if they are open. */
int fab_waitable_close(struct fab_waitable *waitable);

struct fab_waiter;

int fab_waiter_open(struct fab_waiter **waiter);
void fab_waiter_close(struct fab_waiter *waiter);

/* A plain descriptor is ready while it is readable, or has hung up. */
int fab_waiter_add_fd(struct fab_waiter *waiter, int fd, void *context);
int fab_waiter_add_queue(struct fab_waiter *waiter, const struct fab_waitable *waitable,
                         void *context);

/*
 * Stores the contexts of up to `capacity` ready sources and returns their number. It never blocks
 * and consumes no entry. Only after it returns 0 is it safe to sleep.
 */
int fab_waiter_arm(struct fab_waiter *waiter, void **ready, size_t capacity);

/* Returns 0 when it is time to arm again, -FI_ETIMEDOUT, or -FI_ECANCELED for a wake. */
int fab_waiter_sleep(struct fab_waiter *waiter, fab_time timeout);

/*
 * Arms and sleeps until a source is ready. Returns the number of contexts stored, -FI_ETIMEDOUT or
 * -FI_ECANCELED. `held` is NULL, or a mutex that the caller holds and that is released for sleep.
 */
int fab_waiter_wait(struct fab_waiter *waiter, struct fab_mutex *held, fab_time timeout,
                    void **ready, size_t capacity);

/*
 * Ends one current sleep, or the next sleep if no thread is sleeping. Until then, further wakes are
 * merged and cost no system call.
 */
void fab_waiter_wake(struct fab_waiter *waiter);

/*
 * A descriptor for an outer event loop, readable whenever a sleep would end. The loop must then
 * call fab_waiter_wait with a timeout of 0, and serve what is ready, until it gets -FI_ETIMEDOUT.
 */
int fab_waiter_fd(const struct fab_waiter *waiter);

#endif
