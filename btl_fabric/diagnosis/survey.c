/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs a survey as one call to each rank: connect, ask, and read the answer, all within the
 * survey's timeout.
 */
#include "btl_fabric/diagnosis/survey.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "btl_fabric/diagnosis/format.h"

/*
 * TCP waits a second before it resends a lost SYN, so a slow connect is started again instead. The
 * timeout doubles after each round of the rank's addresses, but no sooner than after two attempts.
 */
#define FIRST_CONNECT_TIMEOUT (250 * FAB_MILLISECOND)

enum {
    ATTEMPTS_MAX = 8,
    ATTEMPTS_BEFORE_KNOCK = 2,
    SOCKETS_OF_A_CALL = 2,
    POLL_MILLISECONDS = 50
};

struct call {
    const struct fab_contact *contact; /* NULL while the slot is free */
    struct fab_status *status;
    struct pollfd *socket;
    unsigned attempts;
    bool refused;
    int knock; /* see fab_contact_knock; negative if there is none */
    bool host_is_up;
    fab_time redial_at;
    fab_time ends_at;
    char *answer;
    size_t length;
};

static void hang_up(struct call *call)
{
    if (call->socket->fd >= 0) {
        close(call->socket->fd);
    }
    *call->socket = (struct pollfd){.fd = -1};
    call->host_is_up |= fab_contact_knock_was_answered(call->knock);
    call->knock = -EBADF;
}

static void conclude(struct call *call, enum fab_reply reply)
{
    call->status->reply = reply;
    hang_up(call);
    free(call->answer);
    *call = (struct call){.socket = call->socket};
}

/*
 * A host that is up leaves a connect unanswered when the rank's listen queue is full. That queue
 * fills only if the rank has ceased to call accept, so the rank counts as stopped.
 */
static enum fab_reply explain_failure_to_connect(const struct call *call)
{
    if (call->refused) {
        return FAB_REPLY_DEAD;
    }
    return call->host_is_up ? FAB_REPLY_STOPPED : FAB_REPLY_UNREACHABLE;
}

/*
 * Connects to the rank's next address, or concludes the call if no attempt is left. `error` is the
 * negative errno of the previous attempt, or 0.
 */
static void try_next_route(const struct fab_survey *survey, struct call *call, int error,
                           fab_time now)
{
    size_t routes = fab_contact_count_routes(call->contact, survey->network);

    hang_up(call);
    while (call->socket->fd < 0) {
        call->refused |= error == -ECONNREFUSED || error == -ECONNRESET || error == -EPIPE;
        if (routes == 0 || error == -EMFILE || error == -ENFILE) {
            conclude(call, FAB_REPLY_UNASKED);
            return;
        }
        /* A Unix socket's queue fills only if nobody accepts. */
        if (error == -EAGAIN) {
            conclude(call, FAB_REPLY_STOPPED);
            return;
        }
        if (call->attempts >= (call->refused ? routes : ATTEMPTS_MAX)) {
            conclude(call, explain_failure_to_connect(call));
            return;
        }
        call->redial_at = now + (FIRST_CONNECT_TIMEOUT << call->attempts / fab_max(routes, 2));
        if (call->attempts >= ATTEMPTS_BEFORE_KNOCK && call->knock < 0) {
            call->knock =
                fab_contact_knock(call->contact, survey->network, call->attempts % routes);
        }
        error = fab_contact_connect(call->contact, survey->network, call->attempts++ % routes);
        *call->socket = (struct pollfd){.fd = error >= 0 ? error : -1, .events = POLLOUT};
    }
}

static void ask(const struct fab_survey *survey, struct call *call, fab_time now)
{
    int error = fab_contact_ask(call->contact, call->socket->fd, survey->kind);

    if (error != 0) {
        try_next_route(survey, call, error, now);
    } else {
        call->socket->events = POLLIN;
    }
}

static bool is_whole(const struct call *call)
{
    static const char end[] = "\n" FAB_LAST_LINE;

    return call->length >= strlen(end)
           && memcmp(call->answer + call->length - strlen(end), end, strlen(end)) == 0;
}

/*
 * Reads more of the answer. An invalid answer means that the rank is dead, and another process has
 * taken over its port.
 */
