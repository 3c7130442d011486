/* SPDX-License-Identifier: BSD-3-Clause */
/* The simulated providers, and the hosts that they run on. NIC n of host h is 10.0.n.h+1/24. */
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "btl_fabric/provider/locality.h"
#include "btl_fabric/provider/shm_file.h"
#include "test/unit/sim/objects.h"

#define HARDWARE_MR_MODE (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

const struct sim_provider sim_tcp = {.name = "tcp",
                                     .connected = true,
                                     .has_ip = true,
                                     .inject_size = 128,
                                     .iov_limit = 4,
                                     .message_limit = SIZE_MAX,
                                     .queue_size = 1024};
const struct sim_provider sim_verbs = {.name = "verbs",
                                       .connected = true,
                                       .has_ip = true,
                                       .completes_writes_early = true,
                                       .mr_mode = HARDWARE_MR_MODE,
                                       .iov_limit = 4,
                                       .message_limit = 32 * FAB_KIB,
                                       .queue_size = 8};
const struct sim_provider sim_rxm = {.name = "tcp;ofi_rxm",
                                     .has_ip = true,
                                     .inject_size = 16 * FAB_KIB,
                                     .iov_limit = 4,
                                     .message_limit = SIZE_MAX,
                                     .queue_size = 1024};
const struct sim_provider sim_efa = {.name = "efa",
                                     .reorders = true,
                                     .mr_mode = HARDWARE_MR_MODE | FI_MR_ENDPOINT,
                                     .inject_size = 16,
                                     .iov_limit = 1,
                                     .message_limit = 8 * FAB_KIB,
                                     .queue_size = 16};
const struct sim_provider sim_shm = {.name = "shm",
                                     .mr_mode = FI_MR_VIRT_ADDR,
                                     .inject_size = 4 * FAB_KIB,
                                     .iov_limit = 4,
                                     .message_limit = SIZE_MAX,
                                     .queue_size = 1024};

const struct sim_provider sim_udp = {
    .name = "udp", .has_ip = true, .reorders = true, .inject_size = 1472, .message_limit = 1472};

static char nic_names[SIM_NICS_MAX][5] = {"eth0", "eth1"};

static struct sockaddr_in socket_address(unsigned host, unsigned nic, uint16_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons(port),
                                .sin_addr.s_addr = htonl(10U << 24 | nic << 8 | (host + 1))};
}

static struct address address_of(unsigned host, unsigned nic, uint16_t port)
{
    struct sockaddr_in socket = socket_address(host, nic, port);
    struct address address = {.length = sizeof(socket)};

    memcpy(address.bytes, &socket, sizeof(socket));
    return address;
}

void name_endpoint(struct endpoint *endpoint)
{
    static uint16_t port;

    endpoint->address = address_of(endpoint->host, endpoint->nic, ++port);
}

static struct fi_info *copy_info(const struct info *original)
{
    struct info *copy = sim_allocate(sizeof(*copy));

    *copy = *original;
    copy->info.next = NULL;
    copy->info.dest_addr = NULL;
    copy->info.tx_attr = &copy->tx;
    copy->info.rx_attr = &copy->rx;
    copy->info.ep_attr = &copy->ep;
    copy->info.domain_attr = &copy->domain;
    copy->info.fabric_attr = &copy->fabric;
    copy->info.src_addr = copy->source.bytes;
    copy->info.src_addrlen = copy->source.length;
    network.open_objects++;
    return &copy->info;
}

struct fi_info *info_for(const struct sim_provider *provider, unsigned host, unsigned nic)
{
    static struct fi_link_attr link = {.speed = 1000000000, .state = FI_LINK_UP};
    static struct fid_nic device = {.link_attr = &link};

    return copy_info(&(struct info){
        .info = {.addr_format = provider->has_ip ? FI_SOCKADDR_IN : FI_FORMAT_UNSPEC,
                 .nic = &device},
        .tx = {.inject_size = provider->inject_size,
               .iov_limit = provider->iov_limit,
               .rma_iov_limit = provider->iov_limit,
               .size = provider->queue_size},
        .rx.size = RECEIVES_MAX,
        .ep = {.type = provider->connected ? FI_EP_MSG : FI_EP_RDM,
               .max_msg_size = provider->message_limit},
        .domain = {.name = nic_names[nic], .mr_mode = provider->mr_mode, .mr_key_size = 8},
        .fabric.prov_name = (char *) provider->name,
        .source = address_of(host, nic, 0),
        .provider = provider,
        .host = host,
        .nic = nic});
}

WRAP(uint32_t, fi_version, (void) )
{
    return FI_VERSION(2, 1);
}

