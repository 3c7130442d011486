/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds, inspects and tunes a provider's sockets. libfabric does not give out their descriptors, so
 * they are found by their addresses.
 */
#include "btl_fabric/provider/sockets.h"

#include <ctype.h>
#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "btl_fabric/util/ip.h"

enum {
    DESCRIPTORS_MAX = 1 << 20,
    NEARBY_DESCRIPTORS = 64,
    DATAGRAM_BUFFER_WANTED = 400 * 1024,
    /*
     * A path is lossy once it has LOSSES_LEAST retransmissions, if those are also more than one in
     * PACKETS_PER_LOSS of the segments sent.
     */
    LOSSES_LEAST = 8,
    PACKETS_PER_LOSS = 2000,
    /* The same for a path that is flooded. No network loses that many packets by chance. */
    FLOOD_LOSSES_LEAST = 256,
    PACKETS_PER_FLOOD_LOSS = 16,
    /* The same for segments that come out of order, as many do behind each lost one. */
    DISORDER_LEAST = 64,
    PACKETS_PER_DISORDER = 200,
    /*
     * Enough polls for the provider to read a socket to its end: each poll takes in at least one
     * transfer, and a socket's buffer holds fewer transfers than this.
     */
    POLLS_TO_THE_END = 2048,
};

struct socket_ends {
    struct sockaddr_storage local;
    struct sockaddr_storage remote;
};

DIR *fab_list_descriptors(void)
{
    return opendir("/proc/self/fd");
}

int fab_next_listed(DIR *descriptors)
{
    for (const struct dirent *entry; (entry = readdir(descriptors)) != NULL;) {
        if (isdigit((unsigned char) entry->d_name[0])) {
            return (int) strtol(entry->d_name, NULL, 10);
        }
    }
    return -1;
}

static bool has_ends(int descriptor, const struct socket_ends *wanted)
{
    struct socket_ends ends = {0};
    socklen_t local_size = sizeof(ends.local);
    socklen_t remote_size = sizeof(ends.remote);

    return getpeername(descriptor, (struct sockaddr *) &ends.remote, &remote_size) == 0
           && memcmp(&ends.remote, &wanted->remote, remote_size) == 0
           && getsockname(descriptor, (struct sockaddr *) &ends.local, &local_size) == 0
           && memcmp(&ends.local, &wanted->local, local_size) == 0;
}

static int try_every_descriptor(const struct socket_ends *wanted)
{
    int limit = getdtablesize();

    for (int descriptor = 0; descriptor < limit && descriptor < DESCRIPTORS_MAX; descriptor++) {
        if (has_ends(descriptor, wanted)) {
            return descriptor;
        }
    }
    return -1;
}

int fab_find_socket(struct fid_ep *endpoint, int guess)
{
    struct socket_ends ends = {0};
    size_t local_size = sizeof(ends.local);
    size_t remote_size = sizeof(ends.remote);
    DIR *descriptors;
    int descriptor;

    if (fi_getname(&endpoint->fid, &ends.local, &local_size) != 0
        || fi_getpeer(endpoint, &ends.remote, &remote_size) != 0) {
        return -1;
    }
    for (int step = 0; step < NEARBY_DESCRIPTORS; step++) {
        descriptor = guess + (step % 2 == 1 ? (step + 1) / 2 : -step / 2);
        if (descriptor >= 0 && has_ends(descriptor, &ends)) {
            return descriptor;
        }
    }
    descriptors = fab_list_descriptors();
    if (descriptors == NULL) {
        return try_every_descriptor(&ends);
    }
    do {
        descriptor = fab_next_listed(descriptors);
    } while (descriptor >= 0 && !has_ends(descriptor, &ends));
    closedir(descriptors);
    return descriptor;
}

void fab_break_socket(struct fid_ep *endpoint, struct fid_cq *completions)
{
    int descriptor = fab_find_socket(endpoint, 0);

    if (descriptor >= 0) {
        (void) shutdown(descriptor, SHUT_RDWR);
    }
    for (int polls = 0; polls < POLLS_TO_THE_END; polls++) {
        (void) fi_cq_read(completions, NULL, 0);
    }
}

int fab_next_descriptor(void)
{
    int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (descriptor < 0) {
        return -errno;
    }
    close(descriptor);
    return descriptor;
}

static bool has_address(int descriptor, const struct sockaddr_storage *wanted)
{
    struct sockaddr_storage found = {0};
    socklen_t size = sizeof(found);

    return getsockname(descriptor, (struct sockaddr *) &found, &size) == 0
           && memcmp(&found, wanted, size) == 0;
}

