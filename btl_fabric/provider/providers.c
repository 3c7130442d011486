/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Opens the domains and rails of the best providers in the catalog, and writes the record that
 * tells peers how to reach them.
 */
#include "btl_fabric/provider/providers.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/provider/identity.h"
#include "btl_fabric/provider/shm_file.h"
#include "btl_fabric/provider/signals.h"
#include "btl_fabric/provider/sockets.h"

/*
 * The number of receive buffers for each kind of domain. They come to 0.5 MiB on shm, and 3 MiB on
 * sockets or a NIC.
 */
enum {
    SHM_BUFFERS = 128,
    SOCKET_BUFFERS = 24,
    HARDWARE_BUFFERS = 192,
    DATAGRAM_BUFFERS = 32,
    UDP_PORTS_TRIED = 256,
    FIRST_NIC_DOMAIN = FAB_SHM_DOMAIN + 1
};

static void close_from(struct fab_providers *providers, size_t first_rail, size_t first_domain)
{
    while (providers->rail_count > first_rail) {
        fab_rail_close(&providers->rails[--providers->rail_count]);
    }
    for (size_t i = first_domain; i < FAB_DOMAINS_MAX; i++) {
        if (providers->domains[i] != NULL) {
            fab_domain_close(providers->domains[i]);
            providers->domains[i] = NULL;
        }
    }
}

static int add_rail(struct fab_providers *providers, struct fab_domain *domain,
                    const struct fab_nic *nic, struct fab_text *error)
{
    size_t index = providers->rail_count++;

    FAB_ASSERT(index < FAB_RAILS_MAX);
    return fab_rail_open(&providers->rails[index], (uint8_t) index, domain, nic, error);
}

static int check_shm_limits(const struct fab_traits *traits, const struct fab_process *process,
                            struct fab_text *error)
{
    if (process->local_size > traits->peer_limit) {
        fab_text_set(error, "it serves %u ranks on a host, not %u", traits->peer_limit,
                     process->local_size);
        return -FI_ENOSPC;
    }
    return fab_shm_file_check_room(process->name.job, process->local_size, traits->file_size,
                                   error);
}

static int open_shm(struct fab_providers *providers, const struct fab_offer *offer,
                    struct fab_text *error)
{
    struct fab_nic nic = {
        .info = offer->first, .name = "/dev/shm", .subnet.address.family = AF_UNSPEC, .near = true};
    int status = check_shm_limits(offer->traits, &providers->context->process, error);

    if (status == 0) {
        status = fab_domain_open(providers->context, FAB_SHM_DOMAIN, offer, offer->first,
                                 &providers->domains[FAB_SHM_DOMAIN], error);
    }
    if (status == 0) {
        status = add_rail(providers, providers->domains[FAB_SHM_DOMAIN], &nic, error);
    }
    if (status == 0) {
        status = fab_shm_file_reserve(providers->domains[FAB_SHM_DOMAIN]->file,
                                      &providers->domains[FAB_SHM_DOMAIN]->file_lock, error);
    }
    if (status == 0) {
        status = fab_domain_start(providers->domains[FAB_SHM_DOMAIN], SHM_BUFFERS, error);
    }
    return status;
}

static struct fab_domain *find_domain(const struct fab_providers *providers,
                                      const struct fab_offer *offer, const struct fab_nic *nic)
{
    for (size_t i = FIRST_NIC_DOMAIN; i < FAB_DOMAINS_MAX && providers->domains[i] != NULL; i++) {
        const char *device = providers->domains[i]->info->domain_attr->name;

        if ((offer->connected && offer->traits->one_domain)
            || (device != NULL && strcmp(device, nic->info->domain_attr->name) == 0)) {
            return providers->domains[i];
        }
    }
    return NULL;
}

/* Returns 0 also for a NIC that is left out. */
static int open_nic(struct fab_providers *providers, const struct fab_offer *offer,
                    const struct fab_nic *nic, unsigned *domain_count, struct fab_text *error)
{
    struct fab_domain *domain = find_domain(providers, offer, nic);
    size_t first_rail = providers->rail_count;
    uint8_t new_index = (uint8_t) (FIRST_NIC_DOMAIN + *domain_count);
    int status = 0;

    if (domain != NULL ? !offer->connected
                       : *domain_count == providers->context->settings.max_rails) {
        fab_log(&providers->context->process, FAB_LOG_CHOICES, "not using %s: %s", nic->name,
                domain != NULL ? "its device has an address already"
                               : "btl_fabric_max_rails better ones are open");
        return 0;
    }
    if (domain == NULL) {
        status = fab_domain_open(providers->context, new_index, offer, nic->info,
                                 &providers->domains[new_index], error);
        domain = providers->domains[new_index];
    }
    if (status == 0) {
        status = add_rail(providers, domain, nic, error);
    }
    if (status != 0) {
        close_from(providers, first_rail, new_index);
        fab_log(&providers->context->process, FAB_LOG_CHOICES, "not using %s: %s", nic->name,
                error->chars);
        return status;
    }
    *domain_count += domain->index == new_index;
    return 0;
}