static void take_answer(struct call *call)
{
    struct fab_status status;
    ssize_t length;

    if (call->answer == NULL && (call->answer = malloc(FAB_ANSWER_MAX)) == NULL) {
        conclude(call, FAB_REPLY_UNASKED);
        return;
    }
    length = recv(call->socket->fd, call->answer + call->length, FAB_ANSWER_MAX - call->length, 0);
    if (length < 0 && errno == EAGAIN) {
        return;
    }
    if (length <= 0) {
        conclude(call, length == 0 || errno == ECONNRESET ? FAB_REPLY_DEAD : FAB_REPLY_UNREACHABLE);
        return;
    }
    call->length += (size_t) length;
    if (!is_whole(call)) {
        return;
    }
    if (fab_read_answer(call->answer, call->length, call->status->rank, &status)) {
        *call->status = status;
        conclude(call, FAB_REPLY_ANSWERED);
    } else {
        conclude(call, FAB_REPLY_DEAD);
    }
}

/*
 * Classifies a call that has timed out. The rank counts as stopped only if its host is known to be
 * up, because it acknowledged the question or answered fab_contact_knock.
 */
static enum fab_reply explain_silence(const struct fab_survey *survey, const struct call *call)
{
    int unacknowledged = 0;

    if (call->socket->events == POLLOUT) {
        return explain_failure_to_connect(call);
    }
    if (call->contact->network != survey->network) {
        (void) ioctl(call->socket->fd, SIOCOUTQ, &unacknowledged);
    }
    return unacknowledged == 0 && call->length == 0 ? FAB_REPLY_STOPPED : FAB_REPLY_UNREACHABLE;
}

static void advance(const struct fab_survey *survey, struct call *call, fab_time now)
{
    bool connecting = call->socket->events == POLLOUT;

    if (call->socket->revents != 0 && connecting) {
        ask(survey, call, now);
    } else if (call->socket->revents != 0) {
        take_answer(call);
    } else if (now >= call->ends_at) {
        conclude(call, explain_silence(survey, call));
    } else if (connecting && now >= call->redial_at) {
        try_next_route(survey, call, -ETIMEDOUT, now);
    }
}

static void begin(const struct fab_survey *survey, struct call *call, size_t index, fab_time now)
{
    call->contact = &survey->contacts[index];
    call->status = &survey->statuses[index];
    call->ends_at = now + survey->timeout;
    call->knock = -EBADF;
    if (call->status->host[0] == '\0') {
        fab_copy_printable(call->status->host, sizeof(call->status->host), call->contact->host,
                           sizeof(call->contact->host));
    }
    try_next_route(survey, call, 0, now);
}

static void run(const struct fab_survey *survey, struct call *calls, struct pollfd *sockets,
                size_t slots)
{
    fab_time polled_at = fab_now();
    fab_time started_at = polled_at;
    size_t next = 0;

    for (bool busy = true; busy;) {
        fab_time now = fab_now();
        bool may_begin = survey->time_limit == 0 || now - started_at < survey->time_limit;

        /* If this process was itself stopped, extend the deadlines by the time that it lost. */
        fab_time lost = now - polled_at > FAB_SECOND ? now - polled_at : 0;

        busy = false;
        for (struct call *call = calls; call < calls + slots; call++) {
            if (call->contact != NULL) {
                call->ends_at += lost;
                advance(survey, call, now);
            }
            while (call->contact == NULL && next < survey->count && may_begin) {
                begin(survey, call, next++, now);
            }
            busy |= call->contact != NULL;
        }
        polled_at = now;
        (void) poll(sockets, slots, busy ? POLL_MILLISECONDS : 0);
    }
}

void fab_survey(const struct fab_survey *survey)
{
    size_t slots = fab_max(fab_min(survey->count, survey->descriptors / SOCKETS_OF_A_CALL), 1);
    struct call *calls = calloc(slots, sizeof(*calls));
    struct pollfd *sockets = calloc(slots, sizeof(*sockets));

    for (size_t i = 0; i < survey->count; i++) {
        survey->statuses[i].reply = FAB_REPLY_UNASKED;
    }
    if (calls != NULL && sockets != NULL) {
        for (size_t i = 0; i < slots; i++) {
            calls[i].socket = &sockets[i];
            sockets[i].fd = -1;
        }
        run(survey, calls, sockets, slots);
    }
    free(sockets);
    free(calls);
}