/*
 * Checks that `descriptor`, which fab_next_descriptor predicted, is the socket of `owner`; another
 * thread may have taken that number first. If our socket has no port yet, that thread's socket may
 * even have the same address. Ours would then be among the descriptors opened since, so a second
 * match there makes the check fail.
 */
static bool is_socket_of(struct fid *owner, int descriptor)
{
    struct sockaddr_storage address = {0};
    size_t size = sizeof(address);
    int lowest_free;

    if (fi_getname(owner, &address, &size) != 0 || !has_address(descriptor, &address)) {
        return false;
    }
    lowest_free = fab_ip_port_of(&address) == 0 ? fab_next_descriptor() : descriptor + 1;
    for (int later = descriptor + 1; later < lowest_free; later++) {
        if (has_address(later, &address)) {
            return false;
        }
    }
    return lowest_free > descriptor;
}

static bool is_datagram_socket_at(int descriptor, const struct sockaddr_storage *wanted)
{
    int type = 0;
    socklen_t type_size = sizeof(type);

    return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &type_size) == 0 && type == SOCK_DGRAM
           && has_address(descriptor, wanted);
}

int fab_find_datagram_socket(struct fid_ep *endpoint)
{
    struct sockaddr_storage address = {0};
    size_t size = sizeof(address);
    DIR *descriptors =
        fi_getname(&endpoint->fid, &address, &size) == 0 ? fab_list_descriptors() : NULL;
    int descriptor = -1;

    if (descriptors != NULL) {
        do {
            descriptor = fab_next_listed(descriptors);
        } while (descriptor >= 0 && !is_datagram_socket_at(descriptor, &address));
        closedir(descriptors);
    }
    return descriptor;
}

void fab_widen_datagram_socket(struct fid_ep *endpoint)
{
    int descriptor = fab_find_datagram_socket(endpoint);
    socklen_t length = sizeof(int);
    int size = 0;

    /* The kernel doubles the value that is set, so setting the current size doubles the buffer. */
    if (descriptor >= 0 && getsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &size, &length) == 0
        && size < DATAGRAM_BUFFER_WANTED) {
        (void) setsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
    }
}

bool fab_read_socket(int descriptor, struct fab_socket_report *report)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof(info);
    uint32_t lost;

    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) != 0) {
        return false;
    }
    /*
     * TCP also retransmits a segment whose acknowledgement is merely late. The receiver reports
     * such duplicates (DSACK), so leave them out of the losses.
     */
    lost =
        info.tcpi_total_retrans - (uint32_t) fab_min(info.tcpi_dsack_dups, info.tcpi_total_retrans);
    *report = (struct fab_socket_report){
        .round_trip = info.tcpi_min_rtt != UINT32_MAX ? info.tcpi_min_rtt * FAB_MICROSECOND : 0,
        .rate = info.tcpi_delivery_rate,
        .bytes = info.tcpi_bytes_received + info.tcpi_bytes_acked,
        .segment_size = info.tcpi_snd_mss,
        .retransmitted = lost,
        .loses_packets = lost > info.tcpi_data_segs_out / PACKETS_PER_LOSS};
    report->lossy = report->loses_packets && report->retransmitted >= LOSSES_LEAST;
    report->flooded =
        lost >= FLOOD_LOSSES_LEAST && lost > info.tcpi_data_segs_out / PACKETS_PER_FLOOD_LOSS;
    report->has_gaps = info.tcpi_rcv_ooopack >= DISORDER_LEAST
                       && info.tcpi_rcv_ooopack > info.tcpi_data_segs_in / PACKETS_PER_DISORDER;
    return true;
}

void fab_set_congestion_control(int descriptor, const char *name)
{
    (void) setsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, name, (socklen_t) strlen(name));
}

void fab_avoid_pacing(struct fid *owner, int descriptor, char replaced[FAB_CONGESTION_NAME_SIZE])
{
    static const char paced[] = "bbr";
    char name[FAB_CONGESTION_NAME_SIZE] = {0};
    socklen_t length = sizeof(name) - 1;

    if (getsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, name, &length) == 0
        && strncmp(name, paced, strlen(paced)) == 0 && is_socket_of(owner, descriptor)) {
        /* Reno is the only algorithm that every kernel lets every user choose. */
        fab_set_congestion_control(descriptor, "reno");
        memcpy(replaced, name, sizeof(name));
    }
}
