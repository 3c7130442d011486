/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wakes the ticker as soon as a request for the client arrives. The origin of a one-sided operation
 * waits for the target even while that computes, so serving it at the next tick would be too slow.
 * While requests are expected, the ticker therefore sleeps on the links' sockets. It does not use
 * the providers' queues for this, because giving them a descriptor would cost each message a system
 * call. Links with no socket are polled, but only for a while after a request has come.
 */
#include "btl_fabric/engine/watch.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

/* For this long after a request has been served, more are expected. */
#define AFTER_REQUEST FAB_SECOND
#define POLL_INTERVAL (250 * FAB_MICROSECOND)
/*
 * How often the ticker checks whether the application has stopped calling progress: within
 * AFTER_REQUEST of a request, and otherwise.
 */
#define SHORT_CHECK_INTERVAL FAB_MILLISECOND
#define LONG_CHECK_INTERVAL (3 * FAB_MILLISECOND)

enum {
    EVENTS_PER_WAKE = 64
};

void fab_watch_close(struct fab_watch *watch)
{
    if (watch->waiter != NULL) {
        fab_waiter_close(watch->waiter);
        close(watch->sockets);
        watch->waiter = NULL;
    }
}

static bool open_watch(struct fab_transport *transport)
{
    struct fab_watch *watch = &transport->watch;

    if (fab_descriptors_are_scarce(&transport->context.descriptors)
        || fab_waiter_open(&watch->waiter) != 0) {
        return false;
    }
    watch->sockets = epoll_create1(EPOLL_CLOEXEC);
    watch->client = NULL;
    watch->links = 0;
    if (fab_waiter_add_fd(watch->waiter, watch->sockets, watch) != 0
        || fab_waiter_add_fd(watch->waiter, fab_waiter_fd(transport->tick_state.timer), transport)
               != 0) {
        fab_watch_close(watch);
    }
    return watch->waiter != NULL;
}

/*
 * Sockets are edge-triggered, because a provider with no free buffer leaves data unread, which
 * would wake the ticker without end. Closing a socket removes it from the set.
 */
static bool add_socket(const struct fab_watch *watch, int descriptor)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    return epoll_ctl(watch->sockets, EPOLL_CTL_ADD, descriptor, &event) == 0 || errno == EEXIST;
}

static void add_links(struct fab_transport *transport)
{
    struct fab_watch *watch = &transport->watch;

    watch->misses_links = transport->providers.datagrams != NULL
                          && !add_socket(watch, transport->providers.datagram_socket);
    FAB_LIST_EACH (entry, &transport->peers.active) {
        FAB_BUNDLE_EACH (link, &FAB_CONTAINER(entry, struct fab_peer, on_active)->channel.bundle) {
            if (link->state == FAB_LINK_UP
                && !(link->socket.found && add_socket(watch, link->socket.descriptor))) {
                watch->misses_links = true;
            }
        }
    }
}

static void update_watched_sockets(struct fab_transport *transport, bool app_is_away)
{
    const uint64_t *events = transport->context.counters.events;
    struct fab_watch *watch = &transport->watch;
    uint64_t links = events[FAB_LINKS_OPENED] + events[FAB_LINKS_ACCEPTED]
                     + (transport->providers.datagrams != NULL);

    if (watch->has_served) {
        watch->has_served = false;
        watch->served_at = fab_now();
    }
    if (watch->client == NULL && watch->client_descriptor >= 0
        && add_socket(watch, watch->client_descriptor)) {
        watch->client = transport->context.client;
    }
    if (app_is_away && watch->links != links) {
        watch->links = links;
        add_links(transport);
    }
}

static void sleep_on_sockets(struct fab_transport *transport, fab_time length)
{
    struct fab_watch *watch = &transport->watch;
    struct epoll_event events[EVENTS_PER_WAKE];
    void *ready[2];
    int count;

    if (watch->client != NULL && !watch->client->prepare_to_sleep(watch->client)) {
        return;
    }
    count = fab_waiter_wait(watch->waiter, NULL, length, ready, FAB_COUNT(ready));
    for (int i = 0; i < count; i++) {
        if (ready[i] == watch) {
            watch->was_woken = epoll_wait(watch->sockets, events, EVENTS_PER_WAKE, 0) > 0;
        } else {
            (void) fab_waiter_sleep(transport->tick_state.timer, 0);
        }
    }
}

fab_time fab_watch(struct fab_transport *transport, fab_time length, bool app_is_away)
{
    struct fab_watch *watch = &transport->watch;
    fab_time crowding = transport->context.crowding;
    bool expects_more;

    if (FAB_PEEK(watch->reasons) == 0 || (watch->waiter == NULL && !open_watch(transport))) {
        fab_watch_close(watch);
        return length;
    }
    if (fab_mutex_try(&transport->context.lock)) {
        update_watched_sockets(transport, app_is_away);
        fab_unlock(transport);
    }
    /*
     * Look again soon after a wake-up. The tick that followed it may have found the lock taken, and
     * the edge-triggered socket will not report the same data again.
     */
    expects_more = watch->was_woken || fab_now() - watch->served_at < AFTER_REQUEST;
    if (!app_is_away || watch->was_woken) {
        length = fab_shorter(length, (expects_more ? SHORT_CHECK_INTERVAL : LONG_CHECK_INTERVAL)
                                         * crowding);
    }
    if (app_is_away && expects_more && watch->misses_links) {
        length = fab_shorter(length, POLL_INTERVAL * crowding);
    }
    watch->was_woken = false;
    if (app_is_away) {
        sleep_on_sockets(transport, length);
    }
    return app_is_away ? 0 : length;
}
