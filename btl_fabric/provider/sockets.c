/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds, inspects and tunes a provider's sockets. libfabric does not give out their descriptors, so
 * they are found by their addresses.
 */
#include "btl_fabric/provider/sockets.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "btl_fabric/util/ip.h"
#include "btl_fabric/util/list.h"

enum {
    /*
     * A new socket gets the lowest free number, so few closed descriptors lie below it. A search
     * gives up once it has passed this many.
     */
    CLOSED_DESCRIPTORS_MAX = 16384,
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
    /* With rarer losses, TCP's timeouts of 200 ms cost each packet less than a send does. */
    PACKETS_PER_RARE_LOSS = 20000,
    /*
     * Enough polls for the provider to read a socket to its end: each poll takes in at least one
     * transfer, and a socket's buffer holds fewer transfers than this.
     */
    POLLS_TO_THE_END = 2048,
};

struct wanted_socket {
    enum fab_socket_kind kind;
    struct sockaddr_storage local;
    struct sockaddr_storage remote;
};

static bool has_address(int descriptor, const struct sockaddr_storage *wanted)
{
    struct sockaddr_storage found = {0};
    socklen_t size = sizeof(found);

    return getsockname(descriptor, (struct sockaddr *) &found, &size) == 0
           && memcmp(&found, wanted, size) == 0;
}

static bool has_option(int descriptor, int name, int wanted)
{
    int value = 0;

    return getsockopt(descriptor, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)}) == 0
           && value == wanted;
}

static bool is_wanted(int descriptor, const struct wanted_socket *wanted)
{
    struct sockaddr_storage remote = {0};
    socklen_t size = sizeof(remote);

    if (!has_address(descriptor, &wanted->local)) {
        return false;
    }
    if (wanted->kind != FAB_TCP_CONNECTION) {
        return wanted->kind == FAB_TCP_LISTENER ? has_option(descriptor, SO_ACCEPTCONN, 1)
                                                : has_option(descriptor, SO_TYPE, SOCK_DGRAM);
    }
    return getpeername(descriptor, (struct sockaddr *) &remote, &size) == 0
           && memcmp(&remote, &wanted->remote, size) == 0;
}

int fab_find_socket(struct fid *owner, enum fab_socket_kind kind, int guess)
{
    struct wanted_socket wanted = {.kind = kind};

    if (fi_getname(owner, &wanted.local, &(size_t){sizeof(wanted.local)}) != 0
        || (kind == FAB_TCP_CONNECTION
            && fi_getpeer(FAB_CONTAINER(owner, struct fid_ep, fid), &wanted.remote,
                          &(size_t){sizeof(wanted.remote)})
                   != 0)) {
        return -1;
    }
    for (int step = 0; step < NEARBY_DESCRIPTORS; step++) {
        int descriptor = guess + (step % 2 == 1 ? (step + 1) / 2 : -step / 2);

        if (descriptor >= 0 && is_wanted(descriptor, &wanted)) {
            return descriptor;
        }
    }
    for (int descriptor = 0, closed = 0; closed < CLOSED_DESCRIPTORS_MAX; descriptor++) {
        errno = 0;
        if (is_wanted(descriptor, &wanted)) {
            return descriptor;
        }
        closed += errno == EBADF;
    }
    return -1;
}

void fab_break_socket(int descriptor, struct fid_cq *completions)
{
    (void) shutdown(descriptor, SHUT_RDWR);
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

/*
 * If our socket has no port yet, another thread's socket may have the same address. Ours would then
 * be among the descriptors opened since, so a second match there makes the check fail.
 */
bool fab_is_socket_of(struct fid *owner, int descriptor)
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

void fab_widen_datagram_socket(int descriptor)
{
    socklen_t length = sizeof(int);
    int size = 0;

    /* The kernel doubles the value that is set, so setting the current size doubles the buffer. */
    if (getsockopt(descriptor, SOL_SOCKET, SO_RCVBUF, &size, &length) == 0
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
        .in_flight = info.tcpi_unacked,
        .has_lost = lost > info.tcpi_data_segs_out / PACKETS_PER_RARE_LOSS,
        .loses_packets = lost > info.tcpi_data_segs_out / PACKETS_PER_LOSS};
    /* Segments that come out of order show the losses in the other direction. */
    report->lossy = (report->loses_packets && lost >= LOSSES_LEAST)
                    || (info.tcpi_rcv_ooopack >= DISORDER_LEAST
                        && info.tcpi_rcv_ooopack > info.tcpi_data_segs_in / PACKETS_PER_DISORDER);
    report->flooded =
        lost >= FLOOD_LOSSES_LEAST && lost > info.tcpi_data_segs_out / PACKETS_PER_FLOOD_LOSS;
    return true;
}

void fab_set_congestion_control(int descriptor, const char *name)
{
    (void) setsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, name, (socklen_t) strlen(name));
}

void fab_replace_bbr(int descriptor, char replaced[FAB_CONGESTION_NAME_SIZE])
{
    static const char paced[] = "bbr";
    char name[FAB_CONGESTION_NAME_SIZE] = {0};
    socklen_t length = sizeof(name) - 1;

    if (getsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, name, &length) == 0
        && strncmp(name, paced, strlen(paced)) == 0) {
        /* Reno is the only algorithm that every kernel lets every user choose. */
        fab_set_congestion_control(descriptor, "reno");
        memcpy(replaced, name, sizeof(name));
    }
}
