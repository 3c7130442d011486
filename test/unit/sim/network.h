/* SPDX-License-Identifier: BSD-3-Clause */
/* A libfabric in memory. It aborts the test if the transport breaks one of its rules. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "test/unit/sim/system.h"

enum {
    SIM_HOSTS_MAX = 8,
    SIM_NICS_MAX = 2,
    SIM_REUSED = 0xee /* fills memory that has gone back to the application */
};

/* The transport chooses the provider's traits by `name`. */
struct sim_provider {
    const char *name;
    bool connected;
    bool has_ip;
    bool reorders;
    bool completes_writes_early; /* it ignores FI_DELIVERY_COMPLETE */
    int mr_mode;
    size_t inject_size;
    size_t iov_limit;
    size_t message_limit;
    size_t queue_size;
};

extern const struct sim_provider sim_tcp, sim_verbs, sim_rxm, sim_efa, sim_shm, sim_udp;

struct sim_network {
    const struct sim_provider *provider; /* between hosts; sim_shm is offered beside it */
    unsigned nic_count;
    unsigned calling_host; /* of the process that is opening its transport */
    bool offers_shm;

    fab_time distance;     /* the least delay */
    fab_time delay;        /* the longest usual delay on top of `distance` */
    unsigned busy_percent; /* of posts, which fail with -FI_EAGAIN */
    /* Sends, reads and writes of at least this length always fail with -FI_EAGAIN. 0 for none. */
    size_t refused_from;
    unsigned stall_percent;                 /* of parcels, which are delayed for a long time */
    bool streams_are_dead;                  /* nothing arrives on them */
    bool dead[SIM_HOSTS_MAX][SIM_NICS_MAX]; /* traffic waits, and nobody is told */

    unsigned lost_percent;    /* of datagrams */
    unsigned doubled_percent; /* of datagrams */
    size_t lost_from;         /* datagrams of at least this length are all lost; 0 for none */
    fab_time datagram_delay;
    uint32_t retransmitted; /* as each TCP socket reports it */
    uint64_t reported_rate; /* likewise; the network itself has no limit */
    size_t segment_size;    /* of TCP; 0 for Ethernet's */
    bool lacks_udp;
    size_t longest_datagram; /* so far */

    unsigned open_objects;
    uint64_t refused_accesses; /* reads and writes with a bad key, range or right */
};

extern struct sim_network network;

/* Moves all parcels that are due. Returns false if there were none. */
bool sim_network_run(void);
bool sim_network_is_empty(void);

/*
 * Breaks one end of some connection; the other end learns of it later. Returns false if there is no
 * connection.
 */
bool sim_reset_a_connection(void);

/* Fails every connection on the NIC, as a pulled cable does on hardware. */
void sim_reset_nic(unsigned host, unsigned nic);

/* Call this once every transport has closed. */
void sim_network_clear(void);

#endif
