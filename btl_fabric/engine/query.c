/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers the application's questions about the transport. */
#include "btl_fabric/engine/state.h"

struct fab_properties fab_properties(const struct fab_transport *transport)
{
    const struct fab_domain *shm = transport->providers.domains[FAB_SHM_DOMAIN];
    const struct fab_domain *network = transport->providers.domains[FAB_SHM_DOMAIN + 1];
    bool registers_local = network != NULL && network->registers_local;
    bool hardware = network != NULL && network->traits->hardware;
    uint64_t megabits = 0;

    for (size_t i = 0; i < transport->providers.rail_count; i++) {
        megabits = fab_max(megabits, transport->providers.rails[i].nic.megabits);
    }
    return (struct fab_properties){
        .hardware = hardware,
        .costly_registration = hardware || registers_local,
        .unregistered_limit = registers_local ? FAB_FRAMED_ACCESS_MAX : SIZE_MAX,
        .shm_file = shm != NULL ? shm->file : NULL,
        .host_id = transport->providers.record->network_id,
        .megabits = megabits,
    };
}

bool fab_describe_path(const struct fab_transport *transport, enum fab_path path,
                       struct fab_text *text)
{
    size_t count = 0;

    for (size_t i = 0; i < transport->providers.rail_count; i++) {
        const struct fab_rail *rail = &transport->providers.rails[i];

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
    index += transport->providers.domains[FAB_SHM_DOMAIN] != NULL;
    if (index >= transport->providers.rail_count) {
        return false;
    }
    fab_text_clear(text);
    fab_nic_describe(&transport->providers.rails[index].nic, text);
    fab_lock(transport);
    *bytes = transport->providers.rails[index].bytes;
    fab_unlock(transport);
    return true;
}

void fab_read_counters(struct fab_transport *transport, struct fab_counters *counters)
{
    fab_lock(transport);
    *counters = transport->context.counters;
    fab_unlock(transport);
}

const void *fab_own_record(const struct fab_transport *transport, size_t *size)
{
    *size = fab_record_size(transport->providers.record);
    return transport->providers.record;
}

struct fab_peer *fab_self(struct fab_transport *transport)
{
    return transport->self;
}

struct fab_name fab_peer_name(const struct fab_peer *peer)
{
    return peer->name;
}

void fab_describe_failure(struct fab_peer *peer, struct fab_text *text)
{
    fab_lock(fab_transport_of(peer));
    fab_peer_explain_failure(peer, text);
    fab_unlock(fab_transport_of(peer));
}