WRAP(const char *, fi_strerror, (int error))
{
    return strerror(error);
}

static struct fi_info *info_for_datagrams(const struct sockaddr_in *source)
{
    uint32_t ip = ntohl(source->sin_addr.s_addr);
    struct fi_info *info = info_for(&sim_udp, (ip & 0xff) - 1, ip >> 8 & 0xff);

    info->ep_attr->type = FI_EP_DGRAM;
    memcpy(info->src_addr, source, sizeof(*source));
    return info;
}

int name_far_end(struct fid_ep *ep, void *bytes, size_t *length)
{
    const struct endpoint *far_end = ((struct endpoint *) ep)->far_end;
    struct address address = address_of(far_end->host, far_end->nic, 0);

    *length = address.length;
    memcpy(bytes, address.bytes, address.length);
    return sim_fault();
}

WRAP(int, fi_getinfo,
     (uint32_t version, const char *node, const char *service, uint64_t flags,
      const struct fi_info *hints, struct fi_info **list))
{
    bool connected = hints->ep_attr->type == FI_EP_MSG;
    struct fi_info **end = list;
    int status = sim_fault();

    *list = NULL;
    if (status != 0) {
        return status;
    }
    if (hints->ep_attr->type == FI_EP_DGRAM) {
        *list = network.lacks_udp ? NULL : info_for_datagrams(hints->src_addr);
        return *list != NULL ? 0 : -FI_ENODATA;
    }
    for (unsigned nic = 0; connected == network.provider->connected && nic < network.nic_count;
         nic++) {
        *end = info_for(network.provider, network.calling_host, nic);
        end = &(*end)->next;
    }
    if (network.offers_shm && !connected) {
        *end = info_for(&sim_shm, network.calling_host, 0);
    }
    return *list != NULL ? 0 : -FI_ENODATA;
}

WRAP(struct fi_info *, fi_dupinfo, (const struct fi_info *info))
{
    static const struct info empty;

    return sim_fault() != 0 ? NULL : copy_info(info != NULL ? (const void *) info : &empty);
}

WRAP(void, fi_freeinfo, (struct fi_info * info))
{
    while (info != NULL) {
        struct fi_info *next = info->next;

        free(info->dest_addr);
        sim_free(info);
        network.open_objects--;
        info = next;
    }
}

WRAP(int, getifaddrs, (struct ifaddrs * *list))
{
    static struct ifaddrs entries[SIM_NICS_MAX];
    static struct sockaddr_in addresses[SIM_NICS_MAX];
    static struct sockaddr_in mask = {.sin_family = AF_INET};

    mask.sin_addr.s_addr = htonl(0xffffff00);
    for (unsigned nic = 0; nic < SIM_NICS_MAX; nic++) {
        addresses[nic] = socket_address(network.calling_host, nic, 0);
        entries[nic] =
            (struct ifaddrs){.ifa_next = nic + 1 < SIM_NICS_MAX ? &entries[nic + 1] : NULL,
                             .ifa_name = nic_names[nic],
                             .ifa_addr = (struct sockaddr *) &addresses[nic],
                             .ifa_netmask = (struct sockaddr *) &mask};
    }
    *list = entries;
    return 0;
}

WRAP(void, freeifaddrs, (struct ifaddrs * list))
{
}

/*
 * The simulated network has no router. Failing socket() keeps the transport from asking the real
 * kernel for a route.
 */
WRAP(int, socket, (int family, int type, int protocol))
{
    errno = EAFNOSUPPORT;
    return -1;
}

/* The simulated providers have no sockets and no files. */
WRAP(DIR *, opendir, (const char *path))
{
    return NULL;
}

WRAP(void, fab_shm_file_remove_stale, (void) )
{
}

WRAP(int, fab_shm_file_reserve, (const char *path, FILE **lock, struct fab_text *error))
{
    int status = sim_fault();

    return status == 0 ? 0 : fab_text_failure(error, status, "reserve room");
}

WRAP(int, statvfs, (const char *path, struct statvfs *space))
{
    *space = (struct statvfs){.f_frsize = FAB_MIB, .f_blocks = 1024, .f_bavail = 1024};
    return 0;
}

WRAP(uint64_t, fab_shm_identity, (const char *host_name))
{
    return network.calling_host;
}

WRAP(uint64_t, fab_network_identity, (void) )
{
    return network.calling_host;
}

WRAP(size_t, fab_locality_order,
     (const struct fab_nic_place *nics, size_t count, unsigned local_rank, size_t *order))
{
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
    }
    return count;
}
