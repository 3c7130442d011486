/* SPDX-License-Identifier: BSD-3-Clause */
/* The waiter, on real queues of the software providers, over loopback. */

#include "btl_fabric/provider/waiter.h"

#include <poll.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cmocka.h>

#include "btl_fabric/util/list.h"
#include "test/unit/libfabric_suppressions.h"

#define OK(call) assert_int_equal(call, 0)
#define TIMEOUT (20 * FAB_SECOND) /* runs out only if a wake-up is lost */
#define MOMENT (20 * FAB_MILLISECOND)
#define XNET (FI_MAJOR_VERSION < 2 ? "net" : "tcp")
#define XNET_QUIRKS (FI_MAJOR_VERSION < 2 ? FAB_WAIT_STAYS_READABLE : 0)

struct kind {
    const char *provider;
    enum fi_ep_type type;
    unsigned quirks;
};

static const struct kind xnet = {XNET, FI_EP_MSG, XNET_QUIRKS | FAB_WAIT_PEEKS};
static const struct kind xnet_blind = {XNET, FI_EP_MSG, XNET_QUIRKS};
static const struct kind xnet_rdm = {XNET, FI_EP_RDM, XNET_QUIRKS | FAB_WAIT_PEEKS};
static const struct kind tcp = {"tcp", FI_EP_MSG, FAB_WAIT_PEEKS};
static const struct kind rxm = {"tcp;ofi_rxm", FI_EP_RDM, FAB_WAIT_PEEKS};
static const struct kind shm = {"shm", FI_EP_RDM, FAB_WAIT_PEEKS};

/* One end of a link. Its queues' contexts are the addresses of `cq` and `eq`. */
struct side {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fab_waitable completions, events;
    struct fid_cq *cq;
    struct fid_eq *eq;
    struct fid_av *av;
    struct fid_pep *listener;
    struct fid_ep *ep;
    fi_addr_t peer;
    struct fab_waiter *waiter;
    struct fab_mutex lock;
};

static const struct kind *kind;
static struct side near, far;

static struct fi_info *find_provider(void)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info = NULL;
    bool local = strcmp(kind->provider, "shm") == 0;

    hints->caps = FI_MSG;
    hints->ep_attr->type = kind->type;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = strdup(kind->provider);
    OK(fi_getinfo(FI_VERSION(1, 17), local ? NULL : "127.0.0.1", NULL, local ? 0 : FI_SOURCE, hints,
                  &info));
    fi_freeinfo(hints);
    return info;
}

static void open_side(struct side *side, struct fi_info *info)
{
    *side = (struct side){0};
    OK(fi_fabric(info->fabric_attr, &side->fabric, NULL));
    OK(fi_domain(side->fabric, info, &side->domain, NULL));
    OK(fab_waiter_open(&side->waiter));
    side->completions = (struct fab_waitable){
        .fabric = side->fabric, .quirks = kind->quirks, .wants_descriptor = true};
    side->events = side->completions;
    OK(fab_waitable_open_cq(&side->completions, side->domain,
                            (struct fi_cq_attr){.format = FI_CQ_FORMAT_CONTEXT}, &side->cq));
    OK(fab_waiter_add_queue(side->waiter, &side->completions, &side->cq));
    if (kind->type == FI_EP_MSG) {
        OK(fab_waitable_open_eq(&side->events, (struct fi_eq_attr){0}, &side->eq));
        OK(fab_waiter_add_queue(side->waiter, &side->events, &side->eq));
    } else {
        OK(fi_av_open(side->domain, &(struct fi_av_attr){.type = FI_AV_TABLE}, &side->av, NULL));
    }
}

static void open_endpoint(struct side *side, struct fi_info *info)
{
    OK(fi_endpoint(side->domain, info, &side->ep, NULL));
    OK(fi_ep_bind(side->ep, &side->cq->fid, FI_TRANSMIT | FI_RECV));
    OK(fi_ep_bind(side->ep, side->eq != NULL ? &side->eq->fid : &side->av->fid, 0));
    OK(fi_enable(side->ep));
}

