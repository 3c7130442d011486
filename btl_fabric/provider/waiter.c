/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the waiter as one epoll set: every source's descriptor, and an eventfd for wakes. */
#include "btl_fabric/provider/waiter.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/list.h"

/* epoll reports ready descriptors in rotation, so any beyond this number are seen next time. */
enum {
    EVENTS_PER_ARM = 64
};

struct source {
    struct fab_list link;
    struct fab_waitable waitable; /* all zeroes for a plain descriptor */
    void *context;
    int fd;     /* -1 for a queue that has none */
    bool ready; /* as of the latest fab_waiter_arm */
};

struct fab_waiter {
    int epoll_fd;
    int wake_fd;
    atomic_bool wake_pending;
    struct fab_list sources;
};

/*
 * With FAB_WAIT_STAYS_READABLE, fi_trywait does not clear the descriptor. fi_wait with a zero
 * timeout does, but works only on a wait set, so open one. fi_cq_sread would also clear the
 * descriptor, but blocks for a millisecond to do so. The wait-set calls go through the ops tables
 * because libfabric 2 deprecates their wrappers.
 */
static int choose_wait_object(struct fab_waitable *waitable, enum fi_wait_obj *object)
{
    struct fi_wait_attr attr = {.wait_obj = FI_WAIT_FD};

    if (!waitable->wants_descriptor || !(waitable->quirks & FAB_WAIT_STAYS_READABLE)) {
        *object = waitable->wants_descriptor ? FI_WAIT_FD : FI_WAIT_NONE;
        return 0;
    }
    *object = FI_WAIT_SET;
    return waitable->fabric->ops->wait_open(waitable->fabric, &attr, &waitable->wait_set);
}

int fab_waitable_open_cq(struct fab_waitable *waitable, struct fid_domain *domain,
                         struct fi_cq_attr attr, struct fid_cq **cq)
{
    int status = choose_wait_object(waitable, &attr.wait_obj);

    attr.wait_cond = FI_CQ_COND_NONE;
    attr.wait_set = waitable->wait_set;
    if (status != 0 || fi_cq_open(domain, &attr, cq, NULL) != 0) {
        fab_waitable_close(waitable);
        attr.wait_obj = FI_WAIT_NONE;
        attr.wait_set = NULL;
        status = fi_cq_open(domain, &attr, cq, NULL);
    }
    waitable->queue = status == 0 ? &(*cq)->fid : NULL;
    return status;
}

int fab_waitable_open_eq(struct fab_waitable *waitable, struct fi_eq_attr attr, struct fid_eq **eq)
{
    int status = choose_wait_object(waitable, &attr.wait_obj);

    attr.wait_set = waitable->wait_set;
    if (status != 0 || fi_eq_open(waitable->fabric, &attr, eq, NULL) != 0) {
        fab_waitable_close(waitable);
        attr.wait_obj = FI_WAIT_NONE;
        attr.wait_set = NULL;
        status = fi_eq_open(waitable->fabric, &attr, eq, NULL);
    }
    waitable->queue = status == 0 ? &(*eq)->fid : NULL;
    return status;
}

int fab_waitable_close(struct fab_waitable *waitable)
{
    int status = waitable->queue != NULL ? fi_close(waitable->queue) : 0;

    if (status != 0) {
        return status;
    }
    waitable->queue = NULL;
    if (waitable->wait_set != NULL) {
        status = fi_close(&waitable->wait_set->fid);
        waitable->wait_set = NULL;
    }
    return status;
}

static int watch(const struct fab_waiter *waiter, int fd, struct source *source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};

    return epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0 ? 0 : -errno;
}

int fab_waiter_open(struct fab_waiter **waiter)
{
    struct fab_waiter *opened = calloc(1, sizeof(*opened));
    int status;

    if (opened == NULL) {
        return -FI_ENOMEM;
    }
    fab_list_init(&opened->sources);
    opened->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    opened->wake_fd = opened->epoll_fd >= 0 ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    status = opened->wake_fd >= 0 ? watch(opened, opened->wake_fd, NULL) : -errno;
    if (status != 0) {
        fab_waiter_close(opened);
        return status;
    }
    *waiter = opened;
    return 0;
}

void fab_waiter_close(struct fab_waiter *waiter)
{
    close(waiter->epoll_fd);
    close(waiter->wake_fd);
    FAB_LIST_EACH (entry, &waiter->sources) {
        free(FAB_CONTAINER(entry, struct source, link));
    }
    free(waiter);
}

int fab_waiter_fd(const struct fab_waiter *waiter)
{
    return waiter->epoll_fd;
}

static int add(struct fab_waiter *waiter, struct source wanted)
{
    struct source *source = malloc(sizeof(*source));

    if (source == NULL) {
        return -FI_ENOMEM;
    }
    *source = wanted;
    int status = source->fd >= 0 ? watch(waiter, source->fd, source) : 0;
    if (status != 0) {
        free(source);
        return status;
    }
    fab_list_append(&waiter->sources, &source->link);
    return 0;
}

int fab_waiter_add_fd(struct fab_waiter *waiter, int fd, void *context)
{
    return fd < 0 ? -FI_EBADF : add(waiter, (struct source){.fd = fd, .context = context});
}

