/* SPDX-License-Identifier: BSD-3-Clause */
/* Access to the sockets of the tcp and udp providers, which libfabric does not expose. */
#ifndef FAB_SOCKETS_H
#define FAB_SOCKETS_H

#include <dirent.h>
#include <rdma/fi_endpoint.h>
#include <stdbool.h>

#include "btl_fabric/util/basics.h"

/* The list of the process's descriptors; NULL without /proc, or without a descriptor to spare. */
DIR *fab_list_descriptors(void);

/* Returns the next descriptor in the list, or -1 at the end. */
int fab_next_listed(DIR *descriptors);

/*
 * Shuts the endpoint's socket down, and polls so that the provider finds the connection broken.
 * Takes no entry from `completions`.
 */
void fab_break_socket(struct fid_ep *endpoint, struct fid_cq *completions);

/* The number that the provider's next socket will have, or a negative errno. */
int fab_next_descriptor(void);

/* The socket of a connected endpoint, or -1. Tries the descriptors around `guess` first. */
int fab_find_socket(struct fid_ep *endpoint, int guess);

/* The UDP socket of an endpoint, or -1. */
int fab_find_datagram_socket(struct fid_ep *endpoint);

/*
 * Doubles the receive buffer of the endpoint's socket, unless the buffer has DATAGRAM_BUFFER_WANTED
 * bytes already. Linux's default limits allow every user that much. Some drivers charge a whole
 * page for each datagram, and then only about 50 fit the default buffer.
 */
void fab_widen_datagram_socket(struct fid_ep *endpoint);

struct fab_socket_report {
    fab_time round_trip;    /* the shortest that the kernel has seen */
    uint64_t rate;          /* at which the path has lately delivered our bytes, per second */
    uint64_t bytes;         /* received, or sent and acknowledged */
    size_t segment_size;    /* TCP's present MSS: the payload of one IP packet */
    uint32_t retransmitted; /* segments, less the needless retransmissions; the count may fall */
    /*
     * `loses_packets` means that more than one segment in PACKETS_PER_LOSS was retransmitted, which
     * on a new connection may be a single chance loss. `lossy` means that there have also been at
     * least LOSSES_LEAST retransmissions.
     */
    bool loses_packets;
    bool lossy;
    bool flooded;  /* it loses so many that the sender must be overrunning a buffer */
    bool has_gaps; /* the other direction is lossy, to judge by segments that came out of order */
};

bool fab_read_socket(int descriptor, struct fab_socket_report *report);

enum {
    FAB_CONGESTION_NAME_SIZE = 16
};

/*
 * If `descriptor` is the socket of `owner` and uses BBR, which paces each burst by timers, switches
 * the socket to Reno and stores the old algorithm's name in `replaced`. The socket must not be
 * connected yet. Sockets that a listener accepts inherit the listener's algorithm.
 */
void fab_avoid_pacing(struct fid *owner, int descriptor, char replaced[FAB_CONGESTION_NAME_SIZE]);
void fab_set_congestion_control(int descriptor, const char *name);

#endif
