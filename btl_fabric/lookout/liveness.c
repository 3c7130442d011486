/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tells a stopped peer from a lost one. A peer that has long been silent is asked a question. If
 * its host takes that, its deadlines are held until the connection stirs: with the answer once it
 * runs again, a reset if it dies, or an error from TCP's keepalives if its host goes away.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/lookout/format.h"
#include "btl_fabric/lookout/state.h"

#define RETRY_INTERVAL FAB_SECOND

enum {
    CONNECT_MILLISECONDS = 20, /* a slower connect is seen to at the next pulse */
    KEEPALIVES = 3
};

static void release(struct fab_lookout *lookout, struct fab_liveness_check *check, fab_time now)
{
    if (check->held) {
        lookout->subject.hold(lookout->subject.context, check->peer, false);
    }
    if (check->descriptor >= 0) {
        close(check->descriptor);
    }
    check->descriptor = -1;
    check->held = false;
    check->since = now;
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

static void tell(const struct fab_lookout *lookout, struct fab_liveness_check *check)
{
    char host[FAB_NAME_SIZE];
    struct fab_text text;

    fab_copy_name(host, check->contact.host, sizeof(check->contact.host));
    fab_text_set(&text, "rank %u%s on %s is stopped or in a debugger; the job waits for it",
                 check->peer.rank, check->peer.job != lookout->card.job ? " of another job" : "",
                 host);
    fab_warn(lookout->subject.host, "stopped", text.chars);
    check->told = true;
}

static void advance(struct fab_lookout *lookout, struct fab_liveness_check *check, fab_time now)
{
    uint64_t network = lookout->subject.network;
    size_t ways = fab_contact_ways(&check->contact, network);
    int timeout = 0;

    if (check->held) {
        if (is_ready(check->descriptor, POLLIN, 0)) {
            release(lookout, check, now);
        } else if (!check->told
                   && now - check->since > fab_lookout_settings(lookout)->peer_timeout) {
            tell(lookout, check);
        }
        return;
    }
    if (ways > 0 && now - check->since >= RETRY_INTERVAL
        && !is_ready(check->descriptor, POLLOUT, 0)) {
        release(lookout, check, now);
        check->descriptor = fab_contact_connect(&check->contact, network, check->attempts++ % ways);
        timeout = lookout->check_count == 1 ? CONNECT_MILLISECONDS : 0;
    }
    if (check->descriptor < 0 || !is_ready(check->descriptor, POLLOUT, timeout)) {
        return;
    }
    if (keep_alive(check->descriptor, check->contact.network == network)
        && fab_contact_ask(&check->contact, check->descriptor, FAB_WISH_STATUS) == 0) {
        /* A peer that runs answers at once, and then its silence has another cause. */
        check->held = !is_ready(check->descriptor, POLLIN, CONNECT_MILLISECONDS);
    }
    if (check->held) {
        lookout->subject.hold(lookout->subject.context, check->peer, true);
    } else {
        release(lookout, check, now);
    }
}

/* Takes the name out of the list. */
static bool take(struct fab_name *names, size_t *count, struct fab_name name)
{
    for (size_t i = 0; i < *count; i++) {
        if (fab_name_equal(names[i], name)) {
            names[i] = names[--*count];
            return true;
        }
    }
    return false;
}

void fab_check_liveness(struct fab_lookout *lookout)
{
    const struct fab_subject *subject = &lookout->subject;
    struct fab_name silent[FAB_LIVENESS_CHECKS_MAX];
    size_t count = subject->list_silent(subject->context, silent, FAB_LIVENESS_CHECKS_MAX);
    fab_time now = fab_now();

    for (size_t i = lookout->check_count; i > 0; i--) {
        if (!take(silent, &count, lookout->checks[i - 1].peer)) {
            release(lookout, &lookout->checks[i - 1], now);
            lookout->checks[i - 1] = lookout->checks[--lookout->check_count];
        }
    }
    if (count > 0 && lookout->checks == NULL) {
        lookout->checks = calloc(FAB_LIVENESS_CHECKS_MAX, sizeof(*lookout->checks));
    }
    for (size_t i = 0; i < count && lookout->checks != NULL; i++) {
        struct fab_liveness_check *check = &lookout->checks[lookout->check_count++];

        *check = (struct fab_liveness_check){.peer = silent[i], .descriptor = -1};
        if (!subject->look_up(subject->context, silent[i], &check->contact)) {
            check->contact = (struct fab_contact){0};
        }
    }
    for (size_t i = 0; i < lookout->check_count && lookout->checks != NULL; i++) {
        advance(lookout, &lookout->checks[i], now);
    }
}

void fab_end_liveness_checks(struct fab_lookout *lookout)
{
    for (; lookout->check_count > 0; lookout->check_count--) {
        release(lookout, &lookout->checks[lookout->check_count - 1], 0);
    }
    free(lookout->checks);
}