/* Reads the event queue only when the waiter names it. */
static struct fi_info *await_event(struct side *side, uint32_t expected)
{
    _Alignas(struct fi_eq_cm_entry) char buffer[512];
    uint32_t event = 0;
    ssize_t size = -FI_EAGAIN;
    void *ready = NULL;

    while (size == -FI_EAGAIN) {
        assert_int_equal(fab_waiter_wait(side->waiter, NULL, TIMEOUT, &ready, 1), 1);
        if (ready == &side->eq) {
            size = fi_eq_read(side->eq, &event, buffer, sizeof(buffer), 0);
        } else {
            assert_int_equal(fi_cq_read(side->cq, buffer, 1), -FI_EAGAIN);
        }
    }
    assert_true(size > 0);
    assert_int_equal(event, expected);
    return ((struct fi_eq_cm_entry *) buffer)->info;
}

static void await_completion(struct side *side, const void *context)
{
    struct fi_cq_entry entry;
    ssize_t count = -FI_EAGAIN;
    void *ready = NULL;

    while (count == -FI_EAGAIN) {
        assert_int_equal(fab_waiter_wait(side->waiter, NULL, TIMEOUT, &ready, 1), 1);
        if (ready == &side->cq) {
            count = fi_cq_read(side->cq, &entry, 1);
        }
    }
    assert_int_equal(count, 1);
    assert_ptr_equal(entry.op_context, context);
}

static pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    OK(pthread_create(&thread, NULL, body, argument));
    return thread;
}

static void *accept_link(void *unused)
{
    struct fi_info *request = await_event(&far, FI_CONNREQ);

    open_endpoint(&far, request);
    OK(fi_accept(far.ep, NULL, 0));
    fi_freeinfo(request);
    await_event(&far, FI_CONNECTED);
    return unused;
}

static void connect_sides(struct fi_info *info)
{
    char name[256];

    OK(fi_passive_ep(far.fabric, info, &far.listener, NULL));
    OK(fi_pep_bind(far.listener, &far.eq->fid, 0));
    OK(fi_listen(far.listener));
    OK(fi_getname(&far.listener->fid, name, &(size_t){sizeof(name)}));
    pthread_t acceptor = start(accept_link, NULL);
    OK(fi_connect(near.ep, name, NULL, 0));
    await_event(&near, FI_CONNECTED);
    OK(pthread_join(acceptor, NULL));
}

static void introduce(struct side *side, struct side *to)
{
    char name[256];

    OK(fi_getname(&side->ep->fid, name, &(size_t){sizeof(name)}));
    assert_int_equal(fi_av_insert(to->av, name, 1, &to->peer, 0, NULL), 1);
}

static void expect_byte(struct side *side)
{
    static char byte;

    OK(fi_recv(side->ep, &byte, 1, NULL, FI_ADDR_UNSPEC, side));
}

/* First contact is refused until both sides have polled. */
static void make_contact(struct side *from, struct side *to)
{
    fab_time deadline = fab_now() + TIMEOUT;

    expect_byte(to);
    while (fi_inject(from->ep, "x", 1, from->peer) != 0) {
        assert_true(fab_now() < deadline);
        fi_cq_read(from->cq, NULL, 0);
        fi_cq_read(to->cq, NULL, 0);
        usleep(100);
    }
    await_completion(to, to);
}

static int open_link(void **state)
{
    kind = *state;
    struct fi_info *info = find_provider();

    open_side(&near, info);
    open_side(&far, info);
    open_endpoint(&near, info);
    if (kind->type == FI_EP_MSG) {
        connect_sides(info);
    } else {
        open_endpoint(&far, info);
        introduce(&near, &far);
        introduce(&far, &near);
    }
    fi_freeinfo(info);
    make_contact(&near, &far);
    make_contact(&far, &near);
    return 0;
}

