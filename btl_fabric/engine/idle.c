/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides when a progress call that finds nothing yields or sleeps. The caller does not say whether
 * it is waiting or only testing, but a wait calls progress back to back. `idleness` therefore grows
 * with the time spent in calls that find nothing, and shrinks with the time spent between calls.
 */
#include "btl_fabric/engine/idle.h"

#include <sched.h>

#define QUICK_CALL_GAP (3 * FAB_MICROSECOND / 2)
#define YIELD_AFTER (30 * FAB_MICROSECOND)
#define SLEEP_AFTER (300 * FAB_MICROSECOND)
#define IDLENESS_MAX FAB_MILLISECOND
#define CROWDED_YIELD (5 * FAB_MICROSECOND)
#define FIRST_STEP (50 * FAB_MICROSECOND)
/*
 * The longest sleep, and so the most by which other transports and queues without a descriptor are
 * delayed.
 */
#define LAST_STEP (2 * FAB_MILLISECOND)

enum {
    GAP_PENALTY = 16,
    QUICK_CALLS_BEFORE_SLEEP = 4
};

int fab_idle_open(struct fab_transport *transport)
{
    struct fab_waiter *waiter = NULL;
    int status = fab_settings_sleep(&transport->context.settings) ? fab_waiter_open(&waiter) : 0;

    transport->idle.waiter = waiter;
    for (size_t i = 0; waiter != NULL && status == 0 && i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = transport->providers.domains[i];

        if (domain != NULL) {
            status = fab_waiter_add_queue(waiter, &domain->completion_waitable, domain);
        }
        if (domain != NULL && domain->events != NULL && status == 0) {
            status = fab_waiter_add_queue(waiter, &domain->event_waitable, &domain->events);
        }
    }
    return status;
}

/*
 * A failure to add the queue is ignored. It only causes a delay, because a sleeping thread wakes
 * and polls whenever its short timeout expires.
 */
void fab_idle_watch(struct fab_transport *transport, struct fab_domain *domain)
{
    if (transport->idle.waiter != NULL) {
        (void) fab_waiter_add_queue(transport->idle.waiter, &domain->completion_waitable, domain);
    }
}

void fab_idle_close(struct fab_transport *transport)
{
    if (transport->idle.waiter != NULL) {
        fab_waiter_close(transport->idle.waiter);
    }
}

/*
 * Whether every fab_turn polls `source`, which the waiter has reported as ready. Other sources are
 * polled only during housekeeping.
 */
static bool is_read_each_turn(const struct fab_transport *transport, const void *source)
{
    if (source == transport->providers.datagrams) {
        return transport->links.datagrams.hot_ticks > 0;
    }
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        const struct fab_domain *domain = transport->providers.domains[i];

        if (domain != NULL && (source == domain || source == domain->streams)) {
            return transport->links.counts[i] > 0;
        }
    }
    return source == transport->context.client;
}

void fab_sleep_until_work(struct fab_transport *transport, fab_time timeout)
{
    struct fab_idle *idle = &transport->idle;
    struct fab_client *client = transport->context.client;
    void *ready[2 * FAB_DOMAINS_MAX];
    int count;

    if ((fab_callbacks_are_due(transport) && transport->delivery.depth == 0)
        || (client != NULL && !client->prepare_to_sleep(client))) {
        return;
    }
    idle->sleepers++;
    count =
        fab_waiter_wait(idle->waiter, &transport->context.lock, timeout, ready, FAB_COUNT(ready));
    idle->sleepers--;
    for (int i = 0; i < count; i++) {
        if (!is_read_each_turn(transport, ready[i])) {
            FAB_POKE(transport->tick_state.housekeeping_due, true);
        }
    }
}

static void yield(struct fab_transport *transport, fab_time now)
{
    fab_unlock(transport);
    sched_yield();
    fab_lock(transport);
    transport->idle.crowded = fab_now() - now > CROWDED_YIELD;
}

static void note_gap(struct fab_idle *idle, fab_time gap)
{
    if (gap <= QUICK_CALL_GAP) {
        idle->quick_calls++;
        return;
    }
    idle->quick_calls = 0;
    idle->idleness -= gap < idle->idleness / GAP_PENALTY ? GAP_PENALTY * gap : idle->idleness;
}

FAB_OUT_OF_LINE void fab_idle_back_off(struct fab_transport *transport, fab_time called_at)
{
    struct fab_idle *idle = &transport->idle;

    note_gap(idle, called_at - idle->returned_at);
    if (idle->idleness >= SLEEP_AFTER && idle->quick_calls >= QUICK_CALLS_BEFORE_SLEEP) {
        idle->step = idle->step == 0 || fab_has_retries(transport) ? FIRST_STEP : 2 * idle->step;
        idle->step = idle->step < LAST_STEP ? idle->step : LAST_STEP;
        idle->quick_calls = 0;
        fab_sleep_until_work(transport, idle->step);
    } else if (idle->quick_calls > 0 && idle->idleness < SLEEP_AFTER
               && (idle->idleness >= YIELD_AFTER || idle->crowded)) {
        yield(transport, called_at);
    }
    idle->returned_at = fab_now();
    idle->idleness += idle->returned_at - called_at;
    idle->idleness = idle->idleness < IDLENESS_MAX ? idle->idleness : IDLENESS_MAX;
}
