/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a rail's listener or endpoint, on a port that the settings allow. */
#include "btl_fabric/provider/rail.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <string.h>

#include "btl_fabric/provider/shm_file.h"
#include "btl_fabric/provider/sockets.h"

static int open_listener(struct fab_rail *rail, struct fi_info *info)
{
    struct fab_domain *domain = rail->domain;
    struct fid_pep *listener = NULL;
    int status = fi_passive_ep(domain->fabric, info, &listener, rail);

    if (status != 0) {
        return status;
    }
    status = fi_pep_bind(listener, &domain->events->fid, 0);
    if (status == 0) {
        status = fi_listen(listener);
    }
    if (status != 0) {
        FAB_CLOSE(listener);
        return status;
    }
    rail->listener = listener;
    return 0;
}

/*
 * Names a shared-memory endpoint. The name is also that of its file in /dev/shm, which the launcher
 * must know in order to remove the file if the process is killed.
 */
static int name_file(struct fab_domain *domain, struct fid_ep *endpoint)
{
    char *name = domain->file + strlen(FAB_SHM_FOLDER);

    fab_shm_file_path(domain->file, sizeof(domain->file), domain->context->process.name.job,
                      fab_random_next(&domain->context->random));
    return fi_setname(&endpoint->fid, name, strlen(name) + 1);
}

int fab_open_shared_endpoint(struct fab_domain *domain, struct fi_info *info)
{
    struct fid_ep *endpoint = NULL;
    int status = fi_endpoint(domain->handle, info, &endpoint, NULL);

    if (status != 0) {
        return status;
    }
    if (domain->traits->shared_memory) {
        status = name_file(domain, endpoint);
    }
    if (status == 0) {
        status = fi_ep_bind(endpoint, &domain->addresses.vector->fid, 0);
    }
    if (status == 0) {
        status = fi_ep_bind(endpoint, &domain->completions->fid, FI_TRANSMIT | FI_RECV);
    }
    if (status == 0) {
        status = fi_enable(endpoint);
    }
    if (status != 0) {
        FAB_CLOSE(endpoint);
        return status;
    }
    domain->receiver = endpoint;
    return 0;
}

static int open_at(struct fab_rail *rail, struct fi_info *info)
{
    int status = rail->domain->connected ? open_listener(rail, info)
                                         : fab_open_shared_endpoint(rail->domain, info);

    /* The tcp provider reports any failure to get a socket as an I/O error. */
    return status == -FI_EIO && fab_next_descriptor() == -EMFILE ? -FI_EMFILE : status;
}

/* A host's ranks start at different ports, so that each finds a free one at its first try. */
static int open_in_port_range(struct fab_rail *rail, struct fab_port_range ports,
                              struct fab_text *error)
{
    const struct fab_context *context = rail->domain->context;
    unsigned first = ports.first;
    unsigned count = ports.last - first + 1;
    struct fi_info *info = rail->nic.info;
    int status = -FI_EADDRINUSE;

    for (unsigned i = 0; i < count && (status == -FI_EADDRINUSE || status == -FI_EACCES); i++) {
        fab_ip_set_port(info->src_addr,
                        (uint16_t) (first + (context->process.local_rank + i) % count));
        status = open_at(rail, info);
    }
    /* Outgoing connections take their source address from `info`, and may use any port. */
    fab_ip_set_port(info->src_addr, 0);
    if (status != 0) {
        fab_text_set(error, "cannot listen on %s within %s %u-%u: ", rail->nic.name,
                     context->settings.first_port != 0 ? "btl_fabric_port_range"
                                                       : "btl/tcp's port range",
                     first, first + count - 1);
        fab_text_add_cause(error, status);
        fab_text_add(error, "; each rank on a host needs a port of its own");
    }
    return status;
}

static int read_address(struct fab_rail *rail, struct fab_text *error)
{
    fid_t owner = rail->listener != NULL ? &rail->listener->fid : &rail->domain->receiver->fid;
    size_t length = sizeof(rail->address);
    int status = fi_getname(owner, rail->address, &length);

    if (status != 0) {
        return fab_text_failure(error, status, "read an endpoint's address");
    }
    rail->address_length = (uint8_t) length;
    if (rail->nic.subnet.address.family != AF_UNSPEC && !rail->domain->traits->hardware) {
        fab_reaper_add_listener(&rail->domain->reaper,
                                fab_find_socket(owner, FAB_TCP_LISTENER, fab_next_descriptor()));
    }
    return 0;
}

int fab_rail_open(struct fab_rail *rail, uint8_t index, struct fab_domain *domain,
                  const struct fab_nic *nic, struct fab_text *error)
{
    struct fab_port_range ports =
        fab_allowed_ports(&domain->context->settings, nic->subnet.address.family);
    int status;

    *rail = (struct fab_rail){.domain = domain, .index = index, .nic = *nic};
    rail->nic.info = fi_dupinfo(nic->info);
    if (rail->nic.info == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "open a rail");
    }
    if (ports.first != 0) {
        status = open_in_port_range(rail, ports, error);
    } else {
        status = open_at(rail, rail->nic.info);
        if (status != 0) {
            fab_text_set(error, "cannot listen on %s: ", nic->name);
            fab_text_add_cause(error, status);
        }
    }
    return status == 0 ? read_address(rail, error) : status;
}

void fab_rail_close(struct fab_rail *rail)
{
    FAB_CLOSE(rail->listener);
    fi_freeinfo(rail->nic.info);
}