static void close_side(struct side *side)
{
    fab_waiter_close(side->waiter);
    OK(fi_close(&side->ep->fid));
    OK(side->listener != NULL ? fi_close(&side->listener->fid) : 0);
    OK(side->av != NULL ? fi_close(&side->av->fid) : 0);
    OK(fab_waitable_close(&side->completions));
    OK(fi_close(&side->domain->fid));
    OK(fab_waitable_close(&side->events));
    OK(fi_close(&side->fabric->fid));
}

static int close_link(void **state)
{
    (void) state;
    close_side(&near);
    close_side(&far);
    return 0;
}

static void send_byte_to_near(void)
{
    expect_byte(&near);
    OK(fi_inject(far.ep, "x", 1, far.peer));
}

/* Arms the waiter until nothing is ready. */
static void settle(struct side *side)
{
    void *ready[2];

    for (int tries = 0; fab_waiter_arm(side->waiter, ready, 2) != 0; tries++) {
        assert_true(tries < 100);
    }
}

static void idle_queues_let_it_sleep(void **state)
{
    (void) state;
    settle(&near);
    assert_int_equal(fab_waiter_sleep(near.waiter, MOMENT), -FI_ETIMEDOUT);
}

static void an_unread_entry_stays_ready(void **state)
{
    (void) state;
    void *ready[2];

    send_byte_to_near();
    for (int i = 0; i < 3; i++) {
        int count = fab_waiter_wait(near.waiter, NULL, TIMEOUT, ready, 2);
        assert_in_range(count, 1, kind->quirks & FAB_WAIT_PEEKS ? 1 : 2);
        assert_true(ready[0] == &near.cq || ready[count - 1] == &near.cq);
    }
    await_completion(&near, &near);
}

static void the_descriptor_drives_an_outer_loop(void **state)
{
    (void) state;
    int outer = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};

    OK(epoll_ctl(outer, EPOLL_CTL_ADD, fab_waiter_fd(near.waiter), &event));
    for (int i = 0; i < 3; i++) {
        settle(&near);
        send_byte_to_near();
        assert_int_equal(epoll_wait(outer, &event, 1, TIMEOUT / FAB_MILLISECOND), 1);
        await_completion(&near, &near);
    }
    OK(close(outer));
}

/* Now and then the message is larger than the sockets hold, so that the sender sleeps too. */
static void *play(void *argument)
{
    struct side *side = argument;
    const size_t large = 8 * FAB_MIB;
    unsigned char *buffer = calloc(1, large);

    for (unsigned turn = 0; turn < 200; turn++) {
        size_t size = turn % 67 == 0 ? large : 1;

        if (turn % 2 == (side == &near)) {
            buffer[size - 1] = (unsigned char) turn;
            OK(fi_send(side->ep, buffer, size, NULL, side->peer, buffer));
        } else {
            OK(fi_recv(side->ep, buffer, size, NULL, FI_ADDR_UNSPEC, buffer));
        }
        await_completion(side, buffer);
        assert_int_equal(buffer[size - 1], turn);
    }
    free(buffer);
    return NULL;
}

static void ping_pong_loses_no_wake_up(void **state)
{
    (void) state;
    pthread_t partner = start(play, &far);

    play(&near);
    OK(pthread_join(partner, NULL));
}

/* Returns the ready context, or NULL after a wake. */
static void *wait_under_lock(void *unused)
{
    void *ready = unused;

    fab_mutex_lock(&near.lock);
    int status = fab_waiter_wait(near.waiter, &near.lock, TIMEOUT, &ready, 1);
    fab_mutex_unlock(&near.lock);
    assert_true(status == 1 || status == -FI_ECANCELED);
    return ready;
}

static pthread_t start_sleeper(void)
{
    pthread_t sleeper = start(wait_under_lock, NULL);

    usleep(MOMENT / FAB_MICROSECOND);
    fab_mutex_lock(&near.lock);
    return sleeper;
}

