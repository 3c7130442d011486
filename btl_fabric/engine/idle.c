/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI does not say whether it waits or only tests. But a wait calls progress back to back,
 * so idleness is earned by time spent in fruitless calls, and lost by time spent between them.
 */
#include "btl_fabric/engine/idle.h"

#include <sched.h>

#include "btl_fabric/engine/progress.h"

#define QUICK_CALL_GAP (3 * FAB_MICROSECOND / 2)
#define YIELD_AFTER (30 * FAB_MICROSECOND)
#define SLEEP_AFTER (300 * FAB_MICROSECOND)
#define IDLENESS_MAX FAB_MILLISECOND
#define CROWDED_YIELD (5 * FAB_MICROSECOND)
#define FIRST_STEP (50 * FAB_MICROSECOND)
/* Other transports, and queues without a descriptor, are late by at most this. */
#define LAST_STEP (2 * FAB_MILLISECOND)
/* Every step and every tick looks at those queues, so the waiter's own timer has little to do. */
#define POLL_INTERVAL FAB_SECOND

enum {
    GAP_PENALTY = 16,
    QUICK_CALLS_BEFORE_SLEEP = 4
};

int fab_idle_open(struct fab_transport *transport)
{
    struct fab_waiter *waiter = NULL;
    int status =
        fab_settings_sleep(&transport->settings) ? fab_waiter_open(POLL_INTERVAL, &waiter) : 0;

    transport->rest.waiter = waiter;
    for (size_t i = 0; waiter != NULL && status == 0 && i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = transport->domains[i];

        if (domain != NULL) {
            status = fab_waiter_add_queue(waiter, &domain->completion_waitable, domain);
        }
        if (domain != NULL && domain->connected && status == 0) {
            status = fab_waiter_add_queue(waiter, &domain->event_waitable, &domain->events);
        }
    }
    return status;
}

void fab_idle_close(struct fab_transport *transport)
{
    if (transport->rest.waiter != NULL) {
        fab_waiter_close(transport->rest.waiter);
    }
}

/* It does not ask what ended the sleep: the next turn finds that sooner. */
void fab_sleep_until_work(struct fab_transport *transport, fab_time timeout)
{
    struct fab_idle *rest = &transport->rest;
    void *ready = NULL;

    if (fab_delivery_waits(&transport->delivery) && transport->delivery.depth == 0) {
        return;
    }
    if (fab_waiter_arm(rest->waiter, &ready, 1) > 0) {
        /* The queue may be one that only a thorough turn reads. */
        FAB_POKE(transport->ticker.due, true);
        return;
    }
    rest->sleepers++;
    fab_unlock(transport);
    (void) fab_waiter_sleep(rest->waiter, timeout);
    fab_lock(transport);
    rest->sleepers--;
}

static void yield(struct fab_transport *transport, fab_time now)
{
    fab_unlock(transport);
    sched_yield();
    fab_lock(transport);
    transport->rest.crowded = fab_now() - now > CROWDED_YIELD;
}

static void note_gap(struct fab_idle *rest, fab_time gap)
{
    if (gap <= QUICK_CALL_GAP) {
        rest->quick_calls++;
        return;
    }
    rest->quick_calls = 0;
    rest->idleness -= gap < rest->idleness / GAP_PENALTY ? GAP_PENALTY * gap : rest->idleness;
}

FAB_OUT_OF_LINE void fab_idle_back_off(struct fab_transport *transport, fab_time called_at)
{
    struct fab_idle *rest = &transport->rest;

    note_gap(rest, called_at - rest->returned_at);
    if (rest->idleness >= SLEEP_AFTER && rest->quick_calls >= QUICK_CALLS_BEFORE_SLEEP) {
        rest->step = rest->step == 0 || fab_has_retries(transport) ? FIRST_STEP : 2 * rest->step;
        rest->step = rest->step < LAST_STEP ? rest->step : LAST_STEP;
        rest->quick_calls = 0;
        fab_sleep_until_work(transport, rest->step);
    } else if (rest->quick_calls > 0 && rest->idleness < SLEEP_AFTER
               && (rest->idleness >= YIELD_AFTER || rest->crowded)) {
        yield(transport, called_at);
    }
    rest->returned_at = fab_now();
    rest->idleness += rest->returned_at - called_at;
    rest->idleness = rest->idleness < IDLENESS_MAX ? rest->idleness : IDLENESS_MAX;
}
