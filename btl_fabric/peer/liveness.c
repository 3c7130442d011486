/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Detects peers that are stopped. A peer that has long been silent is sent a question on a plain
 * socket (common/contact.h). If the peer's kernel accepts the question and the process does not
 * answer, the process is stopped, and its timers are paused. They run again when that socket
 * becomes readable: with the answer once the peer continues, with a reset if it dies, or with an
 * error from TCP's keepalives if its host goes down.
 *
 * Looking up a contact may block, so all this runs on a thread of its own.
 */
#include "btl_fabric/peer/liveness.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "btl_fabric/common/contact.h"
#include "btl_fabric/common/log.h"
#include "btl_fabric/peer/peer.h"
#include "btl_fabric/util/thread.h"

#define CHECK_INTERVAL (500 * FAB_MILLISECOND)
#define RETRY_INTERVAL FAB_SECOND
/* A running peer sends keepalives at shorter intervals than this. */
#define SHORTEST_SILENCE (3 * FAB_KEEPALIVE_INTERVAL / 2)
#define NO_SOCKET (-EBADF)

enum {
    CHECKS_MAX = 256,
    CONNECT_MILLISECONDS = 20, /* a slower connect is picked up in the next round */
    KEEPALIVES = 3
};

struct check {
    struct fab_peer *peer;
    struct fab_contact contact;
    int question; /* this and `knock` are each a descriptor or a negative errno */
    int knock;
    unsigned attempts;
    bool is_asked; /* the peer's kernel holds the question */
    bool has_warned;
    fab_time attempted_at;
    fab_time stopped_since; /* 0 unless the peer is taken for stopped */
};

static bool is_falling_silent(const struct fab_peer *peer)
{
    fab_time timeout = peer->all->context->settings.peer_timeout;

    return timeout > 0 && peer->work->timers.silence > fab_longer(timeout / 2, SHORTEST_SILENCE);
}

static void note_stopped(struct check *check, bool is_stopped)
{
    struct fab_context *context = check->peer->all->context;

    if (is_stopped != (check->stopped_since != 0)) {
        check->stopped_since = is_stopped ? fab_now() : 0;
        fab_mutex_lock(&context->lock);
        check->peer->work->timers.paused = is_stopped;
        fab_mutex_unlock(&context->lock);
    }
}

/* Closes both sockets. Returns whether the peer's host has answered fab_contact_knock. */
static bool hang_up(struct check *check)
{
    bool is_up = fab_contact_knock_was_answered(check->knock);

    if (check->question >= 0) {
        close(check->question);
    }
    check->question = check->knock = NO_SOCKET;
    check->is_asked = false;
    return is_up;
}

static void release(struct check *check)
{
    (void) hang_up(check);
    note_stopped(check, false);
    check->attempted_at = fab_now();
}

static bool keep_alive(int descriptor, bool is_local)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 1},
        {IPPROTO_TCP, TCP_KEEPINTVL, 1},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, KEEPALIVES * 1000},
    };

    for (size_t i = 0; i < sizeof(options) / sizeof(options[0]) && !is_local; i++) {
        if (setsockopt(descriptor, options[i].level, options[i].name, &options[i].value,
                       sizeof(int))
            != 0) {
            return false;
        }
    }
    return true;
}

static bool is_ready(int descriptor, short events, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, milliseconds) > 0;
}

static void warn_of_stop(struct check *check)
{
    const struct fab_process *process = &check->peer->all->context->process;
    struct fab_name name = check->peer->name;
    char host_name[sizeof(check->contact.host) + 1];
    struct fab_text text;

    FAB_COPY_NAME(host_name, check->contact.host);
    fab_text_set(&text, "rank %u%s on %s is stopped or in a debugger; the job waits for it",
                 name.rank, name.job != process->name.job ? " of another job" : "", host_name);
    fab_warn(process, "stopped", text.chars);
    check->has_warned = true;
}

/*
 * Starts a new connect to the peer's listener, at the next of its `routes` addresses, because the
 * previous connect (if any) got no reply. With each connect goes a second one, `knock`, to another
 * port of the same host (see fab_contact_knock). If the previous knock was answered, the host is up
 * and ignored the connect only because the listener's queue is full. The process is not accepting
 * connections, so it counts as stopped.
 */
static void try_again(struct check *check, uint64_t network, size_t routes)
{
    size_t route = check->attempts++ % routes;
    bool is_up = hang_up(check);

    check->attempted_at = fab_now();
    check->question = fab_contact_connect(&check->contact, network, route);
    check->knock = fab_contact_knock(&check->contact, network, route);
    /* EAGAIN is how a Unix socket says that its queue is full. */
    note_stopped(check, is_up || check->question == -EAGAIN);
}

