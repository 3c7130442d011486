/* SPDX-License-Identifier: BSD-3-Clause */
/* Computes a process's identities, as hashes of its kernel and its namespaces. */
#include "btl_fabric/provider/identity.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netpacket/packet.h>
#include <rdma/fabric.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* FNV-1a */
static uint64_t mix(uint64_t hash, const void *bytes, size_t length)
{
    for (const uint8_t *byte = bytes; length > 0; length--) {
        hash = (hash ^ *byte++) * 0x100000001b3U;
    }
    return hash;
}

static uint64_t mix_file_identity(uint64_t hash, const char *path)
{
    struct stat file;

    if (stat(path, &file) != 0) {
        return hash;
    }
    return mix(mix(hash, &file.st_dev, sizeof(file.st_dev)), &file.st_ino, sizeof(file.st_ino));
}

/* Mixes in the interfaces' hardware addresses, which tell apart hosts that share a name. */
static uint64_t mix_interfaces(uint64_t hash)
{
    struct ifaddrs *list = NULL;

    if (getifaddrs(&list) != 0) {
        return hash;
    }
    for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
        const struct sockaddr_ll *link = (const void *) entry->ifa_addr;

        if (link != NULL && link->sll_family == AF_PACKET) {
            hash = mix(hash, link->sll_addr, link->sll_halen);
        }
    }
    freeifaddrs(list);
    return hash;
}

static uint64_t kernel_identity(void)
{
    uint64_t hash = 0xcbf29ce484222325U;
    char id[64] = {0};
    int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (descriptor < 0 || read(descriptor, id, sizeof(id)) <= 0) {
        (void) gethostname(id, sizeof(id));
        hash = mix_interfaces(hash);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return mix(hash, id, sizeof(id));
}

uint64_t fab_shm_identity(const char *host_name)
{
    uid_t user = geteuid();
    /* The shm provider crashes on the queues of another libfabric release, as they differ. */
    uint32_t release = fi_version();
    uint64_t hash = mix(kernel_identity(), host_name, strlen(host_name));

    hash = mix_file_identity(hash, "/dev/shm");
    hash = mix_file_identity(hash, "/proc/self/ns/pid");
    hash = mix(hash, &release, sizeof(release));
    return mix(hash, &user, sizeof(user));
}

uint64_t fab_network_identity(void)
{
    return mix_file_identity(kernel_identity(), "/proc/self/ns/net");
}
