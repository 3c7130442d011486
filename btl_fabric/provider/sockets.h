/* SPDX-License-Identifier: BSD-3-Clause */
/* Access to the sockets of the tcp and udp providers, which libfabric does not expose. */
#ifndef FAB_SOCKETS_H
#define FAB_SOCKETS_H

#include <rdma/fi_endpoint.h>
#include <stdbool.h>

#include "btl_fabric/util/basics.h"

/*
 * Shuts a connection's socket down, and polls so that the provider finds the connection broken.
 * Takes no entry from `completions`.
 */
void fab_break_socket(int descriptor, struct fid_cq *completions);

/* The number that the provider's next socket will have, or a negative errno. */
int fab_next_descriptor(void);

/* Checks a prediction of fab_next_descriptor, as another thread may have taken the number. */
bool fab_is_socket_of(struct fid *owner, int descriptor);

enum fab_socket_kind {
    FAB_TCP_CONNECTION,
    FAB_TCP_LISTENER,
    FAB_UDP_PORT
};

/* The socket of an endpoint or listener, or -1. Tries the descriptors around `guess` first. */
int fab_find_socket(struct fid *owner, enum fab_socket_kind kind, int guess);

/*
 * Doubles the receive buffer of a UDP socket, unless the buffer has DATAGRAM_BUFFER_WANTED
 * bytes already. Linux's default limits allow every user that much. Some drivers charge a whole
 * page for each datagram, and then only about 50 fit the default buffer.
 */
void fab_widen_datagram_socket(int descriptor);

struct fab_socket_report {
    fab_time round_trip;    /* the shortest that the kernel has seen */
    uint64_t rate;          /* at which the path has lately delivered our bytes, per second */
    uint64_t bytes;         /* received, or sent and acknowledged */
    size_t segment_size;    /* TCP's present MSS: the payload of one IP packet */
    uint32_t retransmitted; /* segments, less the needless retransmissions; the count may fall */
    uint32_t in_flight;     /* segments that are sent and not acknowledged */
    bool has_lost;          /* enough packets of ours for their timeouts to matter */
    bool loses_packets;     /* ten times as many; on a new connection, a single one is enough */
    bool lossy;             /* it has lost several packets, in either direction */
    bool flooded;           /* it loses so many that the sender must be overrunning a buffer */
};

bool fab_read_socket(int descriptor, struct fab_socket_report *report);

enum {
    FAB_CONGESTION_NAME_SIZE = 16
};

/* If the socket uses any BBR, switches it to Reno and stores the old name in `replaced`. */
void fab_replace_bbr(int descriptor, char replaced[FAB_CONGESTION_NAME_SIZE]);
void fab_set_congestion_control(int descriptor, const char *name);

#endif