static void ask(struct check *check, uint64_t network)
{
    /* A running peer answers at once. Its silence then has another cause, so its timers go on. */
    check->is_asked = keep_alive(check->question, check->contact.network == network)
                      && fab_contact_ask(&check->contact, check->question, FAB_ASK_STATUS) == 0
                      && !is_ready(check->question, POLLIN, CONNECT_MILLISECONDS);
    if (check->is_asked) {
        note_stopped(check, true);
    } else {
        release(check);
    }
}

static void advance(struct check *check, bool may_wait)
{
    const struct fab_peers *peers = check->peer->all;
    uint64_t network = peers->providers->record->network_id;
    size_t routes = fab_contact_count_routes(&check->contact, network);

    if (check->is_asked && is_ready(check->question, POLLIN, 0)) {
        release(check);
    }
    if (check->stopped_since != 0 && !check->has_warned
        && fab_now() - check->stopped_since > peers->context->settings.peer_timeout) {
        warn_of_stop(check);
    }
    if (check->is_asked || routes == 0) {
        return;
    }
    if (fab_now() - check->attempted_at >= RETRY_INTERVAL
        && !is_ready(check->question, POLLOUT, 0)) {
        try_again(check, network, routes);
    }
    if (check->question >= 0
        && is_ready(check->question, POLLOUT, may_wait ? CONNECT_MILLISECONDS : 0)) {
        ask(check, network);
    }
}

/* Removes `peer` from `list`. Returns false if it was not there. */
static bool take(struct fab_peer **list, size_t *count, const struct fab_peer *peer)
{
    for (size_t i = 0; i < *count; i++) {
        if (list[i] == peer) {
            list[i] = list[--*count];
            return true;
        }
    }
    return false;
}

/* Updates `checks` to hold one check for each peer in `silent`, and returns their number. */
static size_t update_checks(struct check *checks, size_t count, struct fab_peer **silent,
                            size_t silent_count)
{
    for (size_t i = count; i > 0; i--) {
        if (!take(silent, &silent_count, checks[i - 1].peer)) {
            release(&checks[i - 1]);
            checks[i - 1] = checks[--count];
        }
    }
    for (size_t i = 0; i < silent_count; i++) {
        struct check *check = &checks[count++];

        *check = (struct check){.peer = silent[i], .question = NO_SOCKET, .knock = NO_SOCKET};
        (void) silent[i]->all->context->process.look_up_contact(silent[i]->name, &check->contact);
    }
    return count;
}

/* Lists the peers that have long been silent. Returns false once the thread is to end. */
static bool list_silent(struct fab_peers *peers, struct fab_peer **silent, size_t *count)
{
    bool goes_on;

    *count = 0;
    fab_mutex_lock(&peers->context->lock);
    goes_on = !peers->liveness.is_stopped;
    FAB_LIST_EACH (entry, &peers->active) {
        struct fab_peer *peer = FAB_CONTAINER(entry, struct fab_peer, on_active);

        if (goes_on && *count < CHECKS_MAX && is_falling_silent(peer)) {
            silent[(*count)++] = peer;
        }
    }
    fab_mutex_unlock(&peers->context->lock);
    return goes_on;
}

static void *run_checks(void *argument)
{
    struct fab_peers *peers = argument;
    struct check checks[CHECKS_MAX];
    struct fab_peer *silent[CHECKS_MAX];
    size_t silent_count;
    size_t count = 0;

    (void) prctl(PR_SET_NAME, "btl-fabric-ping");
    while (fab_descriptors_are_intact(&peers->context->descriptors)) {
        bool goes_on = list_silent(peers, silent, &silent_count);

        count = update_checks(checks, count, silent, silent_count);
        if (!goes_on) {
            break;
        }
        for (size_t i = 0; i < count; i++) {
            advance(&checks[i], count == 1);
        }
        fab_wakeup_wait(&peers->liveness.alarm, CHECK_INTERVAL);
    }
    return NULL;
}

void fab_liveness_consider(struct fab_peer *peer)
{
    struct fab_liveness *liveness = &peer->all->liveness;

    if (!liveness->is_started && !liveness->is_stopped && is_falling_silent(peer)
        && peer->all->context->process.look_up_contact != NULL) {
        fab_wakeup_init(&liveness->alarm);
        liveness->is_started = fab_thread_start(&liveness->thread, run_checks, peer->all) == 0;
    }
}

void fab_peers_stop_liveness_checks(struct fab_peers *peers)
{
    struct fab_liveness *liveness = &peers->liveness;
    bool runs;

    fab_mutex_lock(&peers->context->lock);
    runs = liveness->is_started && !liveness->is_stopped;
    liveness->is_stopped = true;
    fab_mutex_unlock(&peers->context->lock);
    if (runs) {
        fab_wakeup_post(&liveness->alarm);
        pthread_join(liveness->thread, NULL);
    }
}
