/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the limits on locked memory and descriptors, and the space in /dev/shm. */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "doctor/checks.h"

enum {
    DESCRIPTORS_RESERVED = 64, /* for Open MPI, libfabric and the application */
    PEERS_EXPECTED = 128,      /* unless the job is larger */
    SHM_MIB_PER_RANK = 16
};

static rlim_t soft_limit(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/*
 * Warns if the host has an RDMA device, even an unused one: a low limit may be the reason why its
 * provider is not in use.
 */
static void check_memlock(struct findings *findings, const struct fab_transport *transport)
{
    rlim_t limit = soft_limit(RLIMIT_MEMLOCK);
    unsigned long long kib = limit / FAB_KIB;
    struct fab_text devices;

    if (limit == RLIM_INFINITY) {
        found_ok(findings, "memlock", "locked memory is unlimited");
    } else if (list_rdma_devices(&devices)
               || (transport != NULL && fab_properties(transport).hardware)) {
        found_fault(findings, SEVERITY_WARNING, "memlock",
                    "Put \"* - memlock unlimited\" in /etc/security/limits.conf, and "
                    "LimitMEMLOCK=infinity in the unit of the daemon that starts jobs.",
                    "locked memory is limited to %llu KiB, and an RDMA device locks every buffer",
                    kib);
    } else {
        found_ok(findings, "memlock",
                 "locked memory is limited to %llu KiB, and no device needs it", kib);
    }
}

static size_t count_rails(struct fab_transport *transport)
{
    struct fab_text name;
    uint64_t bytes;
    size_t count = 0;

    while (transport != NULL && fab_describe_rail(transport, count, &name, &bytes)) {
        count++;
    }
    return count;
}

/* At worst, a peer takes one socket on each rail. */
static void check_descriptors(struct findings *findings, size_t rails, unsigned ranks)
{
    size_t limit = soft_limit(RLIMIT_NOFILE);
    size_t peers = (limit - fab_min(limit, DESCRIPTORS_RESERVED)) / fab_max(rails, 1);

    if (peers >= fab_max(ranks, PEERS_EXPECTED)) {
        found_ok(findings, "descriptors", "%zu open files allow a rank about %zu peers", limit,
                 peers);
    } else {
        found_fault(findings, SEVERITY_WARNING, "descriptors",
                    "Raise \"ulimit -n\": nofile in /etc/security/limits.conf, or LimitNOFILE in "
                    "the unit of the daemon that starts jobs.",
                    "%zu open files allow a rank only about %zu peers", limit, peers);
    }
}

/* libfabric withholds its shm provider unless there is room for a rank on every CPU. */
static void check_shm_space(struct findings *findings, unsigned local_ranks)
{
    size_t ranks = fab_max(local_ranks, (size_t) sysconf(_SC_NPROCESSORS_ONLN));
    size_t needed = ranks * SHM_MIB_PER_RANK;
    struct statvfs space;
    struct fab_text remedy;

    if (access("/dev/shm", W_OK) != 0 || statvfs("/dev/shm", &space) != 0) {
        found_fault(findings, SEVERITY_WARNING, "shm", "Mount a tmpfs there, with mode 1777.",
                    "/dev/shm cannot be written: %s", strerror(errno));
        return;
    }
    size_t available = (size_t) ((uint64_t) space.f_bavail * space.f_frsize / FAB_MIB);

    if (available >= needed) {
        found_ok(findings, "shm", "/dev/shm has the %zu MiB that %zu ranks need", needed, ranks);
        return;
    }
    fab_text_set(&remedy,
                 "Remove stale files from it, or run \"mount -o remount,size=%zum /dev/shm\"; for "
                 "a container, use --shm-size.",
                 2 * needed);
    found_fault(findings, SEVERITY_WARNING, "shm", remedy.chars,
                "/dev/shm has %zu MiB free, and %zu ranks need %zu", available, ranks, needed);
}

void check_limits(struct findings *findings, struct fab_transport *transport, unsigned ranks,
                  unsigned local_ranks)
{
    check_memlock(findings, transport);
    check_descriptors(findings, count_rails(transport), ranks);
    check_shm_space(findings, local_ranks);
}
