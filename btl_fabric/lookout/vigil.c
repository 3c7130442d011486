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

static void release(struct fab_lookout *lookout, struct fab_vigil *vigil, fab_time now)
{
    if (vigil->held) {
        lookout->subject.hold(lookout->subject.context, vigil->peer, false);
    }
    if (vigil->descriptor >= 0) {
        close(vigil->descriptor);
    }
    vigil->descriptor = -1;
    vigil->held = false;
    vigil->since = now;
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

static void tell(const struct fab_lookout *lookout, struct fab_vigil *vigil)
{
    char host[FAB_NAME_SIZE];
    struct fab_text text;

    fab_copy_name(host, vigil->contact.host, sizeof(vigil->contact.host));
    fab_text_set(&text, "rank %u%s on %s is stopped or in a debugger; the job waits for it",
                 vigil->peer.rank, vigil->peer.job != lookout->card.job ? " of another job" : "",
                 host);
    fab_warn(lookout->subject.host, "stopped", text.chars);
    vigil->told = true;
}

static void advance(struct fab_lookout *lookout, struct fab_vigil *vigil, fab_time now)
{
    uint64_t network = lookout->subject.network;
    size_t ways = fab_contact_ways(&vigil->contact, network);
    int patience = 0;

    if (vigil->held) {
        if (is_ready(vigil->descriptor, POLLIN, 0)) {
            release(lookout, vigil, now);
        } else if (!vigil->told
                   && now - vigil->since > fab_lookout_settings(lookout)->peer_timeout) {
            tell(lookout, vigil);
        }
        return;
    }
    if (ways > 0 && now - vigil->since >= RETRY_INTERVAL
        && !is_ready(vigil->descriptor, POLLOUT, 0)) {
        release(lookout, vigil, now);
        vigil->descriptor = fab_contact_dial(&vigil->contact, network, vigil->attempts++ % ways);
        patience = lookout->vigil_count == 1 ? CONNECT_MILLISECONDS : 0;
    }
    if (vigil->descriptor < 0 || !is_ready(vigil->descriptor, POLLOUT, patience)) {
        return;
    }
    if (keep_alive(vigil->descriptor, vigil->contact.network == network)
        && fab_contact_ask(&vigil->contact, vigil->descriptor, FAB_WISH_STATUS) == 0) {
        /* A peer that runs answers at once, and then its silence has another cause. */
        vigil->held = !is_ready(vigil->descriptor, POLLIN, CONNECT_MILLISECONDS);
    }
    if (vigil->held) {
        lookout->subject.hold(lookout->subject.context, vigil->peer, true);
    } else {
        release(lookout, vigil, now);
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

void fab_keep_vigils(struct fab_lookout *lookout)
{
    const struct fab_subject *subject = &lookout->subject;
    struct fab_name silent[FAB_VIGILS_MAX];
    size_t count = subject->list_silent(subject->context, silent, FAB_VIGILS_MAX);
    fab_time now = fab_now();

    for (size_t i = lookout->vigil_count; i > 0; i--) {
        if (!take(silent, &count, lookout->vigils[i - 1].peer)) {
            release(lookout, &lookout->vigils[i - 1], now);
            lookout->vigils[i - 1] = lookout->vigils[--lookout->vigil_count];
        }
    }
    if (count > 0 && lookout->vigils == NULL) {
        lookout->vigils = calloc(FAB_VIGILS_MAX, sizeof(*lookout->vigils));
    }
    for (size_t i = 0; i < count && lookout->vigils != NULL; i++) {
        struct fab_vigil *vigil = &lookout->vigils[lookout->vigil_count++];

        *vigil = (struct fab_vigil){.peer = silent[i], .descriptor = -1};
        if (!subject->look_up(subject->context, silent[i], &vigil->contact)) {
            vigil->contact = (struct fab_contact){0};
        }
    }
    for (size_t i = 0; i < lookout->vigil_count && lookout->vigils != NULL; i++) {
        advance(lookout, &lookout->vigils[i], now);
    }
}

void fab_end_vigils(struct fab_lookout *lookout)
{
    for (; lookout->vigil_count > 0; lookout->vigil_count--) {
        release(lookout, &lookout->vigils[lookout->vigil_count - 1], 0);
    }
    free(lookout->vigils);
}
