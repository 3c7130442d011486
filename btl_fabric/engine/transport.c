/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens the layers from the bottom up, and drains and closes them. */
#include "btl_fabric/transport.h"

#include <stdlib.h>
#include <sys/sysinfo.h>

#include "btl_fabric/engine/delivery.h"
#include "btl_fabric/engine/idle.h"
#include "btl_fabric/engine/poll.h"
#include "btl_fabric/engine/progress.h"
#include "btl_fabric/engine/ticker.h"

/* How long the last acknowledgements may take to leave. */
#define LINGER (200 * FAB_MILLISECOND)
#define LOCK_TIMEOUT_AT_EXIT FAB_SECOND
#define DRAIN_PAUSE (50 * FAB_MICROSECOND)

static unsigned ranks_per_core(const struct fab_process *process)
{
    const size_t most = 16;

    return (unsigned) fab_min(fab_max(process->local_size / (size_t) get_nprocs(), 1), most);
}

/* Once this function has run, fab_close can undo whatever has been opened. */
static void init_layers(struct fab_transport *transport)
{
    transport->providers.context = &transport->context;
    fab_links_init(&transport->links, &transport->providers, sizeof(struct fab_timed_link));
    fab_channels_init(&transport->channels, &transport->providers.pool);
    transport->peers = (struct fab_peers){.context = &transport->context,
                                          .providers = &transport->providers,
                                          .links = &transport->links,
                                          .channels = &transport->channels,
                                          .regions = &transport->regions};
    fab_peers_init(&transport->peers);
    transport->delivery.dispatcher = pthread_self();
    transport->watch.client_descriptor = -1;
}

static int open_layers(struct fab_transport *transport, struct fab_text *error)
{
    int status = fab_descriptors_open(&transport->context.descriptors);

    if (status != 0) {
        return fab_text_failure(error, status, "open a descriptor");
    }
    if (!fab_random_refill(&transport->context.random)) {
        return fab_text_failure(error, -FI_ENOSYS, "get random numbers from the kernel");
    }
    transport->self = fab_peer_find_or_create(&transport->peers, transport->context.process.name);
    if (transport->self == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "open the transport");
    }
    status = fab_waiter_open(&transport->tick_state.timer);
    if (status != 0) {
        return fab_text_failure(error, status, "open a timer");
    }
    status = fab_providers_open(&transport->providers, sizeof(struct fab_packet), error);
    if (status != 0) {
        return status;
    }
    status = fab_regions_open(&transport->regions, &transport->providers);
    if (status != 0) {
        return fab_text_failure(error, status, "register memory");
    }
    status = fab_idle_open(transport);
    if (status != 0) {
        return fab_text_failure(error, status, "prepare the queues for waiting");
    }
    /*
     * fab_progress returns at once unless `in_use` is set. With adaptive waiting, set it from the
     * start, so that a rank that waits for its first message can sleep.
     */
    FAB_POKE(transport->in_use, transport->context.settings.adaptive_wait);
    status = fab_ticker_start(transport);
    return status == 0 ? 0 : fab_text_failure(error, status, "start a thread");
}

int fab_open(const struct fab_settings *settings, const struct fab_process *process,
             struct fab_transport **transport, struct fab_text *error)
{
    struct fab_transport *created = calloc(1, sizeof(*created));
    int status;

    if (created == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "open the transport");
    }
    created->context.settings = *settings;
    created->context.process = *process;
    created->context.crowding = ranks_per_core(process);
    init_layers(created);
    fab_lock(created);
    status = open_layers(created, error);
    fab_unlock(created);
    if (status != 0) {
        fab_close(created);
        return status;
    }
    *transport = created;
    return 0;
}

void fab_note_job_is_over(struct fab_transport *transport)
{
    fab_lock(transport);
    fab_peers_note_job_is_over(&transport->peers);
    fab_unlock(transport);
}

void fab_stop_liveness_checks(struct fab_transport *transport)
{
    fab_peers_stop_liveness_checks(&transport->peers);
}

/* The loop needs no deadline of its own, as each peer's timers limit the wait for that peer. */
void fab_drain(struct fab_transport *transport)
{
    fab_time busy_at = fab_now();

    fab_ticker_stop(transport);
    fab_lock(transport);
    fab_peers_drain(&transport->peers);
    while (FAB_PEEK(transport->in_use)) {
        int events = fab_turn(transport, true);

        fab_service(transport);
        fab_discard_deliveries(transport);
        if (!fab_list_empty(&transport->peers.active)
            || !fab_list_empty(&transport->channels.busy)) {
            busy_at = fab_now();
        } else if (fab_list_empty(&transport->links.closed) || fab_now() - busy_at > LINGER) {
            break;
        }
        if (events == 0) {
            fab_sleep(transport, &transport->context.lock, DRAIN_PAUSE);
        }
    }
    fab_unlock(transport);
}

/*
 * The wait for the lock is limited, because the exiting thread may be in a signal handler and hold
 * the lock itself.
 */
void fab_prepare_to_exit(struct fab_transport *transport, bool waits)
{
    if (!fab_descriptors_are_intact(&transport->context.descriptors)
        || !fab_mutex_lock_within(&transport->context.lock, LOCK_TIMEOUT_AT_EXIT)) {
        return;
    }
    /* Stop batching, so that a message that a later exit handler sends is not held back. */
    transport->context.settings.batch = false;
    fab_channels_end_burst(&transport->channels);
    fab_peers_announce_exit(&transport->peers);
    fab_service(transport);
    while (waits && !fab_peers_have_heard_of_exit(&transport->peers)) {
        if (fab_turn(transport, true) == 0) {
            fab_sleep(transport, &transport->context.lock, DRAIN_PAUSE);
        }
        fab_service(transport);
    }
    fab_unlock(transport);
}

void fab_close(struct fab_transport *transport)
{
    fab_stop_liveness_checks(transport);
    fab_ticker_stop(transport);
    fab_lock(transport);
    fab_peers_abandon(&transport->peers);
    fab_links_close_all(&transport->links);
    fab_reap_links(transport, true);
    fab_discard_deliveries(transport);
    fab_regions_close(&transport->regions);
    fab_idle_close(transport);
    fab_providers_close(&transport->providers);
    fab_unlock(transport);

    /* Close the client last: the providers may use memory posted to them until they are closed. */
    if (transport->context.client != NULL) {
        fab_lock(transport);
        transport->context.client->close(transport->context.client);
        fab_unlock(transport);
    }
    fab_peers_free(&transport->peers);
    fab_regions_free(&transport->regions);
    fab_links_destroy(&transport->links);
    fab_providers_free(&transport->providers);
    if (transport->tick_state.timer != NULL) {
        fab_waiter_close(transport->tick_state.timer);
    }
    fab_descriptors_close(&transport->context.descriptors);
    free(transport);
}