static int open_network(struct fab_providers *providers, const struct fab_offer *offer,
                        struct fab_text *error)
{
    struct fab_nic nics[FAB_RAILS_MAX];
    size_t count = fab_choose_nics(offer, &providers->context->settings,
                                   &providers->context->process, nics, error);
    unsigned domain_count = 0;
    int status = -FI_ENODEV;

    /*
     * An address that cannot be bound is just left out. Running out of descriptors or ports fails
     * the provider instead, because it could leave out the very address that peers need.
     */
    for (size_t i = 0; i < count; i++) {
        status = open_nic(providers, offer, &nics[i], &domain_count, error);
        if (status == -FI_EMFILE || status == -FI_EADDRINUSE) {
            return status;
        }
    }
    for (unsigned i = 0; i < domain_count; i++) {
        status =
            fab_domain_start(providers->domains[FIRST_NIC_DOMAIN + i],
                             offer->traits->hardware ? HARDWARE_BUFFERS : SOCKET_BUFFERS, error);
        if (status != 0) {
            break;
        }
    }
    return status;
}

static int open_best_shm(struct fab_providers *providers, const struct fab_catalog *catalog,
                         struct fab_text *error)
{
    for (size_t i = 0; i < catalog->count; i++) {
        const struct fab_offer *offer = &catalog->offers[i];

        if (!offer->traits->shared_memory) {
            continue;
        }
        if (open_shm(providers, offer, error) == 0) {
            return 0;
        }
        fab_log(&providers->context->process, FAB_LOG_CHOICES, "not using provider %s: %s",
                offer->name, error->chars);
        close_from(providers, 0, FAB_SHM_DOMAIN);
    }
    return -FI_ENODATA;
}

/*
 * Opens the best network provider that works. If all fail, the error is that of the best one.
 * Returns 0 if there is no network provider to try.
 */
static int open_best_network(struct fab_providers *providers, const struct fab_catalog *catalog,
                             struct fab_text *error)
{
    const struct fab_process *process = &providers->context->process;
    const struct fab_offer *first_failed = NULL;
    const struct fab_offer *chosen = NULL;
    size_t first_rail = providers->rail_count;
    int first_status = 0;

    for (size_t i = 0; i < catalog->count; i++) {
        const struct fab_offer *offer = &catalog->offers[i];
        struct fab_text reason;
        int status;

        if (offer->traits->shared_memory) {
            continue;
        }
        fab_text_set(&reason, "another comes first");
        status = chosen == NULL ? open_network(providers, offer, &reason) : -FI_EALREADY;
        if (status == 0) {
            chosen = offer;
            continue;
        }
        /* A NIC's queues count as locked memory, so the limit on that may be the cause. */
        if (offer->traits->hardware && (status == -FI_ENOMEM || status == -FI_EPERM)) {
            fab_text_add_limit(&reason, RLIMIT_MEMLOCK);
        }
        fab_log(process, FAB_LOG_CHOICES, "not using provider %s, %s: %s", offer->name,
                fab_link_kind_name(offer->connected), reason.chars);
        if (chosen == NULL) {
            close_from(providers, first_rail, FIRST_NIC_DOMAIN);
        }
        if (chosen == NULL && first_failed == NULL) {
            first_failed = offer;
            first_status = status;
            *error = reason;
        }
        /*
         * Do not fall back when out of descriptors or ports: the other ranks would keep the better
         * provider, and could not connect to this rank.
         */
        if (status == -FI_EMFILE || status == -FI_EADDRINUSE) {
            break;
        }
    }
    if (chosen != NULL && first_failed != NULL && first_failed->traits->hardware
        && first_status != -FI_ENODEV && process->local_rank == 0) {
        fab_log(process, FAB_LOG_ALWAYS, "warning: %s uses provider %s, because %s failed: %s",
                process->host_name, chosen->name, first_failed->name, error->chars);
    }
    return chosen != NULL ? 0 : first_status;
}