static void *finish_sleeper(pthread_t sleeper)
{
    void *ready = NULL;

    fab_mutex_unlock(&near.lock);
    OK(pthread_join(sleeper, &ready));
    return ready;
}

/* The send completes inside the call, and nothing arrives on a socket. */
static void another_threads_send_ends_the_sleep(void **state)
{
    (void) state;
    pthread_t sleeper = start_sleeper();

    OK(fi_send(near.ep, "x", 1, NULL, near.peer, &far));
    assert_ptr_equal(finish_sleeper(sleeper), &near.cq);
    await_completion(&near, &far);
}

static void a_wake_survives_another_threads_arming(void **state)
{
    (void) state;
    void *ready = NULL;

    for (int round = 0; round < 200; round++) {
        pthread_t sleeper = start(wait_under_lock, NULL);

        usleep(round);
        fab_mutex_lock(&near.lock);
        fab_waiter_wake(near.waiter);
        OK(fab_waiter_arm(near.waiter, &ready, 1));
        assert_null(finish_sleeper(sleeper));
    }
}

static void wakes_merge_and_wait_for_a_sleep(void **state)
{
    (void) state;
    struct pollfd outer = {.fd = fab_waiter_fd(near.waiter), .events = POLLIN};

    fab_waiter_wake(near.waiter);
    fab_waiter_wake(near.waiter);
    settle(&near);
    assert_int_equal(poll(&outer, 1, 0), 1);
    assert_int_equal(fab_waiter_sleep(near.waiter, TIMEOUT), -FI_ECANCELED);
    assert_int_equal(fab_waiter_sleep(near.waiter, 0), -FI_ETIMEDOUT);
}

static void queues_and_descriptors_mix(void **state)
{
    (void) state;
    int fds[] = {eventfd(1, 0), eventfd(1, 0), eventfd(0, 0)};
    void *ready[4];

    OK(fi_send(near.ep, "x", 1, NULL, near.peer, &far));
    for (size_t i = 0; i < FAB_COUNT(fds); i++) {
        OK(fab_waiter_add_fd(near.waiter, fds[i], &fds[i]));
    }
    assert_int_equal(fab_waiter_add_fd(near.waiter, -1, NULL), -FI_EBADF);
    assert_int_equal(fab_waiter_arm(near.waiter, ready, 1), 1);
    assert_int_equal(fab_waiter_arm(near.waiter, ready, 4), 3);
    assert_memory_equal(ready, ((void *[]){&near.cq, &fds[0], &fds[1]}), 3 * sizeof(ready[0]));
    for (size_t i = 0; i < FAB_COUNT(fds); i++) {
        OK(close(fds[i]));
    }
}

#define ON(kind, test)                                                 \
    {                                                                  \
#test ":" #kind, test, open_link, close_link, (void *) &(kind) \
    }
#define ON_PEEKING_SOCKETS(test) ON(xnet, test), ON(xnet_rdm, test), ON(tcp, test), ON(rxm, test)
#define ON_SOCKETS(test) ON_PEEKING_SOCKETS(test), ON(xnet_blind, test)
/* shm has no descriptor, so nothing that arrives on it ends a sleep. */
#define ON_ALL(test) ON_SOCKETS(test), ON(shm, test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(idle_queues_let_it_sleep),
        ON_ALL(an_unread_entry_stays_ready),
        ON_SOCKETS(the_descriptor_drives_an_outer_loop),
        ON_SOCKETS(ping_pong_loses_no_wake_up),
        ON_PEEKING_SOCKETS(another_threads_send_ends_the_sleep),
        ON(xnet, a_wake_survives_another_threads_arming),
        ON(shm, a_wake_survives_another_threads_arming),
        ON(xnet, wakes_merge_and_wait_for_a_sleep),
        ON(xnet, queues_and_descriptors_mix),
        ON(shm, queues_and_descriptors_mix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
