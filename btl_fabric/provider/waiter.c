/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements the waiter as one epoll set. The set holds the descriptor of every source, a timer for
 * the queues that must be polled, and an eventfd for wakes.
 */
#include "btl_fabric/provider/waiter.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"

/* epoll reports ready descriptors in rotation, so any beyond this number are seen next time. */
enum {
    EVENTS_PER_ARM = 64
};

/* Special values for set_alarm. AT_ONCE is a time long past, and NEVER disarms the timer. */
#define AT_ONCE ((fab_time) 1)
#define NEVER ((fab_time) 0)

struct source {
    struct fab_list link;
    struct fab_waitable waitable; /* all zeroes for a plain descriptor */
    void *context;
    int fd;     /* -1 for a queue that has none */
    bool ready; /* as of the latest fab_waiter_arm */
    bool due;   /* a poll interval has ended since it was last reported */
};

struct fab_waiter {
    int epoll_fd;
    int timer_fd;
    int wake_fd;
    atomic_bool wake_pending;
    fab_time poll_interval;
    fab_time alarm;          /* what the timer is set to */
    struct fab_list sources; /* the most recently reported last */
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

    waitable->queue = NULL;
    waitable->wait_set = NULL;
    if (!(waitable->quirks & FAB_WAIT_STAYS_READABLE)) {
        *object = FI_WAIT_FD;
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

static int open_descriptors(struct fab_waiter *waiter)
{
    waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (waiter->epoll_fd < 0) {
        return -errno;
    }
    waiter->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (waiter->wake_fd < 0) {
        return -errno;
    }
    return watch(waiter, waiter->wake_fd, NULL);
}

/* The timer is opened on demand, so that a waiter with no queues saves a descriptor. */
static int open_timer(struct fab_waiter *waiter)
{
    if (waiter->timer_fd >= 0) {
        return 0;
    }
    waiter->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    return waiter->timer_fd >= 0 ? watch(waiter, waiter->timer_fd, NULL) : -errno;
}

int fab_waiter_open(fab_time poll_interval, struct fab_waiter **waiter)
{
    if (poll_interval <= 0) {
        return -FI_EINVAL;
    }
    struct fab_waiter *opened = malloc(sizeof(*opened));
    if (opened == NULL) {
        return -FI_ENOMEM;
    }
    *opened = (struct fab_waiter){.timer_fd = -1, .wake_fd = -1, .poll_interval = poll_interval};
    fab_list_init(&opened->sources);

    int status = open_descriptors(opened);
    if (status != 0) {
        fab_waiter_close(opened);
        return status;
    }
    *waiter = opened;
    return 0;
}

void fab_waiter_close(struct fab_waiter *waiter)
{
    const int fds[] = {waiter->epoll_fd, waiter->timer_fd, waiter->wake_fd};

    for (size_t i = 0; i < FAB_COUNT(fds); i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
    FAB_LIST_EACH (entry, &waiter->sources) {
        free(FAB_CONTAINER(entry, struct source, link));
    }
    free(waiter);
}

int fab_waiter_fd(const struct fab_waiter *waiter)
{
    return waiter->epoll_fd;
}

/* Setting the timer also clears its readable state, so its descriptor never has to be read. */
static void set_alarm(struct fab_waiter *waiter, fab_time when)
{
    struct itimerspec setting = {.it_value = fab_timespec(when)};

    waiter->alarm = when;
    timerfd_settime(waiter->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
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

    if (queue == NULL || (queue->fclass != FI_CLASS_CQ && queue->fclass != FI_CLASS_EQ)) {
        return -FI_EINVAL;
    }
    /* A descriptor that cannot be cleared would turn every sleep into a spin. */
    bool unusable = (waitable->quirks & FAB_WAIT_STAYS_READABLE) && waitable->wait_set == NULL;
    struct fid *owner = waitable->wait_set != NULL ? &waitable->wait_set->fid : queue;
    if (unusable || fi_control(owner, FI_GETWAIT, &source.fd) != 0) {
        source.fd = -1;
    }

    int status = open_timer(waiter);
    if (status == 0) {
        status = add(waiter, source);
    }
    if (status == 0) {
        set_alarm(waiter, AT_ONCE); /* wake any sleeper, which has not armed this queue */
    }
    return status;
}

void fab_waiter_remove(struct fab_waiter *waiter, const void *context)
{
    FAB_LIST_EACH (entry, &waiter->sources) {
        struct source *source = FAB_CONTAINER(entry, struct source, link);

        if (source->context != context) {
            continue;
        }
        if (source->fd >= 0) {
            epoll_ctl(waiter->epoll_fd, EPOLL_CTL_DEL, source->fd, NULL);
        }
        fab_list_remove(entry);
        free(source);
    }
}

static bool peeks(const struct source *source)
{
    return source->waitable.quirks & FAB_WAIT_PEEKS;
}

static bool is_polled(const struct source *source)
{
    return source->fd < 0 || (source->waitable.quirks & FAB_WAIT_NEEDS_POLLING);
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
    fab_time now = fab_now();
    bool rang = waiter->alarm != NEVER && now >= waiter->alarm;
    bool any_polled = false;

    FAB_LIST_EACH (entry, &waiter->sources) {
        struct source *source = FAB_CONTAINER(entry, struct source, link);
        struct fab_waitable *waitable = &source->waitable;

        any_polled |= is_polled(source);
        source->due |= rang && is_polled(source) && !peeks(source);
        source->ready =
            source->due || (peeks(source) && has_entries(waitable->queue))
            || (waitable->queue != NULL && source->fd >= 0 && !arm_descriptor(waitable));
    }
    if (rang) {
        set_alarm(waiter, any_polled ? fab_now() + waiter->poll_interval : NEVER);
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
    struct fab_list reported;
    size_t count = 0;

    fab_list_init(&reported);
    FAB_LIST_EACH (entry, &waiter->sources) {
        struct source *source = FAB_CONTAINER(entry, struct source, link);

        if (source->ready && count < capacity) {
            ready[count++] = source->context;
            source->due = false;
            fab_list_remove(entry);
            fab_list_append(&reported, entry);
        }
    }
    FAB_LIST_EACH (entry, &reported) {
        fab_list_append(&waiter->sources, entry);
    }
    return (int) count;
}

int fab_waiter_arm(struct fab_waiter *waiter, void **ready, size_t capacity)
{
    if (capacity == 0) {
        return -FI_EINVAL; /* returning 0 would tell the caller that it may sleep */
    }
    if (fab_list_empty(&waiter->sources) && waiter->alarm == NEVER) {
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
    int count = ppoll(&set, 1, timeout < 0 ? NULL : &limit, NULL);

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
        fab_time left = timeout < 0 ? FAB_FOREVER : timeout - (fab_now() - start);
        last_try = timeout >= 0 && left <= 0;
        status = sleep_unlocked(waiter, held, last_try ? 0 : left);
        if (status == 0) {
            status = fab_waiter_arm(waiter, ready, capacity);
        }
    }
    return status;
}