static void write_record(struct fab_providers *providers)
{
    const struct fab_domain *network = providers->domains[FIRST_NIC_DOMAIN];
    fab_record *record = providers->record;

    *record = (fab_record){.magic = FAB_WIRE_MAGIC,
                           .version = FAB_WIRE_VERSION,
                           .shm_id = fab_shm_identity(providers->context->process.host_name),
                           .network_id = fab_network_identity()};
    for (size_t i = 0; i < sizeof(record->token); i += sizeof(uint64_t)) {
        uint64_t word = fab_random_next(&providers->context->random);

        memcpy(record->token + i, &word, sizeof(word));
    }
    snprintf(record->host, sizeof(record->host), "%s", providers->context->process.host_name);
    if (network != NULL) {
        record->connected = network->connected;
        record->packet_limit = FAB_PACKET_MAX;
        snprintf(record->provider, sizeof(record->provider), "%s", fab_domain_provider(network));
    }
    for (size_t i = 0; i < providers->rail_count; i++) {
        const struct fab_rail *rail = &providers->rails[i];
        struct fab_wire_rail entry = {
            .domain = rail->domain->index,
            .interface = rail->nic.interface,
            .flags = rail->nic.subnet.address.family != AF_UNSPEC ? FAB_RAIL_IP : 0,
            .address_length = rail->address_length,
        };

        fab_record_add_rail(record, &entry, rail->address);
        if (rail->domain->index != FAB_SHM_DOMAIN) {
            record->packet_limit =
                (uint32_t) fab_min(record->packet_limit, rail->domain->packet_limit);
        }
    }
}

/*
 * shm is opened if Open MPI has no shared-memory transport in use (`needs_shm`). It is also opened
 * if the job asked for this BTL and the catalog has no network provider, because the BTL would
 * otherwise have no provider at all.
 */
static bool wants_shm(const struct fab_catalog *catalog, const struct fab_process *process)
{
    bool has_network = false;

    for (size_t i = 0; i < catalog->count; i++) {
        has_network |= !catalog->offers[i].traits->shared_memory;
    }
    return process->needs_shm || (!has_network && !process->unasked);
}

static int open_providers(struct fab_providers *providers, struct fab_text *error)
{
    struct fab_catalog catalog;
    struct fab_text shm_error;
    int status;

    /*
     * Remove stale files first, because libfabric does not offer shm if /dev/shm is short of room.
     */
    if (providers->context->process.needs_shm && providers->context->process.local_rank == 0) {
        fab_shm_file_remove_stale();
    }
    status = fab_catalog_load(&catalog, &providers->context->settings, &providers->context->process,
                              error);
    fab_text_set(&shm_error, "libfabric offers none that the settings allow");
    if (status == 0) {
        /* Without shared memory, neighbours are reached over the network. */
        if (wants_shm(&catalog, &providers->context->process)) {
            (void) open_best_shm(providers, &catalog, &shm_error);
        }
        status = open_best_network(providers, &catalog, error);
    }
    fab_catalog_free(&catalog);
    if (status == 0 && providers->rail_count == 0) {
        fab_text_set(error, "there is no usable provider: %s", shm_error.chars);
        status = -FI_ENODATA;
    }
    if (status == 0) {
        write_record(providers);
    }
    return status;
}

/*
 * Takes the receive buffers off btl_fabric_buffer_limit, and gives half of the rest to the send
 * pool. The other half is for copies of received packets, so that neither use can starve the other.
 */
static int share_out_limit(struct fab_providers *providers, size_t object_size,
                           struct fab_text *error)
{
    size_t limit = providers->context->settings.buffer_limit;
    size_t receives = 0;
    size_t least;
    int status;

    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        receives += providers->domains[i] != NULL ? fab_domain_memory(providers->domains[i]) : 0;
    }
    least = receives + 2 * FAB_POOL_LEAST;
    if (limit < least) {
        fab_text_set(
            error,
            "btl_fabric_buffer_limit: %zu bytes are too few for this host's providers; use "
            "at least %zum",
            limit, (least + FAB_MIB - 1) / FAB_MIB);
        return -FI_EINVAL;
    }
    status =
        fab_pool_open(&providers->pool, providers->domains, (limit - receives) / 2, object_size);
    return status == 0 ? 0 : fab_explain_locking(error, receives + providers->pool.size, status);
}