int fab_waiter_add_queue(struct fab_waiter *waiter, const struct fab_waitable *waitable,
                         void *context)
{
    struct source source = {.waitable = *waitable, .context = context};
    struct fid *queue = waitable->queue;

    FAB_ASSERT(queue->fclass == FI_CLASS_CQ || queue->fclass == FI_CLASS_EQ);
    /* A descriptor that cannot be cleared would turn every sleep into a spin. */
    bool unusable = (waitable->quirks & FAB_WAIT_STAYS_READABLE) && waitable->wait_set == NULL;
    struct fid *owner = waitable->wait_set != NULL ? &waitable->wait_set->fid : queue;
    if (unusable || fi_control(owner, FI_GETWAIT, &source.fd) != 0) {
        source.fd = -1;
    }
    return add(waiter, source);
}

static bool peeks(const struct source *source)
{
    return source->waitable.quirks & FAB_WAIT_PEEKS;
}

/*
 * Here and in arm_descriptor, a failure makes the queue count as ready, so that the caller's own
 * read reports the error.
 */
static bool has_entries(struct fid *queue)
{
    if (queue->fclass == FI_CLASS_CQ) {
        return fi_cq_read(FAB_CONTAINER(queue, struct fid_cq, fid), NULL, 0) != -FI_EAGAIN;
    }
    uint32_t event;
    return fi_eq_read(FAB_CONTAINER(queue, struct fid_eq, fid), &event, NULL, 0, FI_PEEK)
           != -FI_EAGAIN;
}

/*
 * Clears the queue's descriptor, and has the next entry signal it. Returns false if the queue has
 * work already.
 */
static bool arm_descriptor(struct fab_waitable *waitable)
{
    if (waitable->wait_set != NULL) {
        return waitable->wait_set->ops->wait(waitable->wait_set, 0) == -FI_ETIMEDOUT;
    }
    return fi_trywait(waitable->fabric, &waitable->queue, 1) == 0;
}

static void check_queues(struct fab_waiter *waiter)
{
    FAB_LIST_EACH (entry, &waiter->sources) {
        struct source *source = FAB_CONTAINER(entry, struct source, link);
        struct fab_waitable *waitable = &source->waitable;

        source->ready =
            (peeks(source) && has_entries(waitable->queue))
            || (waitable->queue != NULL && source->fd >= 0 && !arm_descriptor(waitable));
    }
}

static int check_descriptors(const struct fab_waiter *waiter)
{
    struct epoll_event events[EVENTS_PER_ARM];
    int count = epoll_wait(waiter->epoll_fd, events, EVENTS_PER_ARM, 0);

    for (int i = 0; i < count; i++) {
        struct source *source = events[i].data.ptr;

        /*
         * The queues of one domain may share their sockets, so a readable descriptor may be for
         * another queue. Where a queue can be peeked at, trust the peek instead.
         */
        if (source != NULL && !peeks(source)) {
            source->ready = true;
        }
    }
    return count < 0 && errno != EINTR ? -errno : 0;
}

static int report(struct fab_waiter *waiter, void **ready, size_t capacity)
{
    size_t count = 0;

    FAB_LIST_EACH (entry, &waiter->sources) {
        const struct source *source = FAB_CONTAINER(entry, struct source, link);

        if (source->ready && count < capacity) {
            ready[count++] = source->context;
        }
    }
    return (int) count;
}

int fab_waiter_arm(struct fab_waiter *waiter, void **ready, size_t capacity)
{
    FAB_ASSERT(capacity > 0);
    if (fab_list_empty(&waiter->sources)) {
        return 0;
    }
    check_queues(waiter);
    int status = check_descriptors(waiter);
    return status != 0 ? status : report(waiter, ready, capacity);
}

FAB_COLD void fab_waiter_wake(struct fab_waiter *waiter)
{
    if (!atomic_exchange(&waiter->wake_pending, true)) {
        eventfd_write(waiter->wake_fd, 1);
    }
}

/*
 * Only fab_waiter_sleep consumes a wake. If fab_waiter_arm did, it could consume one that is meant
 * for another thread.
 */
static bool take_wake(struct fab_waiter *waiter)
{
    eventfd_t count;

    /*
     * Clear the flag with an exchange, not a store, so that this thread sees what other threads
     * wrote before any wake that was merged into this one.
     */
    return atomic_load(&waiter->wake_pending) && eventfd_read(waiter->wake_fd, &count) == 0
           && atomic_exchange(&waiter->wake_pending, false);
}

int fab_waiter_sleep(struct fab_waiter *waiter, fab_time timeout)
{
    struct pollfd set = {.fd = waiter->epoll_fd, .events = POLLIN};
    struct timespec limit = fab_timespec(timeout);
    int count = ppoll(&set, 1, &limit, NULL);

    if (count < 0) {
        return errno == EINTR ? 0 : -errno;
    }
    if (count == 0) {
        return -FI_ETIMEDOUT;
    }
    return take_wake(waiter) ? -FI_ECANCELED : 0;
}

static int sleep_unlocked(struct fab_waiter *waiter, struct fab_mutex *held, fab_time timeout)
{
    if (held == NULL) {
        return fab_waiter_sleep(waiter, timeout);
    }
    fab_mutex_unlock(held);
    int status = fab_waiter_sleep(waiter, timeout);
    fab_mutex_lock(held);
    return status;
}

int fab_waiter_wait(struct fab_waiter *waiter, struct fab_mutex *held, fab_time timeout,
                    void **ready, size_t capacity)
{
    fab_time start = fab_now();
    int status = fab_waiter_arm(waiter, ready, capacity);

    for (bool last_try = false; status == 0;) {
        if (last_try) {
            return -FI_ETIMEDOUT;
        }
        fab_time left = timeout - (fab_now() - start);
        last_try = left <= 0;
        status = sleep_unlocked(waiter, held, last_try ? 0 : left);
        if (status == 0) {
            status = fab_waiter_arm(waiter, ready, capacity);
        }
    }
    return status;
}
