/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Accepts connections to the agent, and answers each caller that presents the rank's key. Other
 * callers get no answer, and hold a descriptor only briefly.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "btl_fabric/diagnosis/format.h"
#include "btl_fabric/diagnosis/state.h"
#include "btl_fabric/diagnosis/survey.h"

static struct pollfd *caller_at(struct fab_answerer *answerer, size_t slot)
{
    return &answerer->sockets[FAB_LISTENERS_MAX + slot];
}

static void drop(struct pollfd *socket)
{
    if (socket->fd >= 0) {
        close(socket->fd);
    }
    *socket = (struct pollfd){.fd = -1};
}

/* Compares in constant time, so that the timing reveals nothing about the key. */
static bool keys_match(const uint8_t *a, const uint8_t *b)
{
    volatile uint8_t difference = 0;

    for (size_t i = 0; i < FAB_KEY_SIZE; i++) {
        difference |= a[i] ^ b[i];
    }
    return difference == 0;
}

static void send_status(struct fab_agent *agent, int descriptor)
{
    const struct fab_agent_config *config = &agent->config;
    struct fab_status status = {.rank = agent->rank_info.rank,
                                .reply = FAB_REPLY_ANSWERED,
                                .pid = (uint64_t) getpid(),
                                .ending = atomic_load(&agent->finishing),
                                .stall_reported = atomic_load(&agent->stall.reported)};
    char text[FAB_ANSWER_MAX];
    FILE *file = fmemopen(text, sizeof(text), "w");

    if (file != NULL) {
        FAB_COPY_NAME(status.host, config->process->host_name);
        fab_tracker_describe(&agent->tracker, &status);
        config->describe(&status);
        fab_write_answer(file, &status);
        fflush(file);
        (void) send(descriptor, text, (size_t) ftell(file), MSG_NOSIGNAL);
        fclose(file);
    }
}

/*
 * A question is one small write, so a single recv gets all of it. After answering, wait for the
 * caller to close. The socket has SO_LINGER with a time of 0 (see common/contact.c), so closing it
 * here would reset the connection, and could discard the answer.
 */
static void serve(struct fab_agent *agent, size_t slot)
{
    struct fab_answerer *answerer = &agent->answerer;
    struct pollfd *caller = caller_at(answerer, slot);
    struct fab_question question;
    ssize_t length = recv(caller->fd, &question, sizeof(question), 0);

    if (length < 0 && errno == EAGAIN) {
        return;
    }
    if (length != sizeof(question) || answerer->answered[slot]
        || !keys_match(question.key, agent->rank_info.contact.key)) {
        drop(caller);
        return;
    }
    send_status(agent, caller->fd);
    answerer->answered[slot] = true;
    if (question.kind == FAB_ASK_ROSTER) {
        atomic_store(&agent->roster_wanted, true);
    } else if (question.kind == FAB_ASK_STACK) {
        fab_tracker_want_stacks(&agent->tracker);
    } else if (question.kind == FAB_ASK_LAST) {
        fab_wakeup_post(&agent->last_question);
        /*
         * This rank is about to end, and will close the socket without waiting for the caller. Turn
         * SO_LINGER off, so that the close does not reset the connection and discard the answer.
         */
        (void) setsockopt(caller->fd, SOL_SOCKET, SO_LINGER, &(struct linger){0},
                          sizeof(struct linger));
    }
}

/* Returns a free slot, or else the slot of the caller that has been connected the longest. */
static size_t choose_slot(struct fab_answerer *answerer)
{
    size_t oldest = 0;

    for (size_t slot = 0; slot < FAB_CALLERS_MAX; slot++) {
        if (caller_at(answerer, slot)->fd < 0) {
            return slot;
        }
        oldest = answerer->accepted_at[slot] < answerer->accepted_at[oldest] ? slot : oldest;
    }
    return oldest;
}

static bool has_callers(struct fab_answerer *answerer)
{
    for (size_t slot = 0; slot < FAB_CALLERS_MAX; slot++) {
        if (caller_at(answerer, slot)->fd >= 0) {
            return true;
        }
    }
    return false;
}

/*
 * Handles an accept that failed for lack of descriptors. A caller left in the listen queue takes
 * this rank for stopped, and peers wait for a stopped rank for ever. So release the spare
 * descriptor if there is one. Otherwise skip the listener for one poll, or close it if it is a
 * network listener and no connected caller will free a descriptor.
 */
static void make_room(struct fab_answerer *answerer, struct pollfd *listener, bool is_local)
{
    if (answerer->spare >= 0) {
        close(answerer->spare);
        answerer->spare = -1;
    } else if (has_callers(answerer) || is_local) {
        listener->events = 0;
    } else {
        drop(listener);
    }
}

static void admit(struct fab_agent *agent, struct pollfd *listener, fab_time now)
{
    struct fab_answerer *answerer = &agent->answerer;
    size_t slot = choose_slot(answerer);
    int descriptor = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (descriptor >= 0) {
        drop(caller_at(answerer, slot));
        *caller_at(answerer, slot) = (struct pollfd){.fd = descriptor, .events = POLLIN};
        answerer->accepted_at[slot] = now;
        answerer->answered[slot] = false;
        serve(agent, slot);
    } else if (errno == EMFILE || errno == ENFILE) {
        make_room(answerer, listener, listener->fd == agent->local_listener);
    } else if (errno != EAGAIN) {
        listener->events = 0;
    }
}

void fab_answer(struct fab_agent *agent, fab_time timeout)
{
    struct fab_answerer *answerer = &agent->answerer;
    struct timespec wait = fab_timespec(timeout);
    size_t used = FAB_LISTENERS_MAX + (has_callers(answerer) ? FAB_CALLERS_MAX : 0);
    fab_time now;

    if (ppoll(answerer->sockets, used, &wait, NULL) < 0 && errno != EINTR) {
        nanosleep(&wait, NULL);
    }
    if (!fab_descriptors_are_intact(agent->config.descriptors)) {
        return;
    }
    now = fab_now();
    for (size_t slot = 0; slot < FAB_CALLERS_MAX; slot++) {
        if (caller_at(answerer, slot)->revents != 0) {
            serve(agent, slot);
        } else if (now - answerer->accepted_at[slot] > FAB_ANSWER_TIMEOUT) {
            drop(caller_at(answerer, slot));
        }
    }
    if (answerer->spare < 0 && !has_callers(answerer)) {
        answerer->spare = fcntl(agent->local_listener, F_DUPFD_CLOEXEC, 0);
    }
    for (size_t i = 0; i < FAB_LISTENERS_MAX; i++) {
        answerer->sockets[i].events = POLLIN;
        if (answerer->sockets[i].revents != 0) {
            admit(agent, &answerer->sockets[i], now);
        }
    }
}

void fab_answerer_close(struct fab_answerer *answerer)
{
    for (size_t i = 0; i < FAB_LISTENERS_MAX + FAB_CALLERS_MAX; i++) {
        drop(&answerer->sockets[i]);
    }
    if (answerer->spare >= 0) {
        close(answerer->spare);
    }
}