/* Kept out of line, so that a process with `stays_local` avoids this large stack frame. */
FAB_OUT_OF_LINE static int open_keeping_signals(struct fab_providers *providers,
                                                struct fab_text *error)
{
    struct fab_signals signals;
    int status;

    fab_signals_save(&signals);
    status = open_providers(providers, error);
    fab_signals_restore(&signals);
    return status;
}

int fab_providers_open(struct fab_providers *providers, size_t object_size, struct fab_text *error)
{
    int status;

    providers->record = calloc(1, FAB_RECORD_MAX);
    if (providers->record == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "allocate the record");
    }
    status = providers->context->process.stays_local ? 0 : open_keeping_signals(providers, error);
    return status == 0 ? share_out_limit(providers, object_size, error) : status;
}

static void close_datagrams(struct fab_providers *providers)
{
    if (providers->datagrams != NULL) {
        fab_domain_close(providers->datagrams);
        providers->datagrams = NULL;
    }
}

/*
 * Tries the TCP listener's port number first, and other allowed ports if another UDP socket has
 * taken that number.
 */
static int bind_datagrams(struct fab_domain *domain, struct fi_info *info)
{
    const struct sockaddr *address = info->src_addr;
    struct fab_port_range ports = fab_allowed_ports(&domain->context->settings, address->sa_family);
    int status = fab_open_shared_endpoint(domain, info);

    /*
     * Search from the top of the range, because listeners fill it from the bottom. With no range,
     * this tries port 0, for which the kernel chooses a port.
     */
    for (unsigned i = 0; status == -FI_EADDRINUSE && i < UDP_PORTS_TRIED
                         && i <= (unsigned) ports.last - ports.first;
         i++) {
        fab_ip_set_port(info->src_addr, (uint16_t) (ports.last - i));
        status = fab_open_shared_endpoint(domain, info);
    }
    return status;
}

static int open_datagrams(struct fab_providers *providers, uint8_t index, struct fi_info *info,
                          struct fab_text *error)
{
    struct fab_offer offer = {.traits = fab_traits_of(info)};
    struct sockaddr_storage address = {0};
    size_t length = sizeof(address);
    int status =
        fab_domain_open(providers->context, index, &offer, info, &providers->datagrams, error);

    if (status != 0) {
        return status;
    }
    status = bind_datagrams(providers->datagrams, info);
    if (status == 0) {
        status = fi_getname(&providers->datagrams->receiver->fid, &address, &length);
    }
    if (status != 0) {
        return fab_text_failure(error, status, "bind a UDP port");
    }
    providers->datagram_port = fab_ip_port_of(&address);
    providers->datagram_socket =
        fab_find_socket(&providers->datagrams->receiver->fid, FAB_UDP_PORT, 0);
    fab_widen_datagram_socket(providers->datagram_socket);
    return fab_domain_start(providers->datagrams, DATAGRAM_BUFFERS, error);
}

int fab_providers_open_datagrams(struct fab_providers *providers, const struct fab_rail *rail,
                                 struct fab_text *error)
{
    struct sockaddr_storage address;
    struct fi_info *info = NULL;
    int status;

    FAB_ASSERT(providers->datagrams == NULL && rail->address_length <= sizeof(address));
    if (!fab_descriptors_take(&providers->context->descriptors, 1)) {
        return fab_text_failure(error, -FI_EMFILE, "spare a descriptor for datagrams");
    }
    memcpy(&address, rail->address, rail->address_length);
    status = fab_catalog_find_datagrams(&providers->context->settings, &address,
                                        rail->address_length, &info);
    if (status != 0) {
        return fab_text_failure(error, status, "find a provider of datagrams");
    }
    status = open_datagrams(providers, rail->domain->index, info, error);
    if (status != 0) {
        close_datagrams(providers);
    }
    fi_freeinfo(info);
    return status;
}

void fab_providers_close(struct fab_providers *providers)
{
    struct fab_signals signals;

    fab_signals_save(&signals);
    /* Close the endpoints before deregistering the pool, as they may still be sending from it. */
    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        if (providers->domains[i] != NULL) {
            FAB_CLOSE(providers->domains[i]->receiver);
        }
    }
    fab_pool_deregister(&providers->pool);
    close_datagrams(providers);
    close_from(providers, 0, 0);
    fab_signals_restore(&signals);
}

void fab_providers_free(struct fab_providers *providers)
{
    fab_pool_free(&providers->pool);
    free(providers->record);
}
