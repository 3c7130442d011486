/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes the transport, and says what it is doing. */
#include "btl_fabric/transport.h"

#include <stdlib.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/engine/progress.h"
#include "btl_fabric/provider/setup.h"
#include "btl_fabric/rma/region.h"

/* How long the last acknowledgements may take to leave. */
#define LAST_WORDS (200 * FAB_MILLISECOND)
#define DRAIN_PAUSE (50 * FAB_MICROSECOND)

static int start(struct fab_transport *transport, struct fab_text *error)
{
    int status;

    if (!fab_random_refill(&transport->random)) {
        return fab_text_failure(error, -FI_ENOSYS, "get random numbers from the kernel");
    }
    transport->record = calloc(1, FAB_RECORD_MAX);
    transport->self = fab_peer_find_or_create(transport, transport->host.name);
    if (transport->record == NULL || transport->self == NULL || !fab_pool_init(&transport->pool)) {
        return fab_text_failure(error, -FI_ENOMEM, "allocate the send buffers");
    }
    status = fab_providers_open(transport, error);
    if (status != 0) {
        return status;
    }
    status = fab_regions_open(transport);
    if (status != 0) {
        return fab_text_failure(error, status, "register memory");
    }
    status = fab_idle_open(transport);
    if (status != 0) {
        return fab_text_failure(error, status, "prepare the queues for waiting");
    }
    if (transport->settings.adaptive_wait) {
        fab_engage(transport);
    }
    status = fab_ticker_start(transport);
    return status == 0 ? 0 : fab_text_failure(error, status, "start a thread");
}

int fab_open(const struct fab_settings *settings, const struct fab_host *host,
             struct fab_transport **transport, struct fab_text *error)
{
    struct fab_transport *created = calloc(1, sizeof(*created));
    int status;

    if (created == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "open the transport");
    }
    created->settings = *settings;
    created->host = *host;
    created->delivery.dispatcher = pthread_self();
    FAB_POKE(created->burst, 1);
    fab_list_init(&created->busy_peers);
    fab_list_init(&created->owed_peers);
    fab_list_init(&created->active_peers);
    fab_list_init(&created->opening_links);
    fab_list_init(&created->closed_links);

    status = start(created, error);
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
    transport->job_is_over = true;
    transport->job_ended_at = fab_now();
    fab_unlock(transport);
}

/* The watch bounds the wait for each peer. */
void fab_drain(struct fab_transport *transport)
{
    const struct timespec pause = fab_timespec(DRAIN_PAUSE);
    fab_time busy_at = fab_now();

    fab_ticker_stop(&transport->ticker);
    fab_lock(transport);
    transport->draining = true;
    FAB_LIST_EACH (entry, &transport->active_peers) {
        struct fab_peer *peer = FAB_CONTAINER(entry, struct fab_peer, on_active);

        peer->closing = true;
        fab_peer_wake(peer);
    }
    while (FAB_PEEK(transport->engaged)) {
        int events = fab_turn(transport, true);

        fab_service_peers(transport);
        fab_discard_deliveries(transport);
        if (!fab_list_empty(&transport->active_peers) || !fab_list_empty(&transport->busy_peers)) {
            busy_at = fab_now();
        } else if (fab_list_empty(&transport->closed_links) || fab_now() - busy_at > LAST_WORDS) {
            break;
        }
        if (events == 0) {
            nanosleep(&pause, NULL);
        }
    }
    fab_unlock(transport);
}

static void free_peers(struct fab_transport *transport)
{
    for (size_t i = 0; i < transport->peers.size; i++) {
        if (transport->peers.slots[i] != NULL) {
            fab_peer_free(transport->peers.slots[i]);
        }
    }
    free((void *) transport->peers.slots);
    for (struct fab_node *node; (node = fab_queue_pop(&transport->spare_chunks)) != NULL;) {
        free(FAB_CONTAINER(node, struct fab_chunk, node));
    }
}

void fab_close(struct fab_transport *transport)
{
    fab_ticker_stop(&transport->ticker);
    transport->draining = true;
    FAB_LIST_EACH (entry, &transport->active_peers) {
        fab_peer_let_go(FAB_CONTAINER(entry, struct fab_peer, on_active));
    }
    fab_links_close_endpoints(transport);
    fab_discard_deliveries(transport);
    fab_regions_close(transport);
    fab_idle_close(transport);
    fab_providers_close(transport);
    fab_links_free(transport);
    free_peers(transport);
    fab_pool_destroy(&transport->pool);
    free(transport->delivery.taken.spare_assembly);
    free(transport->record);
    free(transport);
}

struct fab_properties fab_properties(const struct fab_transport *transport)
{
    const struct fab_domain *network = transport->domains[FAB_SHM_DOMAIN + 1];
    bool registers_local = network != NULL && network->registers_local;
    bool hardware = network != NULL && network->traits->hardware;

    return (struct fab_properties){
        .hardware = hardware,
        .costly_registration = hardware || registers_local,
        .unregistered_limit = registers_local ? FAB_FRAMED_ACCESS_MAX : SIZE_MAX,
        .shm_file = transport->domains[FAB_SHM_DOMAIN] != NULL ? transport->shm_file : NULL,
    };
}

bool fab_describe_path(const struct fab_transport *transport, enum fab_path path,
                       struct fab_text *text)
{
    size_t count = 0;

    for (size_t i = 0; i < transport->rail_count; i++) {
        const struct fab_rail *rail = &transport->rails[i];

        if (fab_domain_path(rail->domain) != path) {
            continue;
        }
        if (count++ == 0) {
            fab_text_set(text, "provider %s, %s", fab_domain_provider(rail->domain),
                         fab_link_kind_name(rail->domain->connected));
        }
        if (path == FAB_PATH_NETWORK) {
            fab_text_add(text, count == 1 ? ", on " : ", ");
            fab_nic_describe(&rail->nic, text);
        }
    }
    return count > 0;
}

bool fab_describe_rail(struct fab_transport *transport, size_t index, struct fab_text *text,
                       uint64_t *bytes)
{
    index += transport->domains[FAB_SHM_DOMAIN] != NULL;
    if (index >= transport->rail_count) {
        return false;
    }
    fab_text_clear(text);
    fab_nic_describe(&transport->rails[index].nic, text);
    fab_lock(transport);
    *bytes = transport->rails[index].bytes;
    fab_unlock(transport);
    return true;
}

void fab_read_counters(struct fab_transport *transport, struct fab_counters *counters)
{
    fab_lock(transport);
    *counters = transport->counters;
    fab_unlock(transport);
}

const void *fab_own_record(const struct fab_transport *transport, size_t *size)
{
    *size = fab_record_size(transport->record);
    return transport->record;
}

struct fab_peer *fab_self(struct fab_transport *transport)
{
    return transport->self;
}
